package sim

import (
	"math"
	"slices"
)

// A tally counts what happens in one interval.
type tally struct {
	arrived, refused, done, late float64
	latency                      float64 // summed over the requests done
	busy                         float64 // worker-seconds
}

type request struct {
	arrived float64
	left    float64 // seconds of a worker's time
}

type replica struct {
	service   *Service
	now, born float64
	requests  []request // oldest first
}

func (r *replica) admit(work float64, t *tally) {
	s := r.service
	t.arrived++
	if s.Backlog > 0 && len(r.requests) >= s.Backlog {
		t.refused++
		return
	}
	if s.ColdPenalty > 0 && s.WarmUp > 0 {
		work *= 1 + s.ColdPenalty*math.Exp((r.born-r.now)/s.WarmUp.Seconds())
	}
	r.requests = append(r.requests, request{r.now, work})
}

// advance runs the replica from one completion to the next, up to a time.
func (r *replica) advance(until float64, t *tally) {
	for len(r.requests) > 0 {
		working := min(len(r.requests), r.service.Workers)
		active := r.requests[:working]
		if r.service.Sharing {
			active = r.requests
		}
		speed, next := float64(working)/float64(len(active)), 0
		for i := range active {
			if active[i].left < active[next].left {
				next = i
			}
		}
		toFinish := active[next].left / speed
		span := min(toFinish, until-r.now)
		for i := range active {
			active[i].left -= span * speed
		}
		r.now += span
		t.busy += span * float64(working)
		if span < toFinish {
			break
		}
		latency := r.now - active[next].arrived
		t.done++
		t.latency += latency
		if latency > r.service.Latency.Seconds() {
			t.late++
		}
		r.requests = slices.Delete(r.requests, next, next+1)
	}
	r.now = until
}
