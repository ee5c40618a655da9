package core

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	// A history must be this much longer than what a target knows, so that a repeat of one changes nothing.
	worthwhileGain = 1.1
	// A history is another service's, or in another unit, when the present load is this many times out of its range.
	misfit = 4
	// newsFor is how long decisions say that a history was loaded, and how long one that does not fit is kept.
	newsFor = time.Hour
)

// A backfilling decider can learn the load's course from a history.
type backfilling interface {
	Watched() time.Duration
	Backfill(policy.History) bool
}

// A past is what a target has been told of the time before it was watched.
type past struct {
	// Waiting is a history that no live load has confirmed yet, and Doubted is since when loads have spoken against it.
	Waiting *stream.Backfill
	Doubted time.Time
	// Loaded is the span of the history that the policy has, since LoadedAt.
	Loaded   time.Duration
	LoadedAt time.Time
	// Disowned says that an operator has had the past forgotten, and Excluded holds the parts of it that one has.
	Disowned bool
	Excluded []stream.Override
}

func (p *past) hear(b stream.Backfill) {
	if !p.Disowned && b.Step >= time.Second && b.Step <= time.Hour {
		b.Start = b.Start.UTC()
		p.Waiting = &b
	}
}

// heed keeps a history from teaching again what an operator has had forgotten.
func (p *past) heed(o stream.Override) {
	switch o.Kind {
	case stream.Reset:
		*p = past{Disowned: true}
	case stream.Exclude:
		p.Excluded = append(p.Excluded[max(0, len(p.Excluded)+1-maxOverrides):], o)
	}
}

func (p *past) reconfigure(old, now stream.TargetSpec) {
	if !SamePast(old, now) {
		*p = past{Disowned: p.Disowned, Excluded: p.Excluded}
	}
}

// SamePast says whether a history that was loaded under one spec still serves under the other.
func SamePast(a, b stream.TargetSpec) bool {
	loadA, _ := a.Signal(stream.Load)
	loadB, _ := b.Signal(stream.Load)
	return sameDecider(a, b) && reflect.DeepEqual(loadA, loadB)
}

// learnPast gives the policy a waiting history, before its step on an interval that has a whole load.
func (t *target) learnPast(seen window) {
	p := &t.Past
	if p.Waiting == nil || !seen.Load.Known || seen.Partial {
		return
	}
	h := t.usable(*p.Waiting, seen.Time)
	learner, learns := t.policy.(backfilling)
	switch {
	case !learns || h.Span().Seconds() <= worthwhileGain*(p.Loaded+learner.Watched()).Seconds():
		p.Waiting, p.Doubted = nil, time.Time{}
	case fits(h, seen.Load.Value):
		if learner.Backfill(h) {
			p.Waiting, p.Doubted, p.Loaded, p.LoadedAt = nil, time.Time{}, h.Span(), seen.Time
		}
	case p.Doubted.IsZero():
		p.Doubted = seen.Time
	case seen.Time.Sub(p.Doubted) > newsFor:
		p.Waiting, p.Doubted = nil, time.Time{}
	}
}

// usable returns the part of a history that is before end, with gaps where nothing is to be learned.
func (t *target) usable(b stream.Backfill, end time.Time) policy.History {
	h := policy.History{Start: b.Start, Step: b.Step, Loads: b.Loads()}
	for i := range h.Loads {
		at := h.Start.Add(time.Duration(i) * h.Step)
		if !at.Before(end) {
			h.Loads = h.Loads[:i]
			break
		}
		if t.duringEvent(at) || slices.ContainsFunc(t.Past.Excluded, func(o stream.Override) bool { return !at.Before(o.From) && !at.After(o.Until) }) {
			h.Loads[i] = math.NaN()
		}
	}
	return h
}

// fits says whether a load could follow on a history: it is not far above all of it, nor far below all of its last day.
func fits(h policy.History, load float64) bool {
	const chance = 1 // arrivals a second, by which a thin load strays anyway
	known := slices.DeleteFunc(slices.Clone(h.Loads), math.IsNaN)
	lastDay := known[max(0, len(known)-int(24*time.Hour/h.Step)):]
	return load <= misfit*slices.Max(known)+chance && load >= slices.Min(lastDay)/misfit-chance
}

// news returns what a decision has to add about the history.
func (p *past) news(now time.Time) string {
	switch {
	case !p.Doubted.IsZero():
		return "; the history from Prometheus is not used, since the present load is far out of its range"
	case p.Loaded == 0 || now.Sub(p.LoadedAt) > newsFor:
		return ""
	case p.Loaded < 2*time.Hour:
		return fmt.Sprintf("; %.0f min of history were loaded from Prometheus", p.Loaded.Minutes())
	case p.Loaded < 48*time.Hour:
		return fmt.Sprintf("; %.0f hours of history were loaded from Prometheus", p.Loaded.Hours())
	}
	return fmt.Sprintf("; %.0f days of history were loaded from Prometheus", p.Loaded.Hours()/24)
}
