package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// Work draws the seconds of a worker's time that one request takes.
type Work func(*rand.Rand) float64

// Constant work is the same for every request.
func Constant(work time.Duration) Work {
	return func(*rand.Rand) float64 { return work.Seconds() }
}

// Exponential work is what textbook queues assume.
func Exponential(mean time.Duration) Work {
	return func(rng *rand.Rand) float64 { return mean.Seconds() * rng.ExpFloat64() }
}

// LogNormal work has a long tail; sigma is the standard deviation of its logarithm.
func LogNormal(mean time.Duration, sigma float64) Work {
	return func(rng *rand.Rand) float64 { return mean.Seconds() * math.Exp(sigma*rng.NormFloat64()-sigma*sigma/2) }
}

// Bimodal work is slow for the share slowShare of requests, as with cache misses.
func Bimodal(fast, slow time.Duration, slowShare float64) Work {
	return func(rng *rand.Rand) float64 {
		if rng.Float64() < slowShare {
			return slow.Seconds()
		}
		return fast.Seconds()
	}
}
