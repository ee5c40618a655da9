package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/kafkaclient"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

func parse(t *testing.T, format string, args ...any) config.Sources {
	t.Helper()
	cfg, err := config.Parse("test", fmt.Appendf(nil, format, args...), config.Everything)
	testkit.Must(t, err)
	return cfg.Sources
}

// A reader runs a Consumer, and stands for Headroom's log.
type reader struct {
	t      *testing.T
	source config.KafkaSource
	stop   func()
	// While down is set it keeps nothing, and counts the refusals.
	down     atomic.Bool
	refusals atomic.Int64

	mu       sync.Mutex
	kept     wiretest.Sink
	failures []string
}

func startReader(t *testing.T, s config.KafkaSource) *reader {
	r := &reader{t: t, source: s}
	r.stop = testkit.Go(t, func(ctx context.Context) error {
		Consumer{Source: s, Keep: r.keep, Report: r.report}.Run(ctx)
		return nil
	})
	return r
}

func (r *reader) keep(_ context.Context, b Batch) error {
	if r.down.Load() {
		r.refusals.Add(1)
		return errors.New("the log is down")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b.Decode(&r.kept)
	return nil
}

func (r *reader) report(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failures = append(r.failures, err.Error())
	}
}

func (r *reader) awaitValues(want ...float64) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		var got []float64
		for _, p := range r.kept.Points {
			got = append(got, p.Value)
		}
		slices.Sort(got)
		return testkit.Expect(slices.Equal(got, want), "kept %v, not %v; failures: %q", got, want, r.failures)
	})
}

func (r *reader) awaitFailure(want string) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		all := strings.Join(r.failures, "\n")
		return testkit.Expect(strings.Contains(all, want) && !strings.Contains(all, "s3cret"), "the failures are %q", r.failures)
	})
}

func (r *reader) awaitCommits(want kafkaclient.Offsets) {
	r.t.Helper()
	client, err := kafkaclient.Open(r.source.Cluster, r.source.Topics)
	testkit.Must(r.t, err)
	defer client.Close()
	testkit.Eventually(r.t, func() error {
		got, err := client.Committed(r.t.Context(), r.source.Group, r.source.Topics[0], []int{0, 1})
		return errors.Join(err, testkit.Expect(cmp.Equal(got, want), "the commits are %v, not %v", got, want))
	})
}

func TestATopicIsReadFromTheNewestAndCommittedOnlyOnceKept(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(2, "metrics")).ListenAddrs()
	sender := testkit.NewOutsider(t, brokers, kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	s := parse(t, "sources: {kafka: [{name: m, brokers: [%q], topic: metrics, format: influx}]}", brokers[0]).KafkaTopics[0]

	sender.Write("metrics", 0, "old value=99")
	r := startReader(t, s)
	r.awaitCommits(kafkaclient.Offsets{0: 1, 1: 0})
	sender.Write("metrics", 0, "a x=1", "no line at all", "", "a x=2")
	sender.Write("metrics", 1, "a x=3")
	r.awaitValues(1, 2, 3)
	r.awaitCommits(kafkaclient.Offsets{0: 5, 1: 1})

	r.down.Store(true)
	sender.Write("metrics", 0, "a x=4")
	testkit.Eventually(t, func() error { return testkit.Expect(r.refusals.Load() >= 2, "the batch is not offered again") })
	r.stop()
	r.awaitCommits(kafkaclient.Offsets{0: 5, 1: 1})
	if bad := r.kept.Rejected; len(bad) != 1 || !strings.HasPrefix(bad[0].Cause, "metrics, partition 0, offset 2: ") {
		t.Errorf("rejected %+v", bad)
	}
	startReader(t, s).awaitValues(4)
}

func TestAnAddedPartitionIsRead(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(1, "metrics")).ListenAddrs()
	r := startReader(t, parse(t, "sources: {kafka: [{name: m, brokers: [%q], topic: metrics, format: influx}]}", brokers[0]).KafkaTopics[0])
	r.awaitCommits(kafkaclient.Offsets{0: 0})
	grow := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "metrics", Count: 2}}}
	_, err := grow.RequestWith(t.Context(), testkit.NewOutsider(t, brokers))
	testkit.Must(t, err)
	r.awaitCommits(kafkaclient.Offsets{0: 0, 1: 0})
	testkit.NewOutsider(t, brokers).Write("metrics", 1, "a x=1")
	r.awaitValues(1)
}

func TestAnOffsetThatIsGoneDoesNotStopTheSource(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(1, "metrics")).ListenAddrs()
	sender := testkit.NewOutsider(t, brokers)
	s := parse(t, "sources: {kafka: [{name: m, brokers: [%q], topic: metrics, format: influx}]}", brokers[0]).KafkaTopics[0]
	sender.Commit(s.Group, "metrics", 0, 5000)
	r := startReader(t, s)
	r.awaitFailure("going on from the newest")
	r.awaitCommits(kafkaclient.Offsets{0: 0})
	sender.Write("metrics", 0, "a x=1")
	r.awaitValues(1)
}

func TestTLSWithEachSASLMechanism(t *testing.T) {
	t.Parallel()
	cert, key, mutual := testkit.Certificate(t)
	stranger, _, _ := testkit.Certificate(t)
	for name, mechanism := range map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: "u", Pass: "s3cret"}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: "u", Pass: "s3cret"}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: "u", Pass: "s3cret"}.AsSha512Mechanism(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			brokers := testkit.OutsideKafka(t, kfake.SeedTopics(1, "metrics"), kfake.TLS(mutual), kfake.EnableSASL(), kfake.Superuser(name, "u", "s3cret")).ListenAddrs()
			start := func(ca, password string) *reader {
				return startReader(t, parse(t, `sources: {kafka: [{name: m, brokers: [%q], topic: metrics, format: influx,
  tls: {ca: %q, cert: %q, key: %q}, sasl: {mechanism: %s, username: u, password: %s}}]}`, brokers[0], ca, cert, key, name, password).KafkaTopics[0])
			}
			start(stranger, "s3cret").awaitFailure("certificate")
			start(cert, "not-s3cret").awaitFailure("password")
			r := start(cert, "s3cret")
			r.awaitCommits(kafkaclient.Offsets{0: 0})
			testkit.NewOutsider(t, brokers, kgo.DialTLSConfig(mutual), kgo.SASL(mechanism)).Write("metrics", 0, "a x=1")
			r.awaitValues(1)
		})
	}
}

func TestAMissingTopicOrRightIsNamedAndNothingIsCreated(t *testing.T) {
	t.Parallel()
	allow := func(resource kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	const topic, group = kmsg.ACLResourceTypeTopic, kmsg.ACLResourceTypeGroup
	cluster := testkit.OutsideKafka(t, kfake.SeedTopics(1, "open", "listed", "hidden"), kfake.AllowAutoTopicCreation(), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "u", "s3cret", allow(topic, "open", kmsg.ACLOperationRead), allow(topic, "listed", kmsg.ACLOperationDescribe),
			allow(topic, "absent", kmsg.ACLOperationAll), allow(group, "seen", kmsg.ACLOperationDescribe)))
	for keys, want := range map[string]string{
		"topic: absent":            `the topic "absent" does not exist`,
		"topic: hidden":            `the right Describe on the topic "hidden"`,
		"topic: listed":            `the right Read on the topic "listed"`,
		"topic: open, group: seen": `the right Read on the group "seen"`,
	} {
		s := parse(t, "sources: {kafka: [{name: m, brokers: [%q], %s, format: influx, sasl: {mechanism: plain, username: u, password: s3cret}}]}",
			cluster.ListenAddrs()[0], keys).KafkaTopics[0]
		startReader(t, s).awaitFailure(want)
		if err := (Listener{Source: s, Since: time.Now()}).Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: listening gave %v", keys, err)
		}
	}
	if cluster.TopicInfo("absent") != nil {
		t.Error("the topic was created")
	}
}

func TestEveryFormatGivesTheSamePoint(t *testing.T) {
	const otlpJSON = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"web_rps","gauge":{"dataPoints":[
		{"asDouble":12.5,"timeUnixNano":"1700000000000000000","attributes":[{"key":"app","value":{"stringValue":"shop"}}]}]}}]}]}]}`
	var data metricspb.MetricsData
	testkit.Must(t, protojson.Unmarshal([]byte(otlpJSON), &data))
	otlpProto, err := proto.Marshal(&data)
	testkit.Must(t, err)
	for keys, value := range map[string]string{
		"format: otlp_proto":           string(otlpProto),
		"format: otlp_json":            otlpJSON,
		"format: influx":               "web,app=shop rps=12.5",
		"format: influx, precision: s": "web,app=shop rps=12.5 1700000000",
		"format: telegraf_json":        `{"name":"web","tags":{"app":"shop"},"fields":{"rps":12.5},"timestamp":1700000000}`,
		"format: prometheus_adapter":   `{"name":"web_rps","value":"12.5","timestamp":"2023-11-14T22:13:20Z","labels":{"__name__":"web_rps","app":"shop"}}`,
		"json: {metrics: {web_rps: stats.rps}, labels: {app: service}}": `{"service":"shop","stats":{"rps":12.5}}`,
	} {
		s := parse(t, "sources: {kafka: [{name: m, topic: t, %s}]}", keys).KafkaTopics[0]
		sink := wiretest.Sink{Only: []string{"web_rps"}}
		Batch{source: s, records: []kafkaclient.Record{{Value: []byte("\x07 junk")}, {Time: time.Unix(1700000000, 0), Value: []byte(value)}}}.Decode(&sink)
		if got := sink.Lines(); !slices.Equal(got, []string{`web_rps{app="shop"} 12.5 1700000000000`}) || len(sink.Rejected) != 1 {
			t.Errorf("%s: got %q, and rejected %+v", keys, got, sink.Rejected)
		}
	}
}
