package core

import (
	"fmt"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A Stepper runs one target with no log: it makes the ticks itself, so that
// each observation gets its decision at once.
type Stepper struct {
	owner     stream.Owner
	spec      stream.Spec
	partition Partition
	offset    int64
	last      stream.Decision
}

// NewStepper returns a Stepper for the named target.
func NewStepper(name string, spec stream.TargetSpec) *Stepper {
	// Its caller is the actuator, and nothing is on its way that a grace could wait for.
	spec.Agent, spec.Grace = "", 0
	return &Stepper{owner: stream.TargetOwner(name), spec: stream.Spec{Target: &spec}}
}

// Step takes an observation and returns the decision in force after it. One
// that comes well before its interval ends is kept for that interval's decision.
func (s *Stepper) Step(o stream.Observation) stream.Decision {
	spec, first := *s.spec.Target, s.last.Time.IsZero()
	if !first && o.Time.Sub(s.last.Time) < spec.Interval*3/4 {
		s.apply(stream.Event{Owner: s.owner, Observation: &o})
		return s.repeat(o.Time)
	}

	// The observation says where an interval ends, so the grid moves to it.
	if off := o.Time.Sub(IntervalEnd(spec, o.Time)); first || off != 0 {
		spec.Phase = (spec.Phase + off) % spec.Interval
		s.spec = stream.Spec{Revision: s.spec.Revision + 1, Target: &spec}
		s.apply(stream.Event{Owner: s.owner, Spec: &s.spec})
	}
	if first {
		s.apply(stream.Event{Tick: &stream.Tick{Time: o.Time.Add(-spec.Interval)}})
	}
	s.apply(stream.Event{Owner: s.owner, Observation: &o})
	s.last = s.apply(stream.Event{Tick: &stream.Tick{Time: o.Time}}).Decisions[0]
	return s.last
}

// Last returns the latest decision.
func (s *Stepper) Last() stream.Decision { return s.last }

func (s *Stepper) apply(e stream.Event) Output {
	s.offset++
	return s.partition.Apply(s.offset, e)
}

func (s *Stepper) repeat(at time.Time) stream.Decision {
	d := s.last
	d.Action, d.Previous = stream.Hold, d.Replicas
	if !d.Undecided {
		why := "the interval that ends at " + d.Next.Format(time.RFC3339) + " is still open"
		if !at.After(d.Time) {
			why = "the interval of this observation has been decided on already"
		}
		d.Reason = fmt.Sprintf("holding %s: %s", replicas(d.Replicas), why)
	}
	return d
}
