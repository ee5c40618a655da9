package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// workSpread is the standard deviation of the logarithm of a request's work:
// 99% of requests take under 1.9 times the mean.
const workSpread = 0.3

func newHandler(meanWork time.Duration, workers int) http.Handler {
	pool := newPool(workers)
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	requests := factory.NewCounter(prometheus.CounterOpts{
		Name: "demo_requests_total",
		Help: "Requests that have arrived.",
	})
	duration := factory.NewHistogram(prometheus.HistogramOpts{
		Name:    "demo_request_duration_seconds",
		Help:    "Time from a request's arrival to its answer, with its wait in the queue.",
		Buckets: []float64{0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 2, 5},
	})
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "demo_busy_seconds_total",
		Help: "Time spent working, divided by the workers: its rate is the utilisation.",
	}, pool.busySeconds)

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ready") })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		requests.Inc()
		start := time.Now()
		if err := pool.work(r.Context(), drawWork(meanWork)); err != nil {
			// A quick refusal must not pass for a quick answer, so it counts as the slowest.
			duration.Observe(max(time.Since(start), refusalCountsAs).Seconds())
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		duration.Observe(time.Since(start).Seconds())
		fmt.Fprintln(w, "done")
	})
	return mux
}

// refusalCountsAs is beyond the last bound of the duration histogram.
const refusalCountsAs = 10 * time.Second

// drawWork draws from a log-normal distribution with the given mean.
func drawWork(mean time.Duration) time.Duration {
	// exp(σZ) has the mean exp(σ²/2), which the second term cancels.
	return time.Duration(float64(mean) * math.Exp(workSpread*rand.NormFloat64()-workSpread*workSpread/2))
}
