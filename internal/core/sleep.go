package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	// coldStartPrice is what making a caller wait for a start costs, in start-up times of an idle replica.
	coldStartPrice = 10
	// longestKeepAlive ends even the best-founded wait within the hour.
	longestKeepAlive = 45 * time.Minute
	// Idle gaps are counted in bins that each are twice as long as the one two before, from a second to 18 hours.
	gapBins = 32
	// gapMemory is about how many gaps the counts remember.
	gapMemory = 100
)

// A sleep decides when a target with a minimum of 0 has no replica at all.
type sleep struct {
	// Active is the end of the last interval that had work, or of the first one seen.
	Active time.Time
	Gaps   [gapBins]float64
	Asleep bool
}

func gapEdge(bin int) time.Duration {
	return time.Duration(math.Exp2(float64(bin+1)/2) * float64(time.Second))
}

// observe notes whether there was work. Missing data is not idleness.
func (s *sleep) observe(seen window, spec stream.TargetSpec) {
	interval := spec.Interval
	work := seen.Load.Value > 0 || seen.Backlog.Value > 0
	if gap := seen.Time.Sub(s.Active) - interval; work && !s.Active.IsZero() && gap >= interval && !seen.Excluded {
		for i := range s.Gaps {
			s.Gaps[i] *= 1 - 1.0/gapMemory
		}
		s.Gaps[min(max(int(2*math.Log2(gap.Seconds())), 0), gapBins-1)]++
	}
	if work || s.Active.IsZero() || !seen.showsWork(spec) && !s.Asleep {
		s.Active = seen.Time
	}
}

// showsWork says whether a signal is there that would tell of work with no replica running.
func (w *window) showsWork(spec stream.TargetSpec) bool {
	queued := spec.SLO.Age > 0 || slices.ContainsFunc(spec.Signals, func(s stream.Signal) bool { return s.Name == stream.Backlog })
	return w.Backlog.Known || w.Load.Known && !queued
}

// keepAlive returns the wait that would have cost least over the gaps seen: the
// time that a replica stood idle, plus the price of each gap that outlasted it.
func (s *sleep) keepAlive(lead time.Duration) time.Duration {
	price := coldStartPrice * lead
	cost := func(wait time.Duration) (sum float64) {
		for bin, count := range s.Gaps {
			if gap := gapEdge(bin); gap <= wait {
				sum += count * gap.Seconds()
			} else {
				sum += count * (wait + price).Seconds()
			}
		}
		// A few imagined gaps, so that one or two real ones do not settle it.
		const priorGaps = 3
		return sum + priorGaps*price.Seconds()*math.Abs(math.Log(float64(wait)/float64(price)))/2
	}
	// Waiting as long as the price is never worse than twice the best, whatever the gaps.
	best := min(price, longestKeepAlive)
	least := cost(best)
	for bin := range gapBins {
		if wait := gapEdge(bin); wait >= lead && wait <= longestKeepAlive && cost(wait) < least {
			best, least = wait, cost(wait)
		}
	}
	return best
}

// rest lowers the policy's word to no replica when nothing speaks for one.
func (t *target) rest(seen window, d *policy.Decision) {
	s := &t.Sleep
	wasAsleep := s.Asleep || !t.Wanted.Known && seen.Ready.Known && seen.Ready.Value+seen.Starting.Value == 0
	s.Asleep = false
	if t.Spec.Replicas.Min > 0 || d.Undecided {
		return
	}
	idle := seen.Time.Sub(s.Active)
	// At least one request is likely while a replica would start.
	coming := max(d.Outlook.Median, seen.Expected.Value)*t.lead().Seconds() >= 1
	switch {
	case !seen.showsWork(t.Spec) && wasAsleep:
		d.Replicas = max(d.Replicas, t.Spec.Replicas.Fallback)
		d.Reason = "the signal that would show new work has failed, so this is the fallback count"
	case !seen.showsWork(t.Spec) || seen.Load.Value > 0 || seen.Backlog.Value > 0:
	case coming && wasAsleep:
		d.Reason = "warming up ahead of the load; " + d.Reason
	case coming, !wasAsleep && d.Replicas > 1+t.Spec.Spare.Replicas+min(t.Spec.Spare.Zones, 1):
	case !wasAsleep && idle < s.keepAlive(t.lead()):
		d.Reason = fmt.Sprintf("there has been no work for %s, and a replica stays for %s in case more comes",
			idle.Round(time.Second), s.keepAlive(t.lead()).Round(time.Second))
	default:
		s.Asleep, d.Replicas = true, 0
		d.Reason = fmt.Sprintf("there has been no work for %s, and none is forecast", idle.Round(time.Second))
	}
}
