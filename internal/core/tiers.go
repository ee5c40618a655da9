package core

import (
	"fmt"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
	"github.com/headroom-project/headroom/pkg/stream"
)

// ratioMemory is how many intervals the ratio of two tiers' loads averages.
const ratioMemory = 240

// An upstream is what a target knows of the tier that it follows.
type upstream struct {
	Latest stream.Message
	// Own and Theirs are fading sums of the two loads.
	Own, Theirs float64
}

func (u *upstream) hear(m stream.Message) {
	if m.Time.After(u.Latest.Time) && possible(stream.Load, m.Load) && possible(stream.Load, m.Ahead) {
		u.Latest = m
		u.Latest.Time = m.Time.UTC()
	}
}

// inform adds what the other tier foretells to an interval's readings.
func (u *upstream) inform(w *window, spec stream.TargetSpec) {
	follows := spec.Follows
	if follows.Target == "" {
		return
	}
	if u.Latest.From != stream.TargetOwner(follows.Target) || w.Time.Sub(u.Latest.Time) > silentGaps*max(follows.Interval, spec.Interval) {
		if !u.Latest.Time.IsZero() {
			w.Warnings = append(w.Warnings, stream.Warning{Code: "upstream-silent",
				Message: fmt.Sprintf("%q has sent no forecast lately, so this target goes by its own signals", follows.Target)})
		}
		return
	}
	theirs := float64(u.Latest.Load)
	w.Borrowed = !w.Load.Known && u.Theirs == 0
	ratio := follows.Ratio
	switch {
	case ratio > 0:
	case u.Theirs > 0:
		ratio = u.Own / u.Theirs
	default:
		ratio = 1 // with no load of its own, any unit will do: capacity is learned in it
	}
	if w.Borrowed {
		w.Load, w.Fresh = policy.Known(ratio*theirs), true
	}
	w.Expected = policy.Known(ratio * float64(u.Latest.Ahead))
}

// learn follows the ratio of the two loads, once the policy has found the interval's readings credible.
func (u *upstream) learn(w window, judged policy.Decision) {
	if w.Expected.Known && w.Load.Known && !w.Borrowed && !w.Partial && !w.Excluded && judged.Rejected == 0 {
		const keep = 1 - 1.0/ratioMemory
		u.Own, u.Theirs = keep*u.Own+w.Load.Value, keep*u.Theirs+float64(u.Latest.Load)
	}
}

// tellFollowers passes the forecast on, as far ahead as each follower needs it.
func (t *target) tellFollowers(seen window, now time.Time, out *Output) {
	if !seen.Load.Known || seen.Partial || t.Last.Rejected > 0 {
		return
	}
	for _, f := range t.Spec.Followers {
		ahead := max(seen.Load.Value, seen.Expected.Value)
		if p, ok := t.policy.(forecasting); ok {
			ahead = max(p.Outlook(f.Ahead).Median, seen.Expected.Value)
		}
		for _, e := range t.Spec.Events {
			start, _, open := t.opening(e.Window, now, f.Ahead)
			if open && now.Before(start) {
				ahead = max(ahead, e.Factor*seen.Load.Value)
			}
		}
		out.Messages = append(out.Messages, stream.Event{Owner: stream.TargetOwner(f.Target),
			Message: &stream.Message{From: t.Owner, Time: now, Load: stream.Value(seen.Load.Value), Ahead: stream.Value(ahead)}})
	}
}
