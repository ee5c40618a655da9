package core

import (
	"math"
	"strconv"

	"github.com/headroom-project/headroom/pkg/policy"
	"github.com/headroom-project/headroom/pkg/stream"
)

// decision describes the state in force as a hold, with no reason yet.
func (t *target) decision(now moment) stream.Decision {
	d := stream.Decision{
		ID:   string(t.Owner) + "@" + strconv.FormatInt(now.fence.Sequence, 10),
		Time: now.time, Target: t.Owner.Name(), Mode: t.Spec.Mode, Action: stream.Hold,
		Previous: int(t.Wanted.Value), Replicas: int(t.Wanted.Value), Recommended: t.Last.Replicas,
		Next:       t.Closed.Add(t.Spec.Interval + t.Spec.Grace),
		BudgetLeft: value(t.Last.BudgetLeft),
		Model: stream.Model{
			Capacity:       stream.Value(t.Last.Model.Capacity),
			Concurrency:    stream.Value(t.Last.Model.Concurrency),
			StartupSeconds: stream.Value(t.Last.Model.Startup.Seconds()),
		},
	}
	for _, c := range t.Last.Model.Classes {
		d.Model.Classes = append(d.Model.Classes, stream.Class{Name: c.Name, Load: stream.Value(c.Load), Work: stream.Value(c.Work)})
	}
	if o := t.Last.Outlook; o.Horizon > 0 {
		d.Forecast = &stream.Forecast{
			HorizonSeconds: stream.Value(o.Horizon.Seconds()),
			Low:            stream.Value(o.Low), Median: stream.Value(o.Median), High: stream.Value(o.High),
		}
	}
	return d
}

// conclude puts the policy's word on an interval in force, and explains it.
func (t *target) conclude(seen window, now moment) stream.Decision {
	d := t.decision(now)
	d.Observed = seen.observation()
	if !t.Wanted.Known {
		d.Previous = int(math.Round(seen.Ready.Value + seen.Starting.Value))
	}
	known := t.Wanted.Known || seen.Ready.Known

	grounds := t.Last.Reason
	if !seen.decided {
		grounds = "no new data for " + t.Closed.Sub(t.Inputs.Fresh).String() + "; before that, " + grounds
	}
	if !t.Last.Undecided {
		n := t.Last.Replicas
		for _, f := range append(t.scheduledFloors(now.time), t.eventFloors(now.time)...) {
			if least := min(f.replicas, t.Spec.Replicas.Max); least > n {
				n, grounds = least, f.why+"; the load alone asks for "+strconv.Itoa(t.Last.Replicas)
			}
		}
		t.Wanted = policy.Known(float64(n))
	}
	d.Replicas = int(t.Wanted.Value)

	switch {
	case !t.Wanted.Known:
		d.Undecided, d.Replicas = true, t.Spec.Replicas.Min
		if t.Totals.Samples == 0 {
			grounds = "no data has arrived; check the target's signals, or push observations"
		}
		d.Reason = "no decision: " + grounds
		d.Warnings = append(d.Warnings, stream.Warning{Code: "undecided", Message: grounds})
	case !known:
		d.Action, d.Reason = stream.ScaleOut, "to "+replicas(d.Replicas)+": "+grounds
	case d.Replicas == d.Previous:
		d.Reason = "holding " + replicas(d.Replicas) + ": " + grounds
	default:
		d.Action = direction(d.Previous, d.Replicas)
		d.Reason = strconv.Itoa(d.Previous) + " → " + replicas(d.Replicas) + ": " + grounds
	}

	for _, w := range t.Last.Warnings {
		d.Warnings = append(d.Warnings, stream.Warning(w))
	}
	d.Warnings = append(d.Warnings, seen.warnings...)
	d.Warnings = append(d.Warnings, t.Delivery.warnings(now.time, t.Spec)...)
	return d
}

func direction(from, to int) stream.Action {
	if to < from {
		return stream.ScaleIn
	}
	return stream.ScaleOut
}

func replicas(n int) string {
	if n == 1 {
		return "1 replica"
	}
	return strconv.Itoa(n) + " replicas"
}

func value(r policy.Reading) *stream.Value {
	if !r.Known {
		return nil
	}
	return new(stream.Value(r.Value))
}
