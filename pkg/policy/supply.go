package policy

import "math"

// supply follows the replicas: how many are wanted and ready, and how long they take to start.
type supply struct {
	Decided float64 // the last decision; 0 before the first
	Wanted  float64 // at the last step
	Ready   float64 // reported or assumed
	// Churn is the number of replicas that came or went lately. While it is high,
	// readings may lag behind the count, or be inflated by warm-up.
	Churn float64
	// Busy is the last count of busy replicas that stood in for load.
	Busy float64

	// An order is open while fewer than Ordered replicas are ready.
	Ordered, OrderedAt float64
	// Timed says that no replica was on its way when the order opened, so that its time is a start-up time.
	Timed   bool
	Startup float64
	Learned bool
}

const (
	// startupGain is the weight of one start in the estimate.
	startupGain = 0.2
	// An order is overdue after this many horizons.
	overdueHorizons = 3
	// saturated is the utilisation from which a reading is only a lower bound.
	saturated = 0.97
)

func (p *supply) startup(cfg *Config) float64 {
	if p.Learned {
		return p.Startup
	}
	return cfg.Startup.Seconds()
}

// observe fills in the step's current and ready counts.
func (p *supply) observe(s *step, cfg *Config) {
	present := s.Ready.Value + s.Starting.Value
	wanted := present
	switch {
	case s.Wanted.Known:
		wanted = s.Wanted.Value
	case p.Decided > 0:
		wanted = p.Decided
	}
	s.current = int(math.Round(wanted))
	if cfg.Shadow { // another autoscaler places the orders
		wanted = present
	}

	wanted = math.Round(wanted)
	if wanted <= p.Ready {
		p.Ordered = 0
	} else if p.Ordered == 0 || wanted < p.Ordered {
		if p.Ordered == 0 {
			p.OrderedAt, p.Timed = s.now-s.elapsed, p.Wanted <= p.Ready
		}
		p.Ordered = wanted
	}
	p.Wanted = wanted
	interval := cfg.Interval.Seconds()
	took := s.now - p.OrderedAt - interval

	ready := math.Round(s.Ready.Value)
	if !s.Ready.Known {
		ready = min(p.Ready, wanted)
		if p.Ready == 0 || p.Ordered > 0 && took >= p.startup(cfg) {
			ready = max(p.Ordered, ready)
		}
	}
	if p.Ordered > 0 && ready >= p.Ordered {
		if s.Ready.Known && p.Timed && p.Ready > 0 {
			// One start that is stuck for an hour must not stretch the horizon to match.
			guess := p.startup(cfg)
			p.Startup, p.Learned = guess+startupGain*(clamp(took, 0, 3*guess+2*interval)-guess), true
		}
		p.Ordered = 0
	}

	p.Churn *= 1 - s.elapsed/(s.elapsed+max(2*interval, p.startup(cfg)/4))
	if p.Ready > 0 {
		p.Churn += math.Abs(ready - p.Ready)
	}
	p.Ready, s.ready = ready, ready
}

// overdue returns how long an order has been open, when that is too long.
func (p *supply) overdue(s *step, horizon float64) (waited float64, overdue bool) {
	waited = s.now - p.OrderedAt
	return waited, p.Ordered > 0 && s.Ready.Known && waited > overdueHorizons*horizon
}

// busy estimates from utilisation alone how many replicas the load would fill.
func (p *supply) busy(s *step) float64 {
	// Full replicas hide how much more is waiting, so assume that it is this much.
	const hiddenDemand = 1.3
	busy := min(s.Utilization.Value, 1) * s.ready
	if s.Utilization.Value >= saturated {
		busy *= hiddenDemand
	}
	// A rise that new replicas could have caused, by warming up, is not yet demand.
	if busy > p.Busy && p.Busy > 0 {
		busy = max(p.Busy, busy-hiddenDemand*p.Churn)
	}
	p.Busy = busy
	return busy
}
