package kafkaclient

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
)

// Offsets holds an offset for each partition of a topic.
type Offsets map[int]int64

// Starts returns the partitions' first offsets.
func (c *Client) Starts(ctx context.Context, topic string, partitions []int) (Offsets, error) {
	return c.list(ctx, topic, partitions, kafka.FirstOffset)
}

// Ends returns the offsets that the partitions' next records will get.
func (c *Client) Ends(ctx context.Context, topic string, partitions []int) (Offsets, error) {
	return c.list(ctx, topic, partitions, kafka.LastOffset)
}

// Since returns the offset of each partition's first record from a time on, or a negative one if it has none.
func (c *Client) Since(ctx context.Context, topic string, partitions []int, since time.Time) (Offsets, error) {
	return c.list(ctx, topic, partitions, since.UnixMilli())
}

func (c *Client) list(ctx context.Context, topic string, partitions []int, at int64) (Offsets, error) {
	var requests []kafka.OffsetRequest
	for _, p := range partitions {
		requests = append(requests, kafka.OffsetRequest{Partition: p, Timestamp: at})
	}
	answer, err := c.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic: requests}})
	if err != nil {
		return nil, c.failed(err)
	}
	offsets := Offsets{}
	for _, p := range answer.Topics[topic] {
		if p.Error != nil {
			return nil, refused(p.Error, "topic", topic, Describe)
		}
		offsets[p.Partition] = max(p.FirstOffset, p.LastOffset) // what was not asked for is -1
		for offset := range p.Offsets {
			offsets[p.Partition] = offset
		}
	}
	return offsets, nil
}

// Committed returns a group's offsets without joining it. A partition with no commit is left out.
func (c *Client) Committed(ctx context.Context, group, topic string, partitions []int) (Offsets, error) {
	answer, err := c.client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: partitions}})
	if err != nil {
		return nil, c.failed(err)
	}
	offsets := Offsets{}
	if answer.Error != nil && !errors.Is(answer.Error, kafka.GroupIdNotFound) {
		return nil, refused(answer.Error, "group", group, Describe)
	}
	for _, p := range answer.Topics[topic] {
		if p.Error != nil && !errors.Is(p.Error, kafka.GroupIdNotFound) {
			return nil, refused(p.Error, "topic", topic, Describe)
		}
		if p.Error == nil && p.CommittedOffset >= 0 {
			offsets[p.Partition] = p.CommittedOffset
		}
	}
	return offsets, nil
}
