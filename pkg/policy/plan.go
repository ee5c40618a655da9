package policy

import (
	"math"

	"github.com/headroom-project/headroom/pkg/forecast"
)

// planPoints is the most moments within the horizon that a plan looks at.
const planPoints = 4

// A plan turns a degree of caution into the replicas needed over the horizon.
// Replicas leave at once but arrive late, so it is the peak that counts.
type plan struct {
	horizon  float64
	capacity float64 // the load at which a replica is full
	usable   float64 // the share of that at which its queue overflows
	queue    queue
	// final is the forecast for the end of the horizon.
	final  forecast.Distribution
	points [planPoints]point
	count  int
	// surge is the present load when the forecast has not caught up with it.
	surge float64
}

// A point is a forecast for one moment, on the square root of the load.
type point struct{ centre, error float64 }

var (
	zBase   = float64(0.5)
	zStep   = float64(0.3)
	zGrow   = float64(1.2)
	gamma   = float64(0.2)
	qBase   = float64(2.5)
	qStep   = float64(0.35)
	band0   = float64(0.02)
	band1   = float64(0.5)
	wait0   = float64(1)
	wait1   = float64(120)
	surgeZ  = float64(4)
	nearCut = float64(1)
	capW    = float64(1)
	ahead   = float64(0)
	pts     = float64(planPoints)
)

// margins holds each rung's margin, in typical errors of the forecast.
var margins = func() (z [rungCount]float64) {
	for i := range z {
		z[i] = zBase + zStep*(math.Pow(zGrow, float64(i))-1)/(zGrow-1)
	}
	return z
}()

func (m *MPC) plan(s *step) plan {
	p := plan{horizon: m.state.Horizon, capacity: m.capacity(), usable: m.state.Lateness.usable(), queue: m.queue()}
	p.count = int(clamp(p.horizon/max(m.cfg.Interval.Seconds(), 40), 1, pts))
	drift := capW * m.state.Service.Noise / 2
	for i := range p.count {
		p.final = m.forecaster.Forecast(duration(p.horizon * float64(i+1) / float64(p.count)))
		centre := math.Sqrt(p.final.Above(0))
		spread := math.Sqrt(p.final.Above(1)) - centre
		if i == p.count-1 && math.Sqrt(s.load) > centre+surgeZ*spread {
			p.surge = s.load
		}
		spread = math.Hypot(spread, drift*centre)
		if i < p.count-1 {
			spread *= nearCut
		}
		if centre > 0 {
			spread *= math.Pow(clamp(spread/centre, 0.005, 1)/0.04, -gamma)
		}
		p.points[i] = point{centre, spread}
	}
	return p
}

// A need is a number of replicas, with the surplus that is not worth giving up.
type need struct{ replicas, band float64 }

func (p *plan) rung(i int) need {
	var load, median float64
	for _, at := range p.points[:p.count] {
		if root := at.centre + margins[i]*at.error; root*root > load {
			load, median = root*root, at.centre*at.centre
		}
	}
	if p.surge > load {
		load, median = p.surge+load-median, p.surge
	}
	// Queueing and forecast errors are independent, so their margins add as squares.
	// The queue's is the one that cuts lateness by e to the power depth.
	depth := qBase + qStep*float64(i)
	forQueue, forErrors := median*depth/p.queue.steepness()*(1+depth/p.queue.steepness()/2), load-median
	perReplica := p.capacity * p.usable
	replicas := (median + math.Sqrt(forQueue*forQueue+forErrors*forErrors)) / perReplica
	last := p.points[p.count-1]
	return need{replicas, band0*replicas + band1*2*last.centre*last.error/perReplica + 0.25}
}

// at returns the need at a position on the ladder, which may lie between rungs.
func (p *plan) at(caution float64) need {
	i := min(int(caution), rungCount-2)
	low, high, share := p.rung(i), p.rung(i+1), caution-float64(i)
	return need{low.replicas + share*(high.replicas-low.replicas), low.band}
}

// A holding is a count of replicas with the cost of change: it rises at once, and
// falls only by a surplus that is wide and has lasted.
type holding struct {
	Count float64
	// Peak is the recent need. It sinks toward the present one.
	Peak float64
}

func (h *holding) move(n need, elapsed float64, p *plan) {
	h.Peak = max(n.replicas, h.Peak+(n.replicas-h.Peak)*elapsed/(elapsed+wait0*p.horizon+wait1*elapsed/15))
	h.Count = clamp(h.Count, math.Ceil(n.replicas), math.Ceil(h.Peak+n.band))
}

// lateWith returns the share of requests that a count would make late at the end of the horizon.
func (p *plan) lateWith(replicas int) float64 {
	full := float64(replicas) * p.capacity * p.usable
	if p.surge > 0 {
		return p.queue.late(p.surge / full)
	}
	// The mean of late over the forecast, as the mean over late of the chance of reaching it.
	var sum, previous float64
	for depth := 7.0; depth >= 0; depth-- {
		late := math.Exp(-depth)
		sum += (late - previous) * p.final.Exceeds(full*math.Exp(-(depth+0.4)/p.queue.steepness()))
		previous = late
	}
	return sum
}
