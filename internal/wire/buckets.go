package wire

import (
	"errors"
	"fmt"
	"math"
)

// The scales that an exponential histogram can have. Prometheus calls them schemas.
const coarsestScale, finestScale = -10, 20

// Buckets is the distribution of a histogram that comes in one piece: a native, exponential or OTLP one.
type Buckets struct {
	// Total counts all events, also those in no bucket of Counts: the zero and negative ones.
	Total float64
	// Counts may leave out any bucket that is empty.
	Counts []Bucket

	// Bucket i ends at Bounds[i], and the one after the last never ends; but
	// if Exponential, it ends at 2^(i / 2^Scale), and none lies below Zero.
	Bounds      []float64
	Exponential bool
	Scale       int
	Zero        float64
}

// A Bucket counts the events between the end of the one before it and its own.
type Bucket struct {
	Index int
	Count float64
}

// Check returns an error for buckets that contradict themselves.
func (b *Buckets) Check() error {
	if b.Exponential && (b.Scale < coarsestScale || b.Scale > finestScale) {
		return fmt.Errorf("the histogram's scale %d is not from %d to %d", b.Scale, coarsestScale, finestScale)
	}
	for i, bound := range b.Bounds {
		if math.IsNaN(bound) || i > 0 && bound <= b.Bounds[i-1] {
			return errors.New("the histogram's bounds do not rise")
		}
	}
	for _, c := range b.Counts {
		if !(c.Count >= 0) {
			return fmt.Errorf("a bucket of the histogram counts %g events", c.Count)
		}
		if !b.Exponential && (c.Index < 0 || c.Index > len(b.Bounds)) {
			return errors.New("the histogram has more buckets than its bounds allow")
		}
	}
	return nil
}

// Around yields the nearest bound on each side of x, with the count of all events up to it. The
// bounds depend on the layout alone, not on which buckets are empty, so two points can be subtracted.
func (b *Buckets) Around(x float64, yield func(bound, count float64)) {
	below := -1 // the last bucket that ends at or before x
	if b.Exponential {
		if x = max(x, b.Zero); !(x > 0) || math.IsInf(x, 0) {
			return
		}
		below = int(math.Floor(math.Ldexp(math.Log2(x), b.Scale)))
	}
	for !b.Exponential && below+1 < len(b.Bounds) && b.Bounds[below+1] <= x {
		below++
	}
	for _, i := range [...]int{below, below + 1} {
		switch {
		case b.Exponential:
			yield(max(math.Exp2(math.Ldexp(float64(i), -b.Scale)), b.Zero), b.upTo(i))
		case i >= 0 && i < len(b.Bounds):
			yield(b.Bounds[i], b.upTo(i))
		}
	}
}

func (b *Buckets) upTo(index int) float64 {
	count := b.Total
	for _, c := range b.Counts {
		if c.Index > index {
			count -= c.Count
		}
	}
	return max(count, 0)
}
