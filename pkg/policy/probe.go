package policy

import "math"

// A probe finds out whether lateness that the model cannot explain is a lack of
// replicas: it adds some, and sees whether they help.
type probe struct {
	Phase probePhase
	// Streak counts intervals in a row: bad ones before a trial, good ones after a failed one.
	Streak float64
	// Replicas is the count on trial since Since. Late, Latency and Each, the load
	// on one replica, are from before it.
	Replicas, Since     float64
	Late, Latency, Each float64
}

type probePhase uint8

const (
	probeIdle probePhase = iota
	probeTrying
	probeFailed // capacity is not the cause
)

const (
	// probeStreak is the number of intervals that it takes to believe a change.
	probeStreak = 4
	probeGrowth = 1.6
	// probeRetry is the time after which a failed trial is repeated, in horizons.
	probeRetry = 60
)

// quiet says that lateness is as the model would have it.
func (p *probe) quiet() bool { return p.Phase == probeIdle && p.Streak == 0 }

// lateShare is the measured share of late requests. A mean latency over the SLO implies a large one.
func (s *step) lateShare(cfg *Config) (share float64, known bool) {
	if !s.Late.Known && s.Latency.Known && cfg.Latency > 0 && s.Latency.Value > cfg.Latency.Seconds() {
		return math.Exp(-cfg.Latency.Seconds() / s.Latency.Value), true
	}
	return s.Late.Value, s.Late.Known
}

func (p *probe) observe(s *step, cfg *Config, horizon float64, l *lateness, q queue, capacity float64) {
	late, _ := s.lateShare(cfg)
	full := s.Utilization.Value >= saturated // the estimate of capacity deals with that
	unexplained := late > max(0.1, 5*cfg.allowance())+3*s.predicted && !full && !s.failing
	if unexplained == (p.Phase == probeFailed) || p.Phase == probeTrying && s.ready < p.Replicas {
		p.Streak = 0
	} else {
		p.Streak++
	}

	switch p.Phase {
	case probeIdle:
		if p.Streak >= probeStreak {
			*p = probe{Phase: probeTrying, Since: s.now, Late: late, Latency: s.Latency.Value, Each: s.load / s.ready}
			p.Replicas = min(math.Ceil(s.ready*probeGrowth), float64(cfg.Max))
			if cfg.Shadow {
				p.Phase, p.Replicas = probeIdle, 0
			}
		}
	case probeTrying:
		helped := late < p.Late/2 || s.Latency.Known && s.Latency.Value < p.Latency/2
		switch {
		case helped && s.ready < p.Replicas: // it passed by itself
			*p = probe{}
		case helped:
			strain := math.Log(q.utilizationAt(min(p.Late, 0.9)) * capacity / p.Each)
			// The lateness may have ended by chance, so one trial moves the model only so far.
			l.Strain = clamp(strain, l.Strain, min(l.Strain+math.Log(probeGrowth), mostStrain))
			l.Lessons, *p = 0, probe{}
		case p.Streak >= probeStreak || s.now-p.Since > (overdueHorizons+probeStreak)*horizon:
			p.Phase, p.Streak, p.Since = probeFailed, 0, s.now
		}
	case probeFailed:
		if p.Streak >= probeStreak || s.now-p.Since > probeRetry*horizon {
			*p = probe{}
		}
	}
}
