package backtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// byRequest simulates one replica request by request, with a rate for each interval.
func byRequest(workers int, work, interval, limit float64, rates []float64) (late, latency float64) {
	random := rand.New(rand.NewPCG(3, 4))
	freeAt := make([]float64, workers)
	var requests float64
	for i, rate := range rates {
		for at := random.ExpFloat64() / rate; at < interval; at += random.ExpFloat64() / rate {
			arrival, worker := float64(i)*interval+at, slices.Index(freeAt, slices.Min(freeAt))
			freeAt[worker] = max(freeAt[worker], arrival) + work*random.ExpFloat64()
			took := freeAt[worker] - arrival
			requests, latency = requests+1, latency+took
			if took > limit {
				late++
			}
		}
	}
	return late / requests, latency / requests
}

func TestTheFluidModelAgreesWithSingleRequests(t *testing.T) {
	const interval = 15
	for name, c := range map[string]struct {
		workers      int
		work, limit  float64
		utilizations []float64
		tolerance    float64
	}{
		"one worker":    {1, 0.05, 0.5, []float64{0.6}, 0.1},
		"steady":        {4, 0.05, 0.3, []float64{0.8}, 0.1},
		"a short surge": {4, 0.05, 0.5, []float64{0.6, 0.6, 1.3, 0.6, 0.6, 0.6}, 0.15},
		"a long surge":  {4, 0.05, 0.5, []float64{0.7, 1.2, 1.2, 1.2, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7}, 0.15},
		// The model has one backlog where chance makes many, so it errs most when that stops just short of the limit.
		"near the limit": {16, 2, 20, []float64{0.5, 1.5, 1.5, 0.5, 0.5, 0.5, 0.5, 0.5}, 0.6},
		"slow, in surge": {16, 2, 20, []float64{0.5, 0.5, 1.6, 1.6, 1.6, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5}, 0.15},
	} {
		q, capacity := newQueueModel(c.workers, interval, c.limit), float64(c.workers)/c.work
		var rates []float64
		var last served
		var requests, late, latency float64
		for requests < 1e6 {
			d := newDemand(capacity*c.utilizations[len(rates)%len(c.utilizations)], c.work, c.limit)
			rates, last = append(rates, d.rate), q.serve(&d, 1, last.line)
			n := d.rate * interval
			requests, late, latency = requests+n, late+n*last.late, latency+n*last.latency
		}
		late, latency = late/requests, latency/requests
		wantLate, wantLatency := byRequest(c.workers, c.work, interval, c.limit, rates)
		t.Logf("%s: %.4f late in %.3f s; by request %.4f in %.3f s", name, late, latency, wantLate, wantLatency)
		if math.Abs(late/wantLate-1) > c.tolerance || math.Abs(latency/wantLatency-1) > c.tolerance {
			t.Errorf("%s: the models are more than %v apart", name, c.tolerance)
		}
	}
}

func TestClientsGiveUp(t *testing.T) {
	q, d := newQueueModel(4, 15, 0.5), newDemand(8000, 0.05, 0.5)
	var last served
	for range 100 {
		last = q.serve(&d, 1, last.line)
	}
	if last.late != 1 || last.line.waiting != 80*leastPatience || last.utilization < 0.99 {
		t.Errorf("%+v", last)
	}
}
