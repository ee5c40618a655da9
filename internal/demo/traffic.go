package demo

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	quietRate, peakRate = 30.0, 200.0 // requests a second
	// longestWave bounds one rise and fall; a longer run has several.
	longestWave    = 2 * time.Minute
	requestTimeout = 10 * time.Second
)

// traffic is callers who arrive at random and do not wait for each other, as real ones do.
type traffic struct {
	url     string
	slo     time.Duration
	client  *http.Client
	sending sync.WaitGroup

	mu        sync.Mutex
	total     tally
	latencies []time.Duration // since the last call of recent
}

type tally struct{ requests, late, dropped int }

func startTraffic(ctx context.Context, url string, duration, slo time.Duration) *traffic {
	t := &traffic{url: url, slo: slo, client: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
	wave := duration / ((duration + longestWave - 1) / longestWave)
	t.sending.Go(func() {
		start := time.Now()
		for at := time.Duration(0); ; {
			at += time.Duration(rand.ExpFloat64() / rateAt(float64(at%wave)/float64(wave)) * float64(time.Second))
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(start.Add(at))):
				t.sending.Go(t.request)
			}
		}
	})
	return t
}

// rateAt gives the load at a point of the wave, from 0 to 1: a short calm, a rise and a fall, and a longer calm.
func rateAt(point float64) float64 {
	const begins, ends = 0.05, 0.8
	rise := math.Sin(math.Pi * min(max((point-begins)/(ends-begins), 0), 1))
	return quietRate + (peakRate-quietRate)*rise*rise
}

func (t *traffic) request() {
	start := time.Now()
	res, err := t.client.Get(t.url)
	if err == nil {
		_, err = io.Copy(io.Discard, res.Body)
		res.Body.Close()
	}
	took, dropped := time.Since(start), err != nil || res.StatusCode != http.StatusOK

	t.mu.Lock()
	defer t.mu.Unlock()
	t.latencies = append(t.latencies, took)
	t.total.requests++
	if dropped {
		t.total.dropped++
	}
	if dropped || took > t.slo {
		t.total.late++
	}
}

// recent returns the 99th percentile of the latencies since it was last called, or 0.
func (t *traffic) recent() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	latencies := t.latencies
	if t.latencies = nil; len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}

// wait returns once the traffic has ended and every request has its answer.
func (t *traffic) wait() tally {
	t.sending.Wait()
	t.client.CloseIdleConnections()
	return t.total
}
