package policy

import "math"

const (
	rungCount = 16
	// pipelineSlots is the number of pieces into which a rung cuts the start-up time.
	pipelineSlots = 12
)

// A ladder runs the planner at a range of cautions, each against the learned model
// and the real load, to see what each would have cost and how late it would have been.
type ladder struct {
	Rungs [rungCount]rung
	// Requests and Span are sums that fade as the rungs' do.
	Requests, Span float64
	Slot           uint8
	SlotAt         float64
}

// A rung is an imaginary copy of the service.
type rung struct {
	Holding holding
	// Fewest holds the lowest count in each piece of the last start-up time. The
	// lowest of all is the number that is ready.
	Fewest  [pipelineSlots]float32
	Backlog float64
	// Late requests and replica-seconds are sums that fade over budgetWindow.
	Late, Cost float64
	Episode    float64
}

const (
	// An episode is the lateness of about episodeSpan. The more of it there is, against
	// what the SLO allows in episodeSize, the less each late request counts: one
	// disaster is weaker evidence for a wide margin than many mishaps.
	episodeSpan = 30 * 60.0
	episodeSize = 2 * day

	// A price is the share by which cost may rise to save one whole error budget.
	// Nothing is bought above maxPrice. Budget is saved for a surprise at reservePrice
	// times the share of it that one would take.
	maxPrice     = 0.7
	reservePrice = 0.3
	// The ladder is trusted by half once it has run for this long.
	halfTrusted = 0.05 * day
)

// serve charges each rung for the interval that has just ended.
func (l *ladder) serve(s *step, p *plan, model *lateness, cfg *Config) {
	if l.Rungs[0].Holding.Count == 0 {
		return
	}
	keep, requests := 1-s.elapsed/(s.elapsed+budgetWindow), s.load*s.elapsed
	l.Requests = keep*l.Requests + requests
	l.Span = keep*l.Span + s.elapsed
	fading := 1 - s.elapsed/(s.elapsed+episodeSpan)
	ordinary := episodeSize*cfg.allowance()*l.Requests/l.Span + 1e-9
	// Most rungs are far from full, where lateness is too small to be worth computing.
	negligible := 1 - 14/p.queue.steepness()
	for i := range l.Rungs {
		r := &l.Rungs[i]
		ready := r.Fewest[0]
		for _, n := range r.Fewest[1:] {
			if n < ready {
				ready = n
			}
		}
		utilization := s.load / (float64(ready) * p.capacity)
		late := overload(&r.Backlog, utilization, s.elapsed, cfg.Latency.Seconds())
		if strained := utilization / p.usable; strained > negligible || negligible < 0.5 {
			late = model.share(late, p.queue.late(strained))
		}
		r.Episode = fading*r.Episode + late*requests
		r.Late = keep*r.Late + late*requests/(1+r.Episode/ordinary)
		r.Cost = keep*r.Cost + r.Holding.Count*s.elapsed
	}
}

// decide lets each rung make its decision.
func (l *ladder) decide(s *step, p *plan, cfg *Config) {
	slots := int(clamp(math.Round(p.horizon/cfg.Interval.Seconds()), 1, pipelineSlots))
	width := p.horizon / float64(slots)
	turn := s.now-l.SlotAt > width-cfg.Interval.Seconds()/2
	if turn {
		l.Slot, l.SlotAt = (l.Slot+1)%uint8(slots), max(l.SlotAt+width, s.now-width)
	}
	for i := range l.Rungs {
		r := &l.Rungs[i]
		first := r.Holding.Count == 0
		r.Holding.move(p.rung(i), s.elapsed, p.horizon)
		r.Holding.Count = max(r.Holding.Count, float64(cfg.Min))
		count, slot := float32(r.Holding.Count), &r.Fewest[l.Slot%pipelineSlots]
		if turn || count < *slot {
			*slot = count
		}
		from := slots
		if first {
			from = 0
		}
		for j := from; j < pipelineSlots; j++ {
			r.Fewest[j] = count
		}
	}
}

// caution returns the position on the ladder at which the share goal of requests
// would have been late, within bounds on the price of a late request.
func (l *ladder) caution(goal float64, cfg *Config) float64 {
	first := firstCaution(cfg.allowance())
	if l.Requests < 1 {
		return first
	}
	// A surprise makes requests late for a start-up time: at 99.9% and three minutes
	// that is 30% of a week's budget. Budget is saved for one while that is cheap.
	surprise := cfg.Startup.Seconds() / (budgetWindow * cfg.allowance())
	budget := l.Requests * cfg.allowance()
	position := min(l.reaching(goal*l.Requests), l.bestAt(maxPrice/budget))
	position = max(position, l.bestAt(reservePrice*min(surprise, 0.5)/budget))
	trust := l.Span / (l.Span + halfTrusted)
	return trust*position + (1-trust)*first
}

// reaching returns the lowest position at which no more than late requests would have been late.
func (l *ladder) reaching(late float64) float64 {
	if l.Rungs[0].Late <= late {
		return 0
	}
	for i := 1; i < rungCount; i++ {
		if below, here := l.Rungs[i-1].Late, l.Rungs[i].Late; here <= late {
			return float64(i-1) + math.Log(below/late)/math.Log(below/max(here, late/100))
		}
	}
	return rungCount - 1
}

// bestAt returns the rung that would have been cheapest at a price for each late request.
func (l *ladder) bestAt(price float64) float64 {
	best := 0
	for i := 1; i < rungCount; i++ {
		r, b := &l.Rungs[i], &l.Rungs[best]
		if dearer := 2 * (r.Cost - b.Cost) / (r.Cost + b.Cost); dearer < price*(b.Late-r.Late) {
			best = i
		}
	}
	return float64(best)
}

// firstCaution is the position taken without history: three rungs for each nine of the objective.
func firstCaution(allowance float64) float64 { return clamp(-3*math.Log10(allowance), 2, rungCount-1) }
