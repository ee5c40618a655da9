package policy

// An outage is the sudden loss of nearly all traffic. It is more often a failed
// caller than an end of demand, and the traffic tends to return all at once.
type outage struct {
	Active bool
	Since  float64
	// Usual is the recent load, and Steady counts the intervals in a row that were not far under it.
	Usual, Steady float64
}

// holdLimit is the time for which replicas wait for lost traffic: half an hour at an interval of 15 s.
func (m *MPC) holdLimit() float64 { return 120 * m.cfg.Interval.Seconds() }

func (o *outage) observe(s *step, limit float64) {
	const (
		lost, back = 0.05, 0.5 // shares of the usual load
		// Traffic that comes and goes by nature is never this steady.
		steadyIntervals = 240
		gain            = 0.2
	)
	switch {
	case s.Partial:
		return
	case o.Active && s.load < back*o.Usual && s.now-o.Since < limit:
		return
	case o.Active:
		*o = outage{Usual: s.load, Steady: o.Steady}
	case s.load < lost*o.Usual && o.Steady >= steadyIntervals:
		o.Active, o.Since = true, s.now
		return
	}
	o.Steady++
	if s.load < 2*lost*o.Usual || s.load == 0 {
		o.Steady = 0
	}
	o.Usual += max(gain, 1/max(o.Steady, 1)) * (s.load - o.Usual)
}
