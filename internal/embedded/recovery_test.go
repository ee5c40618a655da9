package embedded

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
)

func TestWritesAfterATornOneAreKept(t *testing.T) {
	t.Parallel()
	for name, tornAt := range map[string]int64{"in the last segment": 0, "in a new segment": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := testOptions(t)
			c := connect(t, runKafka(t, opts).Addr())
			c.produce("a")
			c.produce("b")
			c.commit(1)

			opts = crashImage(t, opts)
			p := testPartition(opts)
			batches := must(os.ReadFile(p.file(segment{}, dataSuffix)))(t)
			appendToFile(t, p.file(segment{firstOffset: tornAt}, dataSuffix), batches[:30])
			appendToFile(t, filepath.Join(opts.Dir, "kafka", "groups.log"), make([]byte, 13))
			c = connect(t, runKafka(t, opts).Addr())
			if got := c.committed(); got != 1 {
				t.Errorf("committed offset is %d, want 1", got)
			}
			c.produce("c")
			c.commit(3)

			afterAnotherCrash := connect(t, runKafka(t, crashImage(t, opts)).Addr())
			for _, c := range []client{c, afterAnotherCrash} {
				if values, offset := c.values(), c.committed(); !slices.Equal(values, []string{"a", "b", "c"}) || offset != 3 {
					t.Errorf("got %q, committed at %d", values, offset)
				}
			}
		})
	}
}

// Only a snapshot can keep the offset of an empty partition, so this also
// shows that kfake still accepts the one that recovery writes.
func TestAPartitionThatLostItsRecordsDoesNotRestartAtZero(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	check(t, runKafka(t, opts).Close())
	p := testPartition(opts)
	appendToFile(t, p.file(segment{firstOffset: 500}, dataSuffix), []byte(strings.Repeat("damage", 20)))

	if offset := connect(t, runKafka(t, opts).Addr()).produce("a"); offset != 500 {
		t.Errorf("wrote at offset %d, want 500", offset)
	}
}

func TestMembersFromBeforeARestartDoNotDelayANewOne(t *testing.T) {
	t.Parallel()
	join := func(addr string) {
		c := connect(t, addr)
		request := &kafka.JoinGroupRequest{
			GroupID: testGroup, ProtocolType: "consumer",
			// Waiting for an old member would outlast the test's patience.
			SessionTimeout: 2 * patience, RebalanceTimeout: 2 * patience,
			Protocols: []kafka.GroupProtocol{{Name: "range", Metadata: kafka.GroupProtocolSubscription{Topics: []string{testTopic}}}},
		}
		request.MemberID = must(c.JoinGroup(c.ctx, request))(t).MemberID // the first answer only gives an id
		joined := must(c.JoinGroup(c.ctx, request))(t)
		if joined.Error != nil || len(joined.Members) != 1 {
			t.Fatalf("joined a group of %d, with error %v", len(joined.Members), joined.Error)
		}
	}
	opts := testOptions(t)
	k := runKafka(t, opts)
	join(k.Addr())
	join(runKafka(t, crashImage(t, opts)).Addr())
	check(t, k.Close())
	join(runKafka(t, opts).Addr())
}

func TestEachLogHasALastingID(t *testing.T) {
	t.Parallel()
	id := func(opts Options) string {
		k := runKafka(t, opts)
		defer func() { check(t, k.Close()) }()
		c := connect(t, k.Addr())
		return must(c.Metadata(c.ctx, &kafka.MetadataRequest{}))(t).ClusterID
	}
	opts := testOptions(t)
	if first, again, other := id(opts), id(opts), id(testOptions(t)); first != again || first == other {
		t.Errorf("the id was %q, then %q; another log's is %q", first, again, other)
	}
}
