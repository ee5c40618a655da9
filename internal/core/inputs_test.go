package core

import (
	"math"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

var loadCounter = signal(stream.Load, stream.CounterMetric, stream.Sum)

func (l *log) closeInterval(t *testing.T) stream.Decision {
	t.Helper()
	return only(t, l.pass(interval).Decisions)
}

func TestACounterKeepsItsRateThroughAResetARepeatAndASwap(t *testing.T) {
	l := newLog(testSpec(loadCounter))
	l.sample(stream.Load, 1, 15, stream.Sample{Value: v(90_000)})
	if d := l.closeInterval(t); d.Observed.Load != nil {
		t.Errorf("a first sample gave the rate %g", *d.Observed.Load)
	}
	for _, s := range []struct{ second, total int }{{30, 105_000}, {60, 18_000}, {30, 105_000}, {45, 3_000}} {
		l.sample(stream.Load, 1, s.second, stream.Sample{Value: v(float64(s.total))})
	}
	for range 3 {
		near(t, "load", l.closeInterval(t).Observed.Load, 1000)
	}
}

func TestASeriesThatStopsIsMissingAndThenForgotten(t *testing.T) {
	l := newLog(testSpec(signal(stream.Utilization, stream.GaugeMetric, stream.Mean)))
	l.append(stream.Event{Owner: web, Observation: &stream.Observation{Time: start.Add(interval), Ready: v(2)}})
	for second := 15; second <= 300; second += 15 {
		l.sample(stream.Utilization, 1, second, stream.Sample{Value: v(0.5)})
		l.sample(stream.Utilization, 2, min(second, 30), stream.Sample{Value: v(0.9)}) // repeated with its old time
		want := 0.5
		if second <= 30 {
			want = 0.7
		}
		near(t, "utilization", l.closeInterval(t).Observed.Utilization, want)
	}
	for range 10 {
		l.closeInterval(t)
	}
	if d := l.closeInterval(t); !warns(d, "blind") || len(l.target(web).Inputs.Signals[0].Series) > 0 {
		t.Errorf("with no samples: %+v", d)
	}
}

func TestSamplesSparserThanTheIntervalAreNotMissing(t *testing.T) {
	l := newLog(testSpec(loadCounter))
	for second := 15; second <= 900; second += 15 {
		if second%60 == 0 {
			l.sample(stream.Load, 1, second, stream.Sample{Value: v(float64(100 * second))})
		}
		if d := l.closeInterval(t); second >= 240 {
			if near(t, "load", d.Observed.Load, 100); warns(d, "blind") {
				t.Errorf("blind at %d s", second)
			}
		}
	}
}

func TestLoadIsPartialWhileAReplicaIsSilentButNotOnceItHasEnded(t *testing.T) {
	for _, ended := range []bool{false, true} {
		l := newLog(testSpec(loadCounter))
		for second := 0; second <= 30; second += 15 {
			l.sample(stream.Load, 1, second, stream.Sample{Value: v(float64(10 * second))})
			l.sample(stream.Load, 2, second, stream.Sample{Value: v(float64(10 * second))})
		}
		l.pass(2 * interval)
		l.sample(stream.Load, 1, 45, stream.Sample{Value: v(450)})
		if ended {
			l.sample(stream.Load, 2, 45, stream.Sample{Ended: true})
		}
		target := l.target(web)
		if w := target.Inputs.close(start.Add(3*interval), target.Spec, 0, &target.Totals); w.Load.Value != 10 || w.Partial == ended {
			t.Errorf("ended %v: %+v", ended, w)
		}
	}
}

func TestAHistogramGivesTheMeanAndTheLateShare(t *testing.T) {
	for name, c := range map[string]struct {
		scale   float64
		buckets []stream.Bucket // of 1,000 requests
		late    float64
	}{
		"a bound at the SLO":        {1, []stream.Bucket{{Bound: 0.45, Count: 980}, {Bound: 1, Count: 1000}}, 0.02},
		"bounds around it":          {1, []stream.Bucket{{Bound: 0.4, Count: 960}, {Bound: 0.5, Count: 990}}, 0.02},
		"no bound above it":         {1, []stream.Bucket{{Bound: 0.25, Count: 900}}, 0.1},
		"milliseconds, none beyond": {0.001, []stream.Bucket{{Bound: 250, Count: 1000}, {Bound: 500, Count: 1000}}, 0},
	} {
		latency := signal(stream.Latency, stream.HistogramMetric, stream.Mean)
		latency.Scale = c.scale
		l := newLog(testSpec(latency))
		empty := stream.Sample{Value: v(0), Sum: v(0)}
		for _, b := range c.buckets {
			empty.Buckets = append(empty.Buckets, stream.Bucket{Bound: b.Bound})
			l.sample(stream.Latency, 1, 15, stream.Sample{Buckets: []stream.Bucket{b}}) // each part by itself
		}
		l.sample(stream.Latency, 1, 0, empty)
		l.sample(stream.Latency, 1, 15, stream.Sample{Value: v(1000)})
		l.sample(stream.Latency, 1, 15, stream.Sample{Sum: v(60 / c.scale)})
		d := l.closeInterval(t)
		near(t, name+": latency", d.Observed.Latency, 0.06)
		near(t, name+": late", d.Observed.Late, c.late)
	}
}

func TestAnErrorCounterBecomesAShareOfTheLoad(t *testing.T) {
	l := newLog(testSpec(loadCounter, signal(stream.Errors, stream.CounterMetric, stream.Mean)))
	for second := 0; second <= 15; second += 15 {
		l.sample(stream.Load, 1, second, stream.Sample{Value: v(float64(100 * second))})
		l.sample(stream.Errors, 1, second, stream.Sample{Value: v(float64(2 * second))})
		l.sample(stream.Errors, 2, second, stream.Sample{Value: v(float64(3 * second))})
	}
	near(t, "errors", l.closeInterval(t).Observed.Errors, 0.05)
}

func TestObservationsOfOneIntervalAreCombined(t *testing.T) {
	l := newLog(testSpec())
	for _, o := range []stream.Observation{
		{Time: start.Add(10 * time.Second), Load: v(300), Ready: v(5)},
		{Time: start.Add(5 * time.Second), Load: v(100), Ready: v(4)},
		{Time: start.Add(5 * time.Second), Load: v(100)},
		{Time: start.Add(11 * time.Second), Load: v(math.NaN()), Utilization: v(-5), Latency: v(math.NaN())},
		{Time: start.Add(-time.Hour), Load: v(9000)},
	} {
		l.append(stream.Event{Owner: web, Observation: &o})
	}
	d := l.closeInterval(t)
	near(t, "load", d.Observed.Load, 200)
	near(t, "ready", d.Observed.Ready, 5)
	if d.Totals.Rejected != 2 || d.Totals.Dropped != 1 || d.Observed.Utilization != nil {
		t.Errorf("got %+v", d)
	}
}

func TestDataThatAlwaysComesTooLateIsReported(t *testing.T) {
	l := newLog(testSpec())
	l.append(stream.Event{Owner: web, Observation: &stream.Observation{Time: start.Add(-time.Minute), Load: v(1)}})
	if d := l.closeInterval(t); !warns(d, "late-data") {
		t.Errorf("got %+v", d)
	}
}

func TestAStepperAnswersEveryObservation(t *testing.T) {
	s := NewStepper("web", testSpec())
	for _, step := range []struct {
		at         time.Duration
		load, seen float64
	}{
		{7 * time.Second, 100, 100},
		{22200 * time.Millisecond, 110, 110}, // jitter either way
		{36900 * time.Millisecond, 120, 120},
		{40 * time.Second, 100, 120}, // too soon for a decision of its own
		{52 * time.Second, 140, 120},
		{10 * time.Second, 900, 120}, // out of order
		{time.Hour, 130, 130},
	} {
		d := s.Step(stream.Observation{Time: start.Add(step.at), Load: v(step.load), Ready: v(3)})
		near(t, step.at.String(), d.Observed.Load, step.seen)
	}
}
