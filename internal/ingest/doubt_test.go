package ingest

import (
	"fmt"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/wiretest"
	"github.com/headroom-project/headroom/pkg/stream"
)

// These tests are about data that is missing or doubled on its way to a decision.

// fleetAfter runs four replicas of five series each, and returns the decisions from when two of them are no longer scraped.
func fleetAfter(t *testing.T, marksStale bool, remaining float64) (after []stream.Decision) {
	p := newPipeline(t, loadSignal+", ready: {gauge: replicas}")
	const lost = 60
	for at := 0.0; at <= 300; at += 15 {
		ready := 4.0
		if at >= lost {
			ready = remaining
		}
		p.write(wiretest.Sample("replicas", millis(at), ready))
		for i := range 20 {
			labels := []string{"instance", fmt.Sprint(i % 4), "route", fmt.Sprint(i / 4)}
			switch {
			case at < lost || i%4 < 2:
				p.write(requests(at, 10*at, labels...))
			case at == lost && marksStale:
				p.write(requests(at, wiretest.Stale, labels...))
			}
		}
		if at > 0 {
			if d := p.decided(at); at >= lost {
				after = append(after, d)
			}
		}
	}
	return after
}

func warns(d stream.Decision, code string) bool {
	for _, w := range d.Warnings {
		if w.Code == code {
			return true
		}
	}
	return false
}

func TestReplicasThatAreNoLongerScrapedMakeTheLoadALowerBound(t *testing.T) {
	// Prometheus marks the series of a failed scrape stale, just as it does those of a replica that has gone.
	for _, marksStale := range []bool{false, true} {
		for remaining, want := range map[float64]bool{4: true, 2: false} {
			for i, d := range fleetAfter(t, marksStale, remaining) {
				if warns(d, "partial-load") != want {
					t.Errorf("stale markers %t, %g replicas, decision %d: the warnings are %v", marksStale, remaining, i, d.Warnings)
					break
				}
			}
		}
	}
}

func TestAReplicaLabelIsLeftOutInBothItsSpellings(t *testing.T) {
	p := newPipeline(t, loadSignal)
	setLimits(t, p.in, "{replica_labels: [collector.replica]}")
	for _, at := range []float64{0, 15} {
		for _, server := range []string{"a", "b"} {
			p.add(wire.Point{Metric: "requests_total", Labels: wire.AppendLabel(nil, "collector.replica", server), Time: millis(at), Value: 100 * at})
		}
	}
	p.expectLoad(15, 100)
}

func TestOnlyABucketLosesItsLabelLE(t *testing.T) {
	p := newPipeline(t, "load: {gauge: rps}")
	p.write(wiretest.Sample("rps", millis(15), 30, "le", "a"), wiretest.Sample("rps", millis(15), 70, "le", "b"))
	p.expectLoad(15, 100)
}

func (p *pipeline) add(points ...wire.Point) {
	p.Helper()
	p.send(func(sink wire.Sink) error {
		for _, point := range points {
			sink.Add(point)
		}
		return nil
	})
}

func (p *pipeline) decided(second float64) stream.Decision {
	return p.apply(stream.Event{Tick: &stream.Tick{Time: time.UnixMilli(millis(second))}}).Decisions[0]
}

func TestAPartialAnswerScalesOutAndNeverIn(t *testing.T) {
	p := newPipeline(t, "load: {gauge: rps}, utilization: {gauge: busy}, ready: {gauge: replicas}")
	replicas := 10
	step := func(at, load float64, partial bool) {
		p.add(wire.Point{Metric: "rps", Time: millis(at), Value: load, Partial: partial},
			wire.Point{Metric: "busy", Time: millis(at), Value: min(1, load/100/float64(replicas))},
			wire.Point{Metric: "replicas", Time: millis(at), Value: float64(replicas)},
			wire.Point{Metric: "replicas", Labels: wire.AppendLabel(nil, "zone", "b"), Time: millis(at), Value: 1000, Partial: true})
		d := p.decided(at)
		p.expect("ready", d.Observed.Ready, float64(replicas))
		replicas = d.Replicas
	}
	phase := func(from, to, load float64, partial bool) int {
		for at := from; at < to; at += 15 {
			step(at, load, partial)
		}
		return replicas
	}
	usual := phase(15, 1800, 1000, false)
	if held := phase(1800, 3600, 600, true); held < usual {
		t.Errorf("a partial load took %d replicas to %d", usual, held)
	}
	if grown := phase(3600, 3900, 3000, true); grown < 30 {
		t.Errorf("a partial load of 3,000 got %d replicas", grown)
	}
}
