package service

import (
	"context"
	"errors"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkHasTheStatedMean(t *testing.T) {
	const draws = 100_000
	var total time.Duration
	for range draws {
		total += drawWork(time.Second)
	}
	if mean := total.Seconds() / draws; math.Abs(mean-1) > 0.01 { // ten standard errors
		t.Errorf("the mean is %.3f s, want 1", mean)
	}
}

func TestTheQueueIsOrderedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := newPool(1), time.Now()
		var requests sync.WaitGroup
		for i := range 1 + queuePerWorker {
			requests.Go(func() {
				if err := p.work(t.Context(), time.Second); err != nil || time.Since(start) != time.Duration(i+1)*time.Second {
					t.Errorf("request %d ended after %s with %v", i, time.Since(start), err)
				}
			})
			synctest.Wait()
		}
		if err := p.work(t.Context(), time.Second); !errors.Is(err, errQueueFull) {
			t.Errorf("one request too many got %v", err)
		}
		requests.Wait()
	})
}

func TestMetricsMoveWhileARequestIsAtWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := newHandler(time.Hour, 4)
		get := func(path string) string {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
			return answer.Body.String()
		}
		expect := func(lines ...string) {
			t.Helper()
			for _, line := range lines {
				if metrics := get("/metrics"); !strings.Contains(metrics, line+"\n") {
					t.Errorf("no %s in\n%s", line, metrics)
				}
			}
		}
		var request sync.WaitGroup
		request.Go(func() { get("/") })
		get("/ready")
		time.Sleep(2 * time.Second)
		expect("demo_requests_total 1", "demo_busy_seconds_total 0.5", "demo_request_duration_seconds_count 0")
		request.Wait()
		expect(`demo_request_duration_seconds_bucket{le="0.3"} 0`, "demo_request_duration_seconds_count 1")
	})
}

func TestRunCanBeStoppedWhileItStarts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, Options{Listen: "127.0.0.1:0", Startup: time.Hour}); err != nil {
		t.Error(err)
	}
}

func TestShutdownFinishesRequests(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	work := newHandler(50*time.Millisecond, 1)
	served := make(chan error, 1)
	go func() {
		served <- serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			cancel()
			work.ServeHTTP(w, r)
		}))
	}()
	resp, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := <-served; err != nil || resp.StatusCode != http.StatusOK {
		t.Errorf("the request got %s, and serve returned %v", resp.Status, err)
	}
}
