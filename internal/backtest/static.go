package backtest

import (
	"context"

	"github.com/headroom-project/headroom/pkg/policy"
)

// fixed is the scaler that never scales.
type fixed int

func (n fixed) Step(policy.Observation) policy.Decision { return policy.Decision{Replicas: int(n)} }

// smallestStatic returns the smallest fixed size that holds the SLO, or the maximum if none does.
func (w *world) smallestStatic(ctx context.Context) (int, error) {
	limit := unlimited
	limit.late = w.budget()
	low, high := max(w.spec.Replicas.Min, 1), w.spec.Replicas.Max
	for low < high {
		size := min((low+high)/2, 4*low) // the maximum is mostly far too high to halve from
		t, err := w.run(ctx, fixed(size), limit, nil)
		if err != nil {
			return 0, err
		}
		if t.late > limit.late {
			low = size + 1
		} else {
			high = size
		}
	}
	return high, nil
}
