package prometheus

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/pkg/stream"
)

// rush is 100 requests a second, and every day 600 for an hour that begins ten minutes after the test.
func rush(at time.Duration) float64 {
	if (at-10*time.Minute+100*day)%day < time.Hour {
		return 600
	}
	return 100
}

func TestANewTargetIsReadyForTheDailyRush(t *testing.T) {
	t.Parallel()
	history := newRecorder(8 * day)
	history.counter(`requests_total{app="shop",pod="a"}`, course(rush).times(0.5))
	history.counter(`requests_total{app="shop",pod="b"}`, course(rush).times(0.5))
	history.counter(`requests_total{app="blog",pod="a"}`, steady(100))
	prometheus := history.serve(t)

	// Prometheus fails the first try, and ingest must come back.
	var tries atomic.Int32
	front := guarded(t, prometheus, func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, "query_range") && tries.Add(1) == 1 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	running := up(t, writeConfig(t, fmt.Sprintf(`
kafka: {partitions: 1}
sources:
  prometheus:
    - {name: main, url: %q, interval: 1s, queries: {load: 'sum by (app) (rate(requests_total[2m]))'}}
    - {name: off, url: %q, interval: 1s, backfill: false, queries: {same_load: 'sum by (app) (rate(requests_total[2m]))'}}
defaults: {interval: 1s, startup: 20m, capacity: 50, slo: {latency: 500ms}}
targets:
  - {name: unfilled, signals: {load: {gauge: same_load, labels: {app: shop}}}}
rules:
  - {for_each: app, signals: {load: {gauge: load}}}
`, front, prometheus)))

	loaded := func(d stream.Decision) bool { return strings.Contains(d.Reason, "8 days of history were loaded") }
	shop, blog := running.await("shop", loaded), running.await("blog", loaded)
	unfilled := running.await("unfilled", func(d stream.Decision) bool { return d.Forecast != nil })
	if *shop.Observed.Load > 101 || shop.Forecast.Median < 500 || shop.Replicas < 12 {
		t.Errorf("the shop is not ready ahead of its rush: %s", shop.Reason)
	}
	if blog.Replicas > 5 || unfilled.Replicas > 5 || loaded(unfilled) {
		t.Errorf("with no rush in their past:\n%s\n%s", blog.Reason, unfilled.Reason)
	}

	recording := filepath.Join(t.TempDir(), "run.rec")
	_, err := headroom(t, "record", "--server", running.url, "--out", recording)
	testkit.Must(t, err)
	if out, err := headroom(t, "replay", recording, "--verify"); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
