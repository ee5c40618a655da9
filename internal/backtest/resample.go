package backtest

import (
	"math"
	"time"

	"github.com/headroom-project/headroom/internal/history"
)

// resample returns the history's value in each of n intervals, and whether it
// is known or only bridges a gap. A point stands for the step that it begins.
// Finer points are averaged; coarser ones are joined, middle to middle, by lines.
func resample(series history.Series, interval time.Duration, n int) (values []float64, known []bool) {
	if series.Step <= interval {
		values = make([]float64, n)
		for i := range values {
			from, to := time.Duration(i)*interval/series.Step, time.Duration(i+1)*interval/series.Step
			values[i] = meanOfKnown(series.Values[from:to])
		}
		return bridge(values)
	}
	points, present := bridge(series.Values)
	values, known = make([]float64, n), make([]bool, n)
	for i := range values {
		middle := (float64(i) + 0.5) * float64(interval) / float64(series.Step)
		whole, part := math.Modf(max(middle-0.5, 0))
		left, right := points[int(whole)], points[min(int(whole)+1, len(points)-1)]
		values[i], known[i] = left+part*(right-left), present[int(middle)]
	}
	return values, known
}

// meanOfKnown returns NaN if no value is known.
func meanOfKnown(values []float64) float64 {
	var mean, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			n++
			mean += (v - mean) / n
		}
	}
	if n == 0 {
		return math.NaN()
	}
	return mean
}

// bridge returns a copy with each gap filled by a line, or at either end by the nearest value.
func bridge(values []float64) (filled []float64, known []bool) {
	filled, known = make([]float64, len(values)), make([]bool, len(values))
	last := -1
	for i, v := range values {
		if math.IsNaN(v) {
			filled[i] = filled[max(last, 0)]
			continue
		}
		from := v
		if last >= 0 {
			from = filled[last]
		}
		for j := last + 1; j < i; j++ {
			filled[j] = from + (v-from)*(float64(j-last)/float64(i-last))
		}
		filled[i], known[i], last = v, true, i
	}
	return filled, known
}
