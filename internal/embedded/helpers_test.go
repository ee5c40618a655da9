package embedded

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	testTopic = "events"
	testGroup = "controllers"
	// patience only ends a test that would otherwise hang.
	patience = 2 * time.Minute
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func testOptions(t testing.TB) Options {
	return Options{Dir: t.TempDir(), Topics: []Topic{{Name: testTopic, Partitions: 1, Share: 1}}}
}

func runKafka(t testing.TB, opts Options) *Kafka {
	t.Helper()
	opts.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	k := must(StartKafka(opts))(t)
	t.Cleanup(func() { check(t, k.Close()) })
	return k
}

func runNATS(t testing.TB, opts Options) *NATS {
	t.Helper()
	n := must(StartNATS(opts))(t)
	t.Cleanup(func() { check(t, n.Close()) })
	return n
}

// client is the least of a Kafka client, with no retries to hide a failure.
type client struct {
	*kafka.Client
	t   testing.TB
	ctx context.Context
}

func connect(t testing.TB, addr string) client {
	transport := &kafka.Transport{DialTimeout: patience}
	t.Cleanup(transport.CloseIdleConnections)
	return client{Client: &kafka.Client{Addr: kafka.TCP(addr), Transport: transport}, t: t, ctx: testContext(t)}
}

func (c client) tryProduce(topic string, partition int, value []byte) (int64, error) {
	response, err := c.Produce(c.ctx, &kafka.ProduceRequest{
		Topic: topic, Partition: partition, RequiredAcks: kafka.RequireAll,
		Records: kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes(value)}),
	})
	if err != nil {
		return 0, err
	}
	return response.BaseOffset, response.Error
}

func (c client) produce(value string) int64 {
	c.t.Helper()
	return must(c.tryProduce(testTopic, 0, []byte(value)))(c.t)
}

// bounds returns the first offset of partition 0, and the one after its last.
func (c client) bounds() (first, end int64) {
	c.t.Helper()
	conn := must(kafka.DialLeader(c.ctx, "tcp", c.Addr.String(), testTopic, 0))(c.t)
	defer conn.Close()
	first, end, err := conn.ReadOffsets()
	check(c.t, err)
	return first, end
}

// values reads all of partition 0.
func (c client) values() []string {
	c.t.Helper()
	first, end := c.bounds()
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{c.Addr.String()}, Topic: testTopic, MaxWait: 250 * time.Millisecond})
	defer reader.Close()
	var values []string
	for offset := first; offset < end; offset++ {
		message := must(reader.FetchMessage(c.ctx))(c.t)
		if message.Offset != offset {
			c.t.Fatalf("read offset %d, want %d", message.Offset, offset)
		}
		values = append(values, string(message.Value))
	}
	return values
}

func (c client) commit(offset int64) {
	c.t.Helper()
	response := must(c.OffsetCommit(c.ctx, &kafka.OffsetCommitRequest{
		GroupID: testGroup, GenerationID: -1,
		Topics: map[string][]kafka.OffsetCommit{testTopic: {{Offset: offset}}},
	}))(c.t)
	check(c.t, response.Topics[testTopic][0].Error)
}

func (c client) committed() int64 {
	c.t.Helper()
	response := must(c.OffsetFetch(c.ctx, &kafka.OffsetFetchRequest{GroupID: testGroup, Topics: map[string][]int{testTopic: {0}}}))(c.t)
	check(c.t, response.Error)
	return response.Topics[testTopic][0].CommittedOffset
}

// diskUse adds up the files under dir, in whole blocks.
func diskUse(t testing.TB, dir string) (bytes int64) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return ignoreMissing(err)
		}
		size, err := fileSize(path)
		bytes += wholeBlocks(size)
		return err
	}))
	return bytes
}

// crashImage returns options for a copy of a running broker's data, which is
// what a crash at this moment would leave.
func crashImage(t testing.TB, opts Options) Options {
	t.Helper()
	image := t.TempDir()
	check(t, os.CopyFS(image, os.DirFS(opts.Dir)))
	opts.Dir = image
	return opts
}

func appendToFile(t testing.TB, path string, data []byte) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))(t)
	_, err := file.Write(data)
	check(t, errors.Join(err, file.Close()))
}

func testPartition(opts Options) partition {
	return partition{topic: testTopic, path: filepath.Join(opts.Dir, "kafka", "partitions", testTopic+"-0")}
}
