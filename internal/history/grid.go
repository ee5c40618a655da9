package history

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

type grid struct {
	origin time.Time
	step   time.Duration
}

// slot returns the number of the step nearest to a time.
func (g grid) slot(t time.Time) int {
	return int(math.Floor(float64(t.Sub(g.origin))/float64(g.step) + 0.5))
}

func (g grid) time(slot int) time.Time { return g.origin.Add(time.Duration(slot) * g.step) }

// onGrid sums series, each in order of time, on the grid of the longest.
func (r *reader) onGrid(parts [][]sample) (Series, error) {
	longest := slices.MaxFunc(parts, func(a, b []sample) int { return len(a) - len(b) })
	if !slices.ContainsFunc(parts, func(p []sample) bool { return slices.ContainsFunc(p, func(s sample) bool { return !isGap(s) }) }) {
		return Series{}, errors.New("every value is missing or NaN; check the query and its time range")
	}
	g, err := r.findGrid(longest)
	if err != nil {
		return Series{}, err
	}
	if last := longest[len(longest)-1]; len(parts) == 1 && isGap(last) {
		r.note("The latest time (%s) has no value, so the history ends before it.", last.place)
	}
	var ends []sample
	for i := range parts {
		if parts[i] = slices.DeleteFunc(parts[i], isGap); len(parts[i]) > 0 {
			ends = append(ends, parts[i][0], parts[i][len(parts[i])-1])
		}
	}
	slices.SortFunc(ends, func(a, b sample) int { return a.time.Compare(b.time) })
	first, last := ends[0], ends[len(ends)-1]
	g.origin = g.time(g.slot(first.time))
	if last.time.Sub(first.time) > maxSpan || g.slot(last.time) >= maxPoints {
		return Series{}, fmt.Errorf("from %s (%s) to %s (%s) at a step of %s is over the limit of %d steps or 10 years; "+
			"look for a stray time, or give a longer --step", first.time.Format(time.DateTime), first.place, last.time.Format(time.DateTime), last.place, Span(g.step), maxPoints)
	}

	sums, counts := make([]float64, g.slot(last.time)+1), make([]int, g.slot(last.time)+1)
	for _, part := range parts {
		r.add(g, part, sums, counts)
	}
	partial := 0
	for i, count := range counts {
		if count == 0 {
			sums[i] = math.NaN()
		} else if count < len(parts) {
			partial++
		}
	}
	if partial > 0 {
		r.note("At %d of %d steps some of the %d series have no value, and the sum is of the others.", partial, len(sums), len(parts))
	}
	series := Series{Start: g.origin.UTC(), Step: g.step, Values: sums}
	r.noteGaps(series)
	return series, nil
}

func (r *reader) findGrid(samples []sample) (grid, error) {
	step := r.Step
	switch {
	case step != 0 && (step < minStep || step > maxSpan):
		return grid{}, fmt.Errorf("--step must be from %s to 10 years", minStep)
	case step == 0 && len(samples) < 2:
		return grid{}, errors.New("there is only one sample, which shows no step; export a longer range, or give --step")
	case step == 0:
		step = max(findStep(samples), minStep)
	}
	return grid{findOrigin(samples, step), step}, nil
}

// add adds one series to the sums, as its mean in each slot, and counts it there.
func (r *reader) add(g grid, samples []sample, sums []float64, counts []int) {
	var moved, merged int
	for i := 0; i < len(samples); {
		slot, sum, n := g.slot(samples[i].time), 0.0, 0
		for ; i < len(samples) && g.slot(samples[i].time) == slot; i++ {
			if sum, n = sum+samples[i].value, n+1; !samples[i].time.Equal(g.time(slot)) {
				moved++
			}
		}
		sums[slot] += sum / float64(n)
		counts[slot]++
		if n > 1 {
			merged += n
		}
	}
	if merged > 0 {
		r.note("Samples that share a step of %s are averaged: %d of %d.", Span(g.step), merged, len(samples))
	} else if moved > 0 {
		r.note("Times are moved to the nearest step of %s: %d of %d.", Span(g.step), moved, len(samples))
	}
}

func (r *reader) noteGaps(s Series) {
	var gaps, run, longest, longestEnd int
	for i, value := range s.Values {
		if !math.IsNaN(value) {
			run = 0
			continue
		}
		if gaps, run = gaps+1, run+1; run > longest {
			longest, longestEnd = run, i
		}
	}
	if gaps > 0 {
		r.note("Steps with no value are gaps, not zeros: %d of %d, the longest run %s from %s.",
			gaps, len(s.Values), Span(time.Duration(longest)*s.Step), s.Time(longestEnd-longest+1).Format(time.RFC3339))
	}
}

// Span writes a duration as flags take it: 21d, 1h30m, 15s.
func Span(d time.Duration) string {
	days := ""
	if d >= day {
		if days, d = fmt.Sprintf("%dd", d/day), d%day; d == 0 {
			return days
		}
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return days + text
}
