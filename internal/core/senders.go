package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// Samples with one series hash can come from several places. The servers of an
// HA pair tell of the same events, so one is followed. Replicas that export
// OTLP with equal attributes tell of different ones, so each gets a series.

// A standby is the server of an HA pair that is not followed.
type standby struct {
	Sender uint32
	// Time is that of the latest value that was passed over, and Ended says that it has no more.
	Time  int64
	Ended bool
}

func (s *series) newest() stream.Sample {
	if len(s.Pending) > 0 {
		return s.Pending[len(s.Pending)-1]
	}
	return s.Last
}

// follows says whether a sample is from the server to listen to. Mixing the two
// would not do: scrapes a moment apart can swap, and that looks like a reset.
func (s *series) follows(sample stream.Sample, interval time.Duration) bool {
	newest, gap := s.newest(), cmp.Or(s.Gap, interval.Milliseconds())
	switch {
	case sample.Sender == s.Sender && sample.Ended && !s.Standby.Ended && sample.Time-s.Standby.Time < 2*gap:
		// Perhaps only its own scrape failed. If the series has ended, the other will say so too.
		s.Sender, s.Standby.Ended = s.Standby.Sender, true
		return false
	case sample.Sender == s.Sender:
		return true
	case sample.Ended:
		s.Standby.Ended = true
		return false
	case sample.Time-newest.Time >= gap, newest.Ended && sample.Time > newest.Time:
		s.Sender, s.Standby = sample.Sender, standby{}
		return true
	default:
		s.Standby = standby{Sender: sample.Sender, Time: max(s.Standby.Time, sample.Time)}
		// The rest of a histogram that it began while it was followed.
		return slices.ContainsFunc(s.Pending, func(p stream.Sample) bool { return p.Sender == sample.Sender && p.Time == sample.Time })
	}
}

// seriesOf returns the series that a sample belongs to, or else nil and the place for a new one.
func (set *signalSeries) seriesOf(sample stream.Sample) (found *series, at int) {
	at, _ = slices.BinarySearchFunc(set.Series, sample.Series, func(s *series, id uint64) int { return cmp.Compare(s.ID, id) })
	for ; at < len(set.Series) && set.Series[at].ID == sample.Series; at++ {
		switch s := set.Series[at]; {
		case sample.Start == 0 || s.holds(sample, sameCount):
			return s, at
		case s.holds(sample, overlap): // one process cannot have made two counts at once
		case found == nil || s.holds(sample, adjoin):
			found = s
		}
	}
	return found, at
}

func (s *series) holds(sample stream.Sample, related func(a, b stream.Sample) bool) bool {
	return related(s.Last, sample) || slices.ContainsFunc(s.Pending, func(p stream.Sample) bool { return related(p, sample) })
}

func sameCount(a, b stream.Sample) bool { return a.Start == b.Start && (!b.Delta || a.Time == b.Time) }

func adjoin(a, b stream.Sample) bool { return a.Time == b.Start }

// overlap allows a tenth of the shorter span for a sender that works its start times out roughly.
func overlap(a, b stream.Sample) bool {
	return a.Start != 0 && min(a.Time, b.Time)-max(a.Start, b.Start) > min(a.Time-a.Start, b.Time-b.Start)/10
}
