package policy

import "math"

// surprises remembers the loads that the forecast did not see coming. The next
// surprise tends to come soon after the last, and to be about as high.
type surprises struct {
	// Load is the height of the latest one, and At its time.
	Load, At float64
	// Bar is the load that would be one now.
	Bar float64
	// Highest is the highest load, and UsualError the forecast's mean error on
	// the root of the load. Both fade over days.
	Highest, UsualError float64
	Span                float64
}

const (
	// A surprise lies surpriseErrors typical errors above the forecast, and at
	// least surpriseRatio times above it; both are on the root of the load.
	surpriseErrors = 5
	surpriseRatio  = 1.15
	// A surge overrides a lower forecast for this many intervals, until that has caught up.
	surgeIntervals = 60.0
	// At an objective of 99.9%, the lowest rung stays ready for a repeat for
	// firstEcho intervals, and each rung echoGrowth times as long as the one below.
	firstEcho  = 120
	echoGrowth = 1.2
)

var echoes = func() (intervals [rungCount]float64) {
	for i := range intervals {
		intervals[i] = firstEcho * math.Pow(echoGrowth, float64(i))
	}
	return intervals
}()

// observe judges the load by the forecasts made before it, and then takes in the new ones.
func (k *surprises) observe(s *step, ahead []point, horizon float64) {
	// An earlier surprise that was higher is forgotten over this many intervals.
	const forgetting = 480
	switch age := s.now - k.At; {
	case k.Bar > 0 && s.load > k.Bar:
		k.Load, k.At = max(s.load, k.Load*math.Exp(-age/(forgetting*s.elapsed))), s.now
	case age < horizon: // it may still be rising
		k.Load = max(k.Load, s.load)
	}

	var root float64
	for _, at := range ahead {
		root = max(root, at.centre+surpriseErrors*at.error, at.centre*surpriseRatio)
	}
	// The bar sinks over a horizon, because the forecasts that set it were for later moments.
	k.Bar = max(root*root, k.Bar+(root*root-k.Bar)*s.elapsed/(s.elapsed+horizon/2))

	k.Highest = max(s.load, k.Highest*(1-s.elapsed/(s.elapsed+budgetWindow)))
	k.Span = min(k.Span+s.elapsed, day)
	k.UsualError += (ahead[len(ahead)-1].error - k.UsualError) * s.elapsed / max(k.Span, s.elapsed)
}

// surge returns as much of the present load as a recent surprise accounts for.
func (k *surprises) surge(s *step, interval float64) float64 {
	if s.now-k.At > surgeIntervals*interval {
		return 0
	}
	return min(s.load, k.Load)
}

// age is the time since the latest surprise, in the unit of echoes. It runs faster
// under a loose objective, which can afford to be late for a repeat.
func (k *surprises) age(s *step, cfg *Config) float64 {
	const strict = 0.001
	return (s.now - k.At) / cfg.Interval.Seconds() * max(1, cfg.allowance()/strict)
}
