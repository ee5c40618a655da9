package discover

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	objective = 0.99
	// usualSLO is for a service that shows no latency.
	usualSLO = 500 * time.Millisecond
	// meansPerSLO is the 99th percentile over the mean, where the times are exponential.
	meansPerSLO = 5
)

// A bucket is the requests that took no longer than its bound, in the histogram's unit.
type bucket struct {
	label           string
	bound, requests float64
}

// chooseSLOs gives each service the limit that it holds today.
func (s *search) chooseSLOs(ctx context.Context, g *Group) error {
	var buckets map[string][]bucket
	var means map[string]float64
	var err error
	if !g.metric.counter {
		// A day has the peak in it, but may be more than the server will load at once.
		for _, over := range []string{"1d", "1h"} {
			if buckets, means, err = s.latencies(ctx, g, over); err == nil {
				break
			}
		}
	}
	for i := range g.Services {
		service := &g.Services[i]
		service.SLO, service.SLOFrom = usualSLO, "a guess: no latency was seen"
		if b, from := limit(buckets[service.Name]); from != "" {
			service.SLO, service.SLOFrom, service.bucket = duration(b.bound*g.metric.unit), from, b.label
			g.queries[stream.Late] = g.lateQuery()
		} else if mean := means[service.Name]; mean > 0 {
			service.SLO, service.SLOFrom = duration(roundUp(meansPerSLO*mean*g.metric.unit)), "a guess: 5 times the mean, as there are no buckets"
		}
	}
	return err
}

func (s *search) latencies(ctx context.Context, g *Group, over string) (map[string][]bucket, map[string]float64, error) {
	series, err := s.ask(ctx, g.rate(g.metric.name+"_bucket", over, nil, "le"))
	if err != nil {
		return nil, nil, err
	}
	// By number, since Prometheus 3 rewrites "1" as "1.0"; the later spelling sorts last.
	byBound := map[string]map[float64]bucket{}
	for _, one := range series {
		name, label := one.Labels[g.key()], one.Labels["le"]
		if bound, err := strconv.ParseFloat(label, 64); err == nil && bound > 0 {
			if byBound[name] == nil {
				byBound[name] = map[float64]bucket{}
			}
			byBound[name][bound] = bucket{label, bound, byBound[name][bound].requests + one.Points[0].Value}
		}
	}
	buckets := map[string][]bucket{}
	for name, own := range byBound {
		buckets[name] = slices.SortedFunc(maps.Values(own), func(a, b bucket) int { return cmp.Compare(a.bound, b.bound) })
	}
	means, err := s.byLabel(ctx, g.rate(g.metric.name+"_sum", over, nil)+" / "+g.rate(g.Metric, over, nil), g.key())
	return buckets, means, err
}

// limit returns the lowest bucket that holds the objective, and how it was chosen; nothing if there is none to choose.
func limit(buckets []bucket) (bucket, string) {
	if len(buckets) < 2 {
		return bucket{}, ""
	}
	finite, all := buckets[:len(buckets)-1], buckets[len(buckets)-1].requests
	if !(all > 0) {
		return bucket{}, ""
	}
	if i := slices.IndexFunc(finite, func(b bucket) bool { return b.requests >= objective*all }); i >= 0 {
		return finite[i], "its p99, rounded up to a bucket"
	}
	return finite[len(finite)-1], "its highest bucket, which its p99 is above"
}

// roundUp returns the next number that has one digit other than 0.
func roundUp(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	return math.Ceil(x/unit-1e-9) * unit
}

func duration(seconds float64) time.Duration {
	const longest = 24 * 60 * 60
	return max(time.Duration(math.Round(min(seconds, longest)*1e9)), time.Microsecond)
}
