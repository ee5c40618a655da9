package history

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// maxValue is the largest value that the forecaster takes.
const maxValue = 1e30

func isGap(s sample) bool { return math.IsNaN(s.value) }

// blankImpossible makes gaps of values that no load can have, such as the -1 that some exporters write for "unknown".
func (r *reader) blankImpossible(samples []sample) error {
	var first sample
	count := 0
	for i, s := range samples {
		if s.value < 0 || s.value > maxValue {
			if count++; count == 1 {
				first = s
			}
			samples[i].value = math.NaN()
		}
	}
	if count > len(samples)/2 {
		return fmt.Errorf("%s: %s cannot be a load, and nor can most of the values; they must lie from 0 to %g", first.place, number(first.value), maxValue)
	}
	if count > 0 {
		r.note("Values that are negative or absurdly large are read as gaps: %d of them, the first %s at %s.", count, number(first.value), first.place)
	}
	return nil
}

// inOrder sorts samples by time, and keeps one for each. A few times with two
// values are corrections or a change of the clocks; many mean series mixed together.
func (r *reader) inOrder(samples []sample) ([]sample, error) {
	slices.SortStableFunc(samples, func(a, b sample) int { return a.time.Compare(b.time) })
	total, conflicts, example := len(samples), 0, ""
	kept := samples[:0]
	for _, s := range samples {
		if len(kept) == 0 || !s.time.Equal(kept[len(kept)-1].time) {
			kept = append(kept, s)
			continue
		}
		last := &kept[len(kept)-1]
		if isGap(s) || s.value == last.value {
			continue
		}
		if !isGap(*last) {
			if conflicts++; conflicts == 1 {
				example = fmt.Sprintf("%s and %s give different values for %s", last.place, s.place, s.time.Format(time.DateTime))
			}
		}
		*last = s
	}
	if conflicts > max(1, total/20) {
		return nil, fmt.Errorf("%s, and %d more rows do the like; if the clocks went back, name the zone with --time-zone; "+
			"if not, the times have lost digits or several series are mixed, so export each in a column of its own", example, conflicts-1)
	}
	if conflicts > 0 {
		r.note("Where %s (%d in all), the later row is kept; if the clocks went back, name the zone with --time-zone.", example, conflicts)
	}
	return kept, nil
}
