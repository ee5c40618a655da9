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
	Fewest     [pipelineSlots]float32
	Backlog    float64
	Late, Cost float64
}

var ladderMemory = float64(7) * day

// serve charges each rung for the interval that has just ended.
func (l *ladder) serve(s *step, p *plan, cfg *Config) {
	if l.Rungs[0].Holding.Count == 0 {
		return
	}
	keep, requests := 1-s.elapsed/(s.elapsed+ladderMemory), s.load*s.elapsed
	l.Requests = keep*l.Requests + requests
	l.Span = keep*l.Span + s.elapsed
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
			late = max(late, p.queue.late(strained))
		}
		r.Late = keep*r.Late + late*requests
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
		r.Holding.move(p.rung(i), s.elapsed, p)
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

var (
	maxPrice = float64(0.5)
	priorW   = float64(0.05) * day
)

// caution returns the position on the ladder at which the share goal of requests
// would have been late. It stops short where more replicas would have saved too little.
func (l *ladder) caution(goal, allowance float64) float64 {
	if l.Requests == 0 {
		return firstCaution(allowance)
	}
	// The highest price: a whole error budget is worth maxPrice of the cost.
	worth := func(r *rung) float64 { return math.Log(r.Cost) + maxPrice*r.Late/l.Requests/allowance }
	position, best := rungCount-1.0, math.Inf(1)
	for i := range l.Rungs {
		late := l.Rungs[i].Late / l.Requests
		if late <= goal {
			crossing := 0.0
			if i > 0 {
				before := l.Rungs[i-1].Late / l.Requests
				crossing = float64(i-1) + math.Log(before/goal)/math.Log(before/max(late, goal/100))
			}
			if i == 0 || worth(&l.Rungs[i]) < best || position == float64(i-1) {
				position = crossing
			}
			break
		}
		if w := worth(&l.Rungs[i]); w < best {
			position, best = float64(i), w
		}
	}
	trust := l.Span / (l.Span + priorW)
	return trust*position + (1-trust)*firstCaution(allowance)
}

// firstCaution is the position taken without history.
func firstCaution(allowance float64) float64 { return clamp(-3*math.Log10(allowance), 2, rungCount-1) }
