package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describegroups"
)

// ErrNoTopic means that the cluster has no topic of a name.
var ErrNoTopic = errors.New("does not exist")

// A Right is an operation that an ACL allows.
type Right string

// The rights that Headroom needs.
const (
	Read     Right = "Read"
	Write    Right = "Write"
	Describe Right = "Describe"
)

var rightBits = map[Right]kafka.ACLOperationType{
	Read: kafka.ACLOperationTypeRead, Write: kafka.ACLOperationTypeWrite, Describe: kafka.ACLOperationTypeDescribe,
}

// require checks a broker's set of allowed operations. An old broker tells none, and passes.
func require(allowed int32, needed []Right, kind, name string) error {
	for _, right := range needed {
		if allowed > 0 && allowed&(1<<rightBits[right]) == 0 {
			return fmt.Errorf("the user lacks the right %s on the %s %q", right, kind, name)
		}
	}
	return nil
}

// Partitions returns a topic's partitions in order, or an error if the user lacks one of the needed rights to it.
func (c *Client) Partitions(ctx context.Context, topic string, needed ...Right) ([]int, error) {
	answer, err := ask[*freshResponse](ctx, c, &freshRequest{TopicNames: []string{topic}, IncludeTopicAuthorizedOperations: len(needed) > 0})
	if err != nil {
		return nil, err
	}
	if len(answer.Topics) != 1 {
		return nil, refused(kafka.UnknownTopicOrPartition, "topic", topic, Describe)
	}
	found := answer.Topics[0]
	if found.ErrorCode != 0 {
		return nil, refused(kafka.Error(found.ErrorCode), "topic", topic, Describe)
	}
	var partitions []int
	for _, p := range found.Partitions {
		partitions = append(partitions, int(p.PartitionIndex))
	}
	slices.Sort(partitions)
	return partitions, require(found.TopicAuthorizedOperations, needed, "topic", topic)
}

// Members counts a group's members without joining it, or returns an error if the user lacks one of the needed rights.
// The count is not known for a group that does not exist, nor for one that uses Kafka 4's new protocol.
func (c *Client) Members(ctx context.Context, group string, needed ...Right) (count int, known bool, err error) {
	// Client.DescribeGroups would fail on members whose metadata is newer than it knows.
	answer, err := ask[*describegroups.Response](ctx, c, &describegroups.Request{Groups: []string{group}, IncludeAuthorizedOperations: len(needed) > 0})
	if err != nil || len(answer.Groups) == 0 {
		return 0, false, err
	}
	found := answer.Groups[0]
	if code := kafka.Error(found.ErrorCode); code != 0 && code != kafka.GroupIdNotFound {
		return 0, false, refused(code, "group", group, Describe)
	}
	return len(found.Members), found.ErrorCode == 0 && found.GroupState != "Dead", require(found.AuthorizedOperations, needed, "group", group)
}
