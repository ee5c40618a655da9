package embedded

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/segmentio/kafka-go"
)

func TestDiskStaysBoundedWhileOffsetsRiseAcrossRestarts(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	opts.MaxLogBytes = 1 << 20
	value := strings.Repeat("x", 12<<10)
	var next int64
	for round := range 3 {
		k := runKafka(t, opts)
		c := connect(t, k.Addr())
		for range 120 {
			if offset := c.produce(value); offset != next {
				t.Fatalf("round %d: wrote at offset %d, want %d", round, offset, next)
			}
			next++
			if used := diskUse(t, opts.Dir); used > opts.MaxLogBytes {
				t.Fatalf("round %d: %d bytes on disk, over the cap", round, used)
			}
		}
		if kept := int64(len(c.values()) * len(value)); kept < opts.MaxLogBytes/2 {
			t.Fatalf("round %d: only %d bytes are kept", round, kept)
		}
		if round%2 == 0 {
			opts = crashImage(t, opts)
		}
		check(t, k.Close())
	}
}

func TestALowerCapAppliesAtStart(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	opts.MaxLogBytes = 4 << 20
	k := runKafka(t, opts)
	c := connect(t, k.Addr())
	for range 40 {
		c.produce(strings.Repeat("x", 50<<10))
	}
	check(t, k.Close())

	opts.MaxLogBytes = MinLogBytes
	c = connect(t, runKafka(t, opts).Addr())
	for i := range int64(60) {
		if used := diskUse(t, opts.Dir); used > opts.MaxLogBytes+32<<10 {
			t.Fatalf("%d bytes on disk after %d writes", used, i)
		}
		if offset := c.produce(strings.Repeat("x", 6<<10)); offset != 40+i {
			t.Fatalf("wrote at offset %d, want %d", offset, 40+i)
		}
	}
	for _, s := range must(testPartition(opts).segments())(t) {
		if s.dataBytes > 80<<10 {
			t.Errorf("a segment of %d bytes is sized for the old cap", s.dataBytes)
		}
	}
}

func TestABatchOverTheCapDoesNotEmptyItsPartition(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	opts.MaxLogBytes = MinLogBytes
	for want := range int64(3) {
		k := runKafka(t, opts)
		if offset := connect(t, k.Addr()).produce(strings.Repeat("x", 2*MinLogBytes)); offset != want {
			t.Fatalf("wrote at offset %d, want %d", offset, want)
		}
		check(t, k.Close())
	}
}

func TestTopicsThatClientsCreateAreBounded(t *testing.T) {
	t.Parallel()
	opts := Options{Dir: t.TempDir(), MaxLogBytes: 1 << 20}
	addr := runKafka(t, opts).Addr()
	admin := connect(t, addr)
	created := must(admin.CreateTopics(admin.ctx, &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: "a.b-1", NumPartitions: 2, ReplicationFactor: 1}},
	}))(t)
	check(t, created.Errors["a.b-1"])
	c := connect(t, addr)
	for i := range 200 {
		must(c.tryProduce("a.b-1", i%2, make([]byte, 10<<10)))(t)
	}
	if used := diskUse(t, opts.Dir); used > opts.MaxLogBytes {
		t.Errorf("%d bytes on disk, over the cap", used)
	}
}

func TestCommittedOffsetsStayBounded(t *testing.T) {
	t.Parallel()
	opts := testOptions(t)
	opts.MaxLogBytes = MinLogBytes
	c := connect(t, runKafka(t, opts).Addr())
	before := diskUse(t, opts.Dir)
	for offset := range int64(200) {
		c.commit(offset)
	}
	if grown := diskUse(t, opts.Dir) - before; grown > 2*diskBlockBytes {
		t.Errorf("commits took %d bytes", grown)
	}
	if got := connect(t, runKafka(t, crashImage(t, opts)).Addr()).committed(); got != 199 {
		t.Errorf("committed offset is %d, want 199", got)
	}
}

func TestExcessSegments(t *testing.T) {
	s := segment{dataBytes: 3 * diskBlockBytes, indexBytes: 100 * indexEntryBytes}
	for name, tc := range map[string]struct {
		limit allowance
		want  int
	}{
		"everything fits":  {allowance{bytes: 12 * diskBlockBytes, batches: 300}, 0},
		"too many bytes":   {allowance{bytes: 12*diskBlockBytes - 1, batches: 300}, 1},
		"too many batches": {allowance{bytes: math.MaxInt64, batches: 299}, 1},
		"the newest stays": {allowance{}, 2},
	} {
		if got := excessSegments([]segment{s, s, s}, tc.limit); got != tc.want {
			t.Errorf("%s: dropped %d segments, want %d", name, got, tc.want)
		}
	}
}

func TestShares(t *testing.T) {
	type shares = map[string]float64
	for name, tc := range map[string]struct {
		configured shares
		others     []string
		want       shares
	}{
		"as given":           {shares{"a": 0.5, "b": 0.25}, []string{"a"}, shares{"a": 0.5, "b": 0.25}},
		"the rest is split":  {shares{"a": 0.5, "b": 0}, []string{"c"}, shares{"a": 0.5, "b": 0.25, "c": 0.25}},
		"too much is scaled": {shares{"a": 1, "b": 1}, nil, shares{"a": 0.5, "b": 0.5}},
		"nothing is left":    {shares{"a": 1}, []string{"b"}, shares{"a": 1 / 1.05, "b": 0.05 / 1.05}},
	} {
		got := budget{configured: tc.configured}.shares(tc.others)
		if diff := cmp.Diff(tc.want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
