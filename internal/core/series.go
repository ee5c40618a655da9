package core

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	// A series with no sample for expiryGaps of its usual gaps is forgotten.
	expiryGaps = 4
	// firstGap is the gap that is assumed until a series has had two samples.
	firstGap = 2 * time.Minute
)

// A series turns the raw samples of one time series into a value for each interval.
type series struct {
	ID    uint64
	Class string
	// Pending waits in order of time. Last is the latest sample used, and Gap
	// the milliseconds since the one before it.
	Pending []stream.Sample
	Last    stream.Sample
	Gap     int64
	// Level is the latest gauge value, or increase a second; it is set when Valued.
	Level  level
	Valued bool
}

// A level is a series' value. For a histogram, Value is events a second, Sum
// their total size a second, and Late the events a second beyond the SLO.
type level struct {
	Value, Sum, Late float64
	HasSum, HasLate  bool
}

// add files a sample by its time. A repeat of one, or another part of a histogram, is merged into it.
func (s *series) add(sample stream.Sample, totals *stream.Totals) {
	if sample.Time <= s.Last.Time {
		if sample.Time < s.Last.Time {
			totals.Dropped++
		}
		return
	}
	i, repeated := slices.BinarySearchFunc(s.Pending, sample.Time, func(p stream.Sample, t int64) int { return cmp.Compare(p.Time, t) })
	if !repeated {
		s.Pending = slices.Insert(s.Pending, i, stream.Sample{Time: sample.Time})
	}
	p := &s.Pending[i]
	p.Value, p.Sum, p.Ended = cmp.Or(p.Value, sample.Value), cmp.Or(p.Sum, sample.Sum), p.Ended || sample.Ended
	for _, b := range sample.Buckets {
		if at, found := findBucket(p.Buckets, b.Bound); !found {
			p.Buckets = slices.Insert(p.Buckets, at, b)
		}
	}
	if len(s.Pending) > maxPending {
		s.Pending = slices.Delete(s.Pending, 0, 1)
		totals.Dropped++
	}
}

// advance uses up the samples until end, and says whether they gave a new Level.
// slo is the latency bound, in the series' own unit.
func (s *series) advance(end time.Time, signal stream.Signal, slo float64) bool {
	total := level{HasSum: true, HasLate: true}
	var weight float64 // samples of a gauge; seconds otherwise
	used := 0
	for ; used < len(s.Pending) && s.Pending[used].Time <= end.UnixMilli(); used++ {
		next := s.Pending[used]
		if next.Value == nil && !next.Ended {
			continue // a histogram whose count never came
		}
		hasBase := s.Last.Value != nil && !s.Last.Ended
		if hasBase && !next.Ended {
			s.Gap = next.Time - s.Last.Time
		}
		switch {
		case next.Ended:
			s.Valued, weight, total = false, 0, level{HasSum: true, HasLate: true}
		case signal.Name == stream.Backlog: // it is the latest that must be worked off
			total.Value, weight = float64(*next.Value), 1
		case signal.Kind == stream.GaugeMetric:
			total.Value += float64(*next.Value)
			weight++
		case hasBase:
			weight += total.addIncrease(s.Last, next, slo)
		}
		s.Last = next
	}
	s.Pending = slices.Delete(s.Pending, 0, used)
	if weight == 0 {
		return false
	}
	total.Value, total.Sum, total.Late = total.Value/weight, total.Sum/weight, total.Late/weight
	s.Level, s.Valued = total, true
	return true
}

// addIncrease adds what a counter or histogram gained between two samples, and returns the seconds that took.
func (l *level) addIncrease(from, to stream.Sample, slo float64) float64 {
	if *to.Value < *from.Value {
		// The process restarted at some unknown time in between, so the new
		// total is only a lower bound: 3,000 after 105,000 is no drop in load.
		return 0
	}
	events := float64(*to.Value - *from.Value)
	l.Value += events
	if l.HasSum = l.HasSum && from.Sum != nil && to.Sum != nil && *to.Sum >= *from.Sum; l.HasSum {
		l.Sum += float64(*to.Sum - *from.Sum)
	}
	late, ok := eventsBeyond(slo, events, from.Buckets, to.Buckets)
	l.Late, l.HasLate = l.Late+late, l.HasLate && ok
	return float64(to.Time-from.Time) / 1000
}

// eventsBeyond estimates how many of a histogram's new events were larger than bound.
func eventsBeyond(bound, events float64, from, to []stream.Bucket) (float64, bool) {
	low, beyondLow, found := 0.0, events, false
	for _, b := range to {
		i, shared := findBucket(from, b.Bound)
		if !shared {
			continue
		}
		edge, beyond := float64(b.Bound), min(max(events-float64(b.Count-from[i].Count), 0), beyondLow)
		if edge > bound*(1+1e-9) {
			if beyondLow == 0 {
				return 0, true
			}
			// Latency tails fall off geometrically, so a straight line would
			// overstate them. An empty upper bucket counts as a hundredfold fall.
			fall := max(beyond/beyondLow, 0.01)
			return beyondLow * math.Pow(fall, (bound-low)/(edge-low)), true
		}
		low, beyondLow, found = edge, beyond, true
	}
	return beyondLow, found // with no bucket above the bound, all that may be late counts as late
}

func findBucket(buckets []stream.Bucket, bound stream.Value) (int, bool) {
	return slices.BinarySearchFunc(buckets, bound, func(b stream.Bucket, bound stream.Value) int { return cmp.Compare(b.Bound, bound) })
}

func (s *series) age(end time.Time) time.Duration { return end.Sub(time.UnixMilli(s.Last.Time)) }

func (s *series) usualGap() time.Duration { return time.Duration(s.Gap) * time.Millisecond }

// awaited says whether the series' Level still stands at end: its next sample
// is not due yet, or jitter has put it just into the next interval.
func (s *series) awaited(end time.Time) bool {
	alive := len(s.Pending) > 0 && !s.Pending[0].Ended
	return s.age(end) < s.usualGap() || alive && s.age(end) < 2*s.usualGap()
}

func (s *series) expired(end time.Time, interval time.Duration) bool {
	patience := expiryGaps * max(s.usualGap(), interval)
	if s.Gap == 0 {
		patience = max(patience, firstGap)
	}
	return len(s.Pending) == 0 && s.age(end) > patience
}
