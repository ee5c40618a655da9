// Package baseline holds two simple policies to compare Headroom's own with: a
// model of the Kubernetes Horizontal Pod Autoscaler, and thresholds learned by
// Q-learning. Like pkg/policy it is pure, and neither is safe for concurrent use.
package baseline

import (
	"math"

	"github.com/headroom-project/headroom/pkg/policy"
)

// Readings beyond these bounds come from a broken pipeline.
const (
	maxLoad     = 1e12
	maxReplicas = 1_000_000
	// maxUtilization leaves room for CPU that is measured against a request, not a limit.
	maxUtilization = 10
	// maxShare leaves room for a ratio of two counters that were read a moment apart.
	maxShare = 1.05
)

// A sight is what a reactive policy can make of one observation.
type sight struct {
	// current counts ready and starting replicas. It means nothing unless counted.
	current int
	ready   float64
	counted bool
	// utilization means nothing unless measured.
	utilization float64
	measured    bool
	// atLeast says that the true utilisation may be higher.
	atLeast  bool
	rejected int
}

func look(obs *policy.Observation, cfg *policy.Config) (s sight) {
	ready, readyKnown := s.read(obs.Ready, maxReplicas)
	starting, _ := s.read(obs.Starting, maxReplicas)
	wanted, wantedKnown := s.read(obs.Wanted, maxReplicas)
	switch {
	// In shadow mode Wanted is only our own advice, and to build on it would climb for ever.
	case wantedKnown && !cfg.Shadow:
		s.current, s.counted = int(wanted+0.5), true
	case readyKnown:
		s.current, s.counted = int(ready+starting+0.5), true
	}
	s.ready = ready
	if !readyKnown {
		s.ready = float64(s.current)
	}

	load, loadKnown := s.read(obs.Load, maxLoad)
	s.utilization, s.measured = s.read(obs.Utilization, maxUtilization)
	switch {
	case s.ready == 0:
		s.measured = false
	case !s.measured && loadKnown && cfg.Capacity > 0:
		s.utilization, s.measured, s.atLeast = load/(cfg.Capacity*s.ready), true, obs.Partial
	}
	return s
}

// read returns a reading's value, unless it is missing or cannot be true.
func (s *sight) read(r policy.Reading, most float64) (float64, bool) {
	if !r.Known {
		return 0, false
	}
	if r.Value >= 0 && r.Value <= most {
		return r.Value, true
	}
	s.rejected++
	return 0, false
}

// blind is the decision when the count or the utilisation is not known.
func (s *sight) blind(cfg *policy.Config) policy.Decision {
	why := "there is no usable utilisation, nor a load with a stated capacity"
	if !s.counted {
		why = "the number of replicas is not known"
	}
	d := s.decide(cfg, s.current, why)
	d.Undecided, d.Held = !s.counted, true
	d.Warnings = []policy.Warning{{Code: "blind", Message: why}}
	return d
}

// decide keeps a wish within the step limits, and above all within the bounds.
func (s *sight) decide(cfg *policy.Config, wish int, reason string) policy.Decision {
	if s.atLeast && wish < s.current {
		wish, reason = s.current, "some replicas did not report, so the load may be higher than it seems"
	}
	if up := cfg.MaxStepUp; up > 0 && wish > s.current+up {
		wish, reason = s.current+up, "more are needed, but the step up is limited"
	}
	if down := cfg.MaxStepDown; down > 0 && wish < s.current-down {
		wish, reason = s.current-down, "fewer would do, but the step down is limited"
	}
	if cfg.Max > 0 && wish > cfg.Max {
		wish, reason = cfg.Max, "that is the maximum"
	}
	if least := max(cfg.Min, 1); wish < least {
		wish = least
		if s.counted {
			reason = "that is the minimum"
		}
	}
	return policy.Decision{Replicas: wish, Reason: reason, Rejected: s.rejected}
}

// replicasAt returns the count that would bring the utilisation to target.
func (s *sight) replicasAt(target float64) int {
	const rounding = 1e-9 // 0.7 × 10 / 0.7 must be 10, not 11
	return int(min(math.Ceil(s.utilization*s.ready/target-rounding), maxReplicas))
}
