package backtest

import "math"

// A client gives up after this many times the SLO's latency, or leastPatience
// seconds if that is longer. That bounds the backlog.
const (
	patienceInLimits = 3
	leastPatience    = 30
)

// A demand is what is asked of the service in one interval.
type demand struct {
	// rate is in requests a second, and work is their mean in seconds.
	rate, work float64
	// slow is the share of requests whose own work takes longer than the SLO allows.
	slow float64
}

func newDemand(rate, work, limit float64) demand {
	return demand{rate: rate, work: work, slow: math.Exp(-limit / work)}
}

// served is how one interval went.
type served struct {
	utilization, latency, late float64
	line                       line
}

// A line counts the requests waiting in all queues at the end of an interval.
// Of those, backlog are there because of overload, and the rest by chance.
type line struct{ waiting, backlog float64 }

// A queueModel is a service whose replicas share the load evenly, each an M/M/c
// queue. It follows the mean length of a queue as a fluid (the pointwise
// stationary approximation), so that it is the textbook's under steady load,
// takes time to fill near saturation, and builds a backlog beyond it.
type queueModel struct {
	// interval and limit, the SLO's latency, are in seconds.
	workers, interval, limit float64
	// erlangC holds the chance of waiting at evenly spaced utilisations from 0 to 1.
	erlangC []float64
}

func newQueueModel(workers int, interval, limit float64) queueModel {
	const steps = 1024
	q := queueModel{workers: float64(workers), interval: interval, limit: limit, erlangC: make([]float64, steps+1)}
	for i := range q.erlangC {
		q.erlangC[i] = erlangC(q.workers, float64(i)/steps)
	}
	return q
}

// erlangC returns the chance that a request finds every worker busy.
func erlangC(workers, utilization float64) float64 {
	offered, blocked := utilization*workers, 1.0
	for k := 1.0; k <= workers; k++ {
		blocked = offered * blocked / (k + offered*blocked) // Erlang's B formula
	}
	return blocked / (1 - utilization*(1-blocked))
}

func (q *queueModel) chanceOfWaiting(utilization float64) float64 {
	if utilization >= 1 {
		return 1
	}
	at := utilization * float64(len(q.erlangC)-1)
	i := int(at)
	return q.erlangC[i] + (at-float64(i))*(q.erlangC[i+1]-q.erlangC[i])
}

// serve runs one interval on ready replicas, with the line that the last one left.
func (q *queueModel) serve(d *demand, ready int, before line) served {
	patience, arrivals := max(patienceInLimits*q.limit, leastPatience), d.rate*q.interval
	if ready == 0 {
		waiting := min(before.waiting+arrivals, d.rate*patience)
		return served{latency: q.interval + d.work, late: 1, line: line{waiting, waiting}}
	}
	own := q.workers / d.work // requests a second, of one replica
	capacity := own * float64(ready)
	batch := capacity * q.interval

	// What is asked is either served or left waiting, and a queue that is busy u
	// of the time holds C·u/(1−u). So asked = u + k·u/(1−u), a quadratic in u.
	asked := (before.waiting + arrivals) / batch
	b := 1 + asked + q.chanceOfWaiting(asked)/(own*q.interval)
	u := min(2*asked/(b+math.Sqrt(max(b*b-4*asked, 0))), 1-1e-9)
	after := line{
		waiting: min(max(asked-u, 0)*batch, patience*capacity),
		backlog: min(max(before.backlog+arrivals-batch, 0), patience*capacity),
	}

	// With no backlog, a request that waits does so for an exponential time at the rate release.
	waits, release := q.chanceOfWaiting(u), own*(1-u)
	late := d.slow + waits*(chanceOver(q.limit, release, d.work, d.slow)-d.slow)
	if before.backlog > 0 || after.backlog > 0 {
		share, lateThen := q.behindBacklog(d, capacity, before, after)
		late += share * (lateThen - late)
	}
	wait := min(waits/release, patience) + (before.waiting-after.waiting)/(2*capacity)
	return served{utilization: u, latency: d.work + max(wait, 0), late: min(max(late, 0), 1), line: after}
}

// behindBacklog returns the share of an interval that has a backlog, and the
// share of requests then late. Each waits for the backlog for certain, and for
// the rest of the line by chance.
func (q *queueModel) behindBacklog(d *demand, capacity float64, before, after line) (share, late float64) {
	const samples = 8
	growth, lasts := d.rate-capacity, q.interval
	if after.backlog == 0 {
		lasts = min(before.backlog/-growth, lasts)
	}
	byChance := (before.waiting - before.backlog + after.waiting - after.backlog) / 2
	release := capacity / max(byChance, 1e-9)
	for i := range samples {
		backlog := before.backlog + growth*lasts*(float64(i)+0.5)/samples
		if left := q.limit - backlog/capacity; left > 0 {
			late += chanceOver(left, release, d.work, math.Exp(-left/d.work))
		} else {
			late++
		}
	}
	return lasts / q.interval, late / samples
}

// chanceOver is the chance that an exponential wait at the rate release and an
// exponential work together pass limit, given the chance slow that the work alone does.
func chanceOver(limit, release, work, slow float64) float64 {
	apart := release*work - 1
	if math.Abs(apart) < 1e-6 {
		return slow + slow*limit/work
	}
	return slow + (slow-math.Exp(-release*limit))/apart
}
