package senders

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/exp/api/remote"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/internal/wire/wiretest"
	"github.com/headroom-project/headroom/pkg/stream"
)

const scrapedTargets = `
  - {name: classic, signals: {load: {counter: requests_total}, latency: {histogram: classic_seconds}, ready: {gauge: worker_up}}}
  - {name: native, signals: {load: {counter: requests_total}, latency: {histogram: native_seconds}}}`

// A service has two workers until it is shrunk.
type service struct{ shrunk atomic.Bool }

func (*service) Describe(chan<- *prometheus.Desc) {}

func (s *service) Collect(out chan<- prometheus.Metric) {
	describe := func(name string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, name, labels, nil)
	}
	tens := uint64(served() / 10)
	count, sum := 10*tens, 10*float64(tens)*meanLatency
	out <- prometheus.MustNewConstMetric(describe("requests_total"), prometheus.CounterValue, served())
	out <- prometheus.MustNewConstHistogram(describe("classic_seconds"), count, sum, map[float64]uint64{0.1: 5 * tens, 0.25: 9 * tens, 1: count})
	out <- prometheus.MustNewConstNativeHistogram(describe("native_seconds"), count, sum,
		map[int]int64{-26: int64(9 * tens), -8: int64(tens)}, nil, 0, 3, 1e-9, began)
	out <- prometheus.MustNewConstMetric(describe("worker_up", "worker"), prometheus.GaugeValue, 1, "a")
	if !s.shrunk.Load() {
		out <- prometheus.MustNewConstMetric(describe("worker_up", "worker"), prometheus.GaugeValue, 1, "b")
	}
}

// scrapeConfig serves the service, and returns what Prometheus and vmagent need to scrape it.
func (s *service) scrapeConfig(t *testing.T) string {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s)
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("scrape_configs: [{job_name: shop, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]\n", server.Listener.Addr())
}

func (s *service) checkClassic(t *testing.T, h headroom) {
	h.await(t, "classic", func(o stream.Observation) error { return errors.Join(hasAll(o), near("ready", o.Ready, 2)) })
	s.shrunk.Store(true)
	testkit.Eventually(t, func() error {
		return testkit.Expect(slices.ContainsFunc(h.samples(t), func(s stream.Sample) bool { return s.Ended && s.Signal == stream.Ready }), "no stale marker")
	})
	h.await(t, "classic", func(o stream.Observation) error { return near("ready", o.Ready, 1) })
}

func TestAnHAPairOfPrometheusServers(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "prometheus")
	h, shop := startHeadroom(t, scrapedTargets), new(service)
	scrape := shop.scrapeConfig(t)
	for _, replica := range []string{"a", "b"} {
		testkit.Prometheus(t, testkit.PrometheusOptions{Flags: []string{"--enable-feature=native-histograms"}, Config: scrape + fmt.Sprintf(`
global: {external_labels: {prometheus_replica: %s}}
remote_write:
  - url: %s/api/v1/write
    send_native_histograms: true
    queue_config: {batch_send_deadline: 200ms, min_shards: 3} # the shards split a classic histogram
`, replica, h.url)})
	}
	testkit.Eventually(t, func() error {
		senders := map[uint32]bool{}
		for _, s := range h.samples(t) {
			senders[s.Sender] = true
		}
		return testkit.Expect(len(senders) == 2, "%d servers have written", len(senders))
	})
	bothWriting := time.Now().Add(2 * time.Second) // and each has had the two scrapes that give a rate
	h.await(t, "native", func(o stream.Observation) error {
		return errors.Join(hasAll(o), testkit.Expect(o.Time.After(bothWriting), "no new decision"))
	})
	shop.checkClassic(t, h)
}

func TestVMAgent(t *testing.T) {
	t.Parallel()
	program, dir := testkit.Program(t, "vmagent"), t.TempDir()
	h, shop := startHeadroom(t, scrapedTargets), new(service)
	scrape := filepath.Join(dir, "scrape.yml")
	testkit.Must(t, os.WriteFile(scrape, []byte(shop.scrapeConfig(t)), 0o600))
	testkit.Go(t, func(ctx context.Context) error {
		agent := exec.CommandContext(ctx, program, "-promscrape.config="+scrape, "-remoteWrite.url="+h.url+"/api/v1/write",
			"-remoteWrite.tmpDataPath="+filepath.Join(dir, "queue"), "-remoteWrite.flushInterval=200ms", "-httpListenAddr="+testkit.FreeAddress(t))
		agent.Stderr = t.Output()
		return agent.Run()
	})
	shop.checkClassic(t, h)
}

// The sender is client_golang's remote API client, which checks the headers that 2.0 requires.
func TestRemoteWrite2(t *testing.T) {
	t.Parallel()
	h := startHeadroom(t, scrapedTargets)
	api, err := remote.NewAPI(h.url)
	testkit.Must(t, err)
	write := func(ctx context.Context) error {
		now := time.Now().UnixMilli()
		written, err := api.Write(ctx, remote.WriteV2MessageType,
			wiretest.Request2(wiretest.Sample("requests_total", now, served(), "job", "shop"), wiretest.Sample("unwanted", now, 1)))
		return errors.Join(err, testkit.Expect(written.Samples == 2, "written: %+v", written))
	}
	testkit.Must(t, write(t.Context()))
	keepSending(t, write)
	h.await(t, "classic", hasLoad)
}
