// Package prometheus tests the ways in from a real Prometheus that has history: init, backfill and backtest.
package prometheus

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/cli"
	"github.com/headroom-project/headroom/internal/client"
	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/node"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/pkg/stream"
)

const day = 24 * time.Hour

// A course gives a value for each time, counted from the test's start.
type course func(at time.Duration) float64

func steady(v float64) course { return func(time.Duration) float64 { return v } }

func (c course) times(factor float64) course {
	return func(at time.Duration) float64 { return factor * c(at) }
}

// A recorder writes a sample a minute. They go on into the future, so that a poll finds current ones.
type recorder struct {
	strings.Builder
	now  time.Time
	back time.Duration
}

func newRecorder(back time.Duration) *recorder {
	return &recorder{now: time.Now().Truncate(time.Minute), back: back}
}

func (r *recorder) gauge(series string, value course) {
	for at := -r.back; at < 30*time.Minute; at += time.Minute {
		fmt.Fprintf(r, "%s %g %d\n", series, value(at), r.now.Add(at).Unix())
	}
}

func (r *recorder) counter(series string, rate course) {
	total := 0.0
	r.gauge(series, func(at time.Duration) float64 {
		total += 60 * rate(at-30*time.Second)
		return total
	})
}

// histogram takes the share of requests within each bound. With none it is a summary.
func (r *recorder) histogram(name, labels string, rate course, mean float64, within map[string]float64) {
	r.counter(name+"_count{"+labels+"}", rate)
	r.counter(name+"_sum{"+labels+"}", rate.times(mean))
	for bound, share := range within {
		r.counter(fmt.Sprintf("%s_bucket{%s,le=%q}", name, labels, bound), rate.times(share))
	}
}

func (r *recorder) serve(t *testing.T) string {
	return testkit.Prometheus(t, testkit.PrometheusOptions{History: r.String()})
}

// guarded returns the URL of a proxy before a server, which refuses the requests that admit does not.
func guarded(t *testing.T, server string, admit func(*http.Request) (status int)) string {
	behind, err := url.Parse(server)
	testkit.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := admit(r); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func headroom(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := cli.Headroom()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cli.Execute(t.Context(), cmd)
	return out.String(), err
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "headroom.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A stack is every role, running.
type stack struct {
	t   *testing.T
	url string
}

func up(t *testing.T, path string) stack {
	cfg, err := config.Load(path, config.Everything)
	testkit.Must(t, err)
	listener, err := node.Listen(":0")
	testkit.Must(t, err)
	options := node.Options{Roles: node.All, Config: cfg, Data: t.TempDir(), Listener: listener, Agent: config.DefaultAgent, Log: testkit.Log(t)}
	testkit.Go(t, func(ctx context.Context) error { return node.Run(ctx, options) })
	return stack{t, "http://" + listener.Addr().String()}
}

// await returns the first decision on a target that passes a check.
func (s stack) await(target string, ok func(stream.Decision) bool) (d stream.Decision) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		status, err := client.New(s.url).Target(s.t.Context(), target)
		if d = status.Decision; err != nil {
			return err
		}
		observed, _ := json.Marshal(d.Observed) // only for the message
		return testkit.Expect(ok(d), "%s: %s; observed %s", target, d.Reason, observed)
	})
	return d
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
