package node_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headroom-project/headroom/internal/client"
	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/node"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/pkg/stream"
)

// upWithSources runs every role under a config.
func upWithSources(t *testing.T, format string, args ...any) client.Client {
	cfg, err := config.Parse("test", fmt.Appendf(nil, format, args...), config.Everything)
	testkit.Must(t, err)
	listener, err := node.Listen("127.0.0.1:0")
	testkit.Must(t, err)
	opts := node.Options{Roles: node.All, Config: cfg, Data: t.TempDir(), Listener: listener, Agent: config.DefaultAgent, Log: testkit.Log(t)}
	testkit.Go(t, func(ctx context.Context) error { return node.Run(ctx, opts) })
	return client.New(listener.Addr().String())
}

func TestARealLagScalesAWorkerOut(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(4, "mail")).ListenAddrs()
	app := testkit.NewOutsider(t, brokers)
	for partition := range int32(4) {
		app.Commit("mailer", "mail", partition, 0)
	}
	testkit.NewOutsider(t, brokers, kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("mail"), kgo.DisableAutoCommit())
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(webhook.Close)
	// With no brokers of its own, the source reads Headroom's.
	server := upWithSources(t, `
kafka: {brokers: [%q], partitions: 1}
sources: {kafka_lag: [{interval: 1s}]}
targets:
  - name: mailer
    interval: 1s
    startup: 0s
    slo: {age: 100s}
    capacity: 1
    replicas: {max: 4}
    signals: {backlog: {kafka_lag: {group: mailer, topic: mail}}}
    actuator: {webhook: {url: %q}}`, brokers[0], webhook.URL)
	await := func(backlog stream.Value, enough func(stream.Decision) bool) {
		t.Helper()
		testkit.Eventually(t, func() error {
			status, err := server.Target(t.Context(), "mailer")
			d := status.Decision
			seen := d.Observed.Backlog != nil && *d.Observed.Backlog == backlog && d.Observed.Load != nil && d.Observed.Ready != nil && *d.Observed.Ready == 1
			return errors.Join(err, testkit.Expect(seen && enough(d), "the decision is %+v", d))
		})
	}

	await(0, func(d stream.Decision) bool { return d.Replicas == 1 })
	for partition := range int32(4) {
		app.Write("mail", partition, slices.Repeat([]string{"m"}, 500)...)
	}
	await(2000, func(d stream.Decision) bool { return d.Replicas == 4 && d.Totals.Applied > 0 })
}

func TestQueriesAndTopicsReachTheirTargets(t *testing.T) {
	t.Parallel()
	brokers := testkit.OutsideKafka(t, kfake.SeedTopics(1, "telegraf")).ListenAddrs()
	telegraf := testkit.NewOutsider(t, brokers)
	server := upWithSources(t, `
kafka: {partitions: 1}
sources:
  kafka: [{name: telegraf, brokers: [%q], topic: telegraf, format: telegraf_json}]
  prometheus:
    - name: main
      url: %q
      interval: 1s
      queries:
        rps: label_replace(vector(30), "app", "a", "", "") or label_replace(vector(50), "app", "b", "", "")
        mean_seconds: vector(0) / 0
defaults:
  interval: 1s
  slo: {latency: 1s}
  signals:
    load: {gauge: rps, labels: {app: "{name}"}}
    latency: {gauge: mean_seconds}
    ready: {gauge: pods_ready, labels: {app: "{name}"}}
targets: [{name: a}, {name: b}]`, brokers[0], testkit.Prometheus(t, testkit.PrometheusOptions{}))

	for target, load := range map[string]stream.Value{"a": 30, "b": 50} {
		testkit.Eventually(t, func() error {
			telegraf.Write("telegraf", 0, "not JSON", fmt.Sprintf(`{"name":"pods","tags":{"app":%q},"fields":{"ready":3}}`, target))
			status, err := server.Target(t.Context(), target)
			o := status.Observed
			return errors.Join(err, testkit.Expect(o.Load != nil && *o.Load == load && o.Ready != nil && *o.Ready == 3 && status.Totals.Rejected == 0,
				"the decision is %+v", status.Decision))
		})
	}
}
