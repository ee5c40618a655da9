package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

// askOnce asks the one question of the one polled source.
func askOnce(t *testing.T, sources config.Sources, own Own) (wiretest.Sink, error) {
	t.Helper()
	s := AllPolled(sources, own)[0]
	questions, release, err := s.Open()
	testkit.Must(t, err)
	defer release()
	var sink wiretest.Sink
	points, err := s.Ask(t.Context(), questions[0])
	Send(points, &sink)
	return sink, err
}

// values returns a metric's values, in the order in which they came.
func values(sink wiretest.Sink, metric string) (got []float64) {
	for _, p := range sink.Points {
		if p.Metric == metric {
			got = append(got, p.Value)
		}
	}
	return got
}

func TestKafkaLag(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(3, "mail", "empty")).ListenAddrs()
	app := testkit.NewOutsider(t, brokers)
	for partition := range int32(3) {
		app.Write("mail", partition, slices.Repeat([]string{"m"}, 10)...)
	}
	app.Commit("mailer", "mail", 0, 4)
	app.Commit("mailer", "mail", 1, 2)
	trim := &kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: "mail", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: 1, Offset: 7}}}}}
	_, err := trim.RequestWith(t.Context(), app)
	testkit.Must(t, err)
	ask := func(keys string) (wiretest.Sink, error) {
		return askOnce(t, parse(t, "targets: [{name: mailer, slo: {age: 1m}, signals: {backlog: {kafka_lag: {%s}}}}]", keys), Own{Kafka: brokers})
	}

	for keys, want := range map[string][]float64{
		"group: '{name}', topic: mail":              {6, 3, 0},
		"group: mailer, topic: mail, start: oldest": {6, 3, 10},
		"group: new, topic: mail, start: oldest":    {10, 3, 10},
		"group: new, topic: empty":                  {0, 0, 0},
		"group: mailer, topics: [mail, empty]":      {0, 0, 0, 6, 3, 0},
	} {
		got, err := ask(keys)
		if diff := cmp.Diff(want, values(got, config.KafkaLagMetric)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", keys, err, diff)
		}
	}
	if got, err := ask("group: mialer, topic: mail"); !errors.Is(err, errNoCommits) || values(got, config.KafkaLagMetric) != nil {
		t.Errorf("a misspelt group gave %q, %v", got.Lines(), err)
	}
	if got, err := ask("group: mailer, topics: [mail, absent]"); err == nil || len(got.Points) > 0 {
		t.Errorf("half of the topics gave %q, %v", got.Lines(), err)
	}

	for range 2 {
		testkit.NewOutsider(t, brokers, kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("mail"), kgo.DisableAutoCommit())
	}
	testkit.Eventually(t, func() error {
		got, err := ask("group: mailer, topic: mail")
		return errors.Join(err, testkit.Expect(slices.Equal(values(got, config.KafkaMembersMetric), []float64{2}) &&
			slices.Equal(values(got, config.KafkaArrivalsMetric), []float64{10, 10, 10}), "got %q", got.Lines()))
	})
}

func TestJetStreamPending(t *testing.T) {
	t.Parallel()
	url, name := testkit.NATS(t), testkit.Unique()
	conn, err := nats.Connect(url)
	testkit.Must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	testkit.Must(t, err)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name + ".*"}})
	testkit.Must(t, err)
	for i := range 15 {
		_, err := js.Publish(t.Context(), fmt.Sprintf("%s.%d", name, i%3), nil)
		testkit.Must(t, err)
	}
	_, err = stream.CreatePushConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "pushed", DeliverSubject: "nobody"})
	testkit.Must(t, err)
	consumer, err := stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "mailer", FilterSubject: name + ".0", AckWait: 1 << 50})
	testkit.Must(t, err)
	done, err := consumer.Next()
	testkit.Must(t, err)
	testkit.Must(t, done.DoubleAck(t.Context()))
	_, err = consumer.Next() // and still at work on this one
	testkit.Must(t, err)

	ask := func(consumer string) (wiretest.Sink, error) {
		return askOnce(t, parse(t, `sources: {jetstream: [{url: %q}]}
targets: [{name: a, slo: {age: 1m}, signals: {backlog: {jetstream: {stream: %s, consumer: %s}}}}]`, url, name, consumer), Own{})
	}
	for consumer, want := range map[string][]float64{"mailer": {4, 5}, "pushed": {15, 15}} {
		testkit.Eventually(t, func() error {
			got, err := ask(consumer)
			both := append(values(got, config.JetStreamPendingMetric), values(got, config.JetStreamArrivalsMetric)...)
			return errors.Join(err, testkit.Expect(slices.Equal(both, want) && selector.Value(got.Points[0].Labels, "consumer") == consumer, "got %q", got.Lines()))
		})
	}
	testkit.Eventually(t, func() error {
		_, err := ask("absent")
		return testkit.Expect(err != nil && strings.Contains(err.Error(), "consumer not found"), "a missing consumer gave %v", err)
	})
}
