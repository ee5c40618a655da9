package history

import (
	"slices"
	"time"
)

// findStep returns the usual time between two or more samples, through missing rows and jitter.
func findStep(samples []sample) time.Duration {
	spacings := make([]time.Duration, len(samples)-1)
	for i := range spacings {
		spacings[i] = samples[i+1].time.Sub(samples[i].time)
	}
	slices.Sort(spacings)
	step := spacings[(len(spacings)-1)/2]
	// With most rows missing the median is several steps, and a shorter spacing divides nearly all the others.
	if short := spacings[len(spacings)/10]; short >= minStep && short < step*2/3 {
		if share(spacings, func(d time.Duration) bool { return (d - d.Round(short)).Abs() <= short/10 }) >= 0.9 {
			step = short
		}
	}
	near := slices.DeleteFunc(spacings, func(d time.Duration) bool { return (d - step).Abs() > step/2 })
	if len(near) > 2 && share(near, func(d time.Duration) bool { return d == step }) > 0.8 {
		return step
	}
	// Jitter cancels in a sum of spacings, so their mean is close to a round number.
	var sum time.Duration
	for _, d := range near {
		sum += d
	}
	mean := sum / time.Duration(len(near))
	for _, unit := range []time.Duration{day, time.Hour, 5 * time.Minute, time.Minute, 5 * time.Second, time.Second} {
		if round := mean.Round(unit); (round - mean).Abs() <= mean/25 {
			return round
		}
	}
	return mean.Round(time.Millisecond)
}

// findOrigin returns a time on the grid that most samples lie on or near.
func findOrigin(samples []sample, step time.Duration) time.Time {
	offsets := make([]time.Duration, len(samples))
	for i, s := range samples {
		since := s.time.Sub(samples[0].time)
		offsets[i] = since - since.Round(step)
	}
	slices.Sort(offsets)
	usual := offsets[len(offsets)/2]
	origin := samples[0].time.Add(usual)
	if share(offsets, func(d time.Duration) bool { return d == usual }) > 0.5 {
		return origin
	}
	if round := origin.Round(step); origin.Sub(round).Abs() <= step/4 {
		return round
	}
	return origin.Round(time.Second)
}

func share(durations []time.Duration, holds func(time.Duration) bool) float64 {
	count := 0
	for _, d := range durations {
		if holds(d) {
			count++
		}
	}
	return float64(count) / float64(len(durations))
}
