package process

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// durationBounds, in seconds, have a bound at or near any likely latency objective.
var durationBounds = []float64{
	0.001, 0.0025, 0.005, 0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.06, 0.075,
	0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8,
	1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 30, 60,
}

var statusClasses = []string{"1xx", "2xx", "3xx", "4xx", "5xx"}

// metrics describe a balancer's traffic. They have a registry of their own,
// since they are the target's signals and not Headroom's.
type metrics struct {
	handler  http.Handler
	requests []prometheus.Counter // in the order of statusClasses
	duration prometheus.Histogram
	waiting  prometheus.Gauge
}

func newMetrics(target string) *metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"target": target}, registry))
	m := &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "headroom_balancer_request_duration_seconds",
			Help:    "Time from a request's arrival to the end of its answer, with any wait for a replica.",
			Buckets: durationBounds,
		}),
		waiting: factory.NewGauge(prometheus.GaugeOpts{
			Name: "headroom_balancer_waiting_requests",
			Help: "Requests that wait because no replica is ready.",
		}),
	}
	requests := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "headroom_balancer_requests_total",
		Help: "Requests that have ended, by status class.",
	}, []string{"code"})
	// Every series exists from the start, so that no traffic reads as zero and not as missing.
	for _, class := range statusClasses {
		m.requests = append(m.requests, requests.WithLabelValues(class))
	}
	return m
}

func (m *metrics) observe(status int, took time.Duration) {
	class := min(max(status/100, 1), len(statusClasses)) // a replica may send any three digits
	m.requests[class-1].Inc()
	m.duration.Observe(took.Seconds())
}
