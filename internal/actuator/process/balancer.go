package process

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"syscall"
	"time"
)

// The paths that the balancer answers itself.
const (
	// ReplicasPath lists the ready replicas for Prometheus HTTP service discovery, to loopback clients.
	ReplicasPath = "/.headroom/replicas"
	// MetricsPath serves the balancer's own metrics.
	MetricsPath = "/.headroom/metrics"
)

// statusClientGone is counted, as nginx does, when the client leaves before its answer.
const statusClientGone = 499

// A balancer passes each HTTP request to the least busy replica in a rotation.
type balancer struct {
	server   *http.Server
	rotation *rotation
	metrics  *metrics
	maxWait  time.Duration
	log      *slog.Logger
}

func newBalancer(target string, rotation *rotation, maxWait time.Duration, log *slog.Logger) *balancer {
	b := &balancer{rotation: rotation, metrics: newMetrics(target), maxWait: maxWait, log: log}
	b.server = &http.Server{
		Handler:           b,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return b
}

// drain stops taking requests, and gives those already taken until the timeout to end.
func (b *balancer) drain(timeout time.Duration) {
	b.rotation.stopWaiting()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := b.server.Shutdown(ctx); err != nil {
		b.log.Warn("balancer closed connections that were still open", "error", errors.Join(err, b.server.Close()))
	}
}

// ServeHTTP routes without a ServeMux, which would redirect paths like /a//b.
func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case ReplicasPath:
		serveDiscovery(w, r, b.rotation.list())
	case MetricsPath:
		b.metrics.handler.ServeHTTP(w, r)
	default:
		b.balance(w, r)
	}
}

func (b *balancer) balance(w http.ResponseWriter, r *http.Request) {
	// This status stands if the proxy panics, as it does when an answer breaks off.
	status, start := http.StatusBadGateway, time.Now()
	defer func() {
		if status >= http.StatusInternalServerError && r.Context().Err() != nil {
			status = statusClientGone
		}
		b.metrics.observe(status, time.Since(start))
	}()

	// The proxy closes the body that it is given, and a retry needs it open.
	defer r.Body.Close()
	retryable := *r
	retryable.Body = io.NopCloser(r.Body)

	wait, cancel := context.WithTimeout(r.Context(), b.maxWait)
	defer cancel()
	for {
		backend, err := b.rotation.acquire(wait, b.metrics.waiting)
		if err != nil {
			status = http.StatusServiceUnavailable
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), status)
			return
		}
		answered, err := b.forward(w, &retryable, backend)
		switch {
		case err == nil:
			status = answered
			return
		case errors.Is(err, syscall.ECONNREFUSED):
			// Nothing was sent, so any request is safe to send elsewhere.
			// The replica's next good check brings it back.
			b.rotation.remove(backend)
		default:
			b.log.Debug("replica did not answer", "replica", backend.address, "error", err)
			http.Error(w, "the replica did not answer", status)
			return
		}
	}
}

// forward proxies r to an acquired backend and releases it. On an error it has not answered.
func (b *balancer) forward(w http.ResponseWriter, r *http.Request, to *backend) (status int, err error) {
	defer b.rotation.release(to)
	proxy := httputil.ReverseProxy{
		Transport: to.transport,
		ErrorLog:  b.server.ErrorLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", to.address
			p.Out.URL.RawQuery = p.In.URL.RawQuery // the proxy drops what it cannot parse
			p.SetXForwarded()
		},
		ModifyResponse: func(resp *http.Response) error {
			status = resp.StatusCode
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}
	proxy.ServeHTTP(w, r)
	return status, err
}
