package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// Options state what is known about the service. Whatever is zero or nil is
// taken from Target, or else assumed. Errors name an option by its flag.
type Options struct {
	// Target is a configured target. Its schedules, events, reserve and step limits bind Headroom alone.
	Target *stream.TargetSpec

	// Latency and Objective are the SLO.
	Latency   time.Duration
	Objective float64
	Interval  time.Duration
	Startup   *time.Duration
	Min, Max  int
	TimeZone  string

	// Work is the mean time that a request takes of one of a replica's Workers,
	// and Capacity the requests a second that fill a replica. Two give the third.
	Work     time.Duration
	Workers  int
	Capacity float64
	// LoadScale turns the history's values into requests a second. BusyReplicas
	// sets it instead, so that the mean load would fill that many replicas.
	LoadScale, BusyReplicas float64

	// Price is that of one replica for one hour.
	Price float64
	// Warmup is the start of the history, which the policies see but are not scored on.
	Warmup *time.Duration
	Seed   uint64

	// These say how the user's HPA is set.
	HPATarget    float64
	HPAMin       int
	HPAWindow    *time.Duration
	HPATolerance *float64

	// Progress, if set, is told the share done, by one goroutine at a time.
	Progress func(done float64)
}

const (
	mostReplicas = 1_000_000
	mostWorkers  = 10_000
	day          = 24 * time.Hour
)

func (o Options) check() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	require(unsetOr(o.Latency, time.Microsecond, day), "--slo-latency must be from 1µs to 24h")
	require(unsetOr(o.Objective, 0.5, 0.9999999), "--slo-objective must be a share from 0.5 to 0.9999999, such as 0.99")
	require(unsetOr(o.Interval, time.Second, time.Hour), "--interval must be from 1s to 1h")
	require(o.Startup == nil || unsetOr(*o.Startup, 0, 6*time.Hour), "--startup must be from 0s to 6h")
	require(unsetOr(o.Min, 1, mostReplicas), "--min must be from 1 to %d", mostReplicas)
	require(unsetOr(o.Max, 1, mostReplicas), "--max must be from 1 to %d", mostReplicas)
	require(unsetOr(o.Work, time.Microsecond, time.Hour), "--work must be from 1µs to 1h")
	require(unsetOr(o.Workers, 1, mostWorkers), "--workers must be from 1 to %d", mostWorkers)
	require(unsetOr(o.Capacity, 1e-3, 1e9), "--capacity must be from 0.001 to 1e9 requests a second")
	require(o.Work == 0 || o.Workers == 0 || o.Capacity == 0, "give at most two of --work, --workers and --capacity: the third follows")
	require(unsetOr(o.LoadScale, 1e-30, 1e30), "--load-scale must be from 1e-30 to 1e30")
	require(unsetOr(o.BusyReplicas, 0.01, mostReplicas), "--busy-replicas must be from 0.01 to %d", mostReplicas)
	require(o.LoadScale == 0 || o.BusyReplicas == 0, "give --load-scale or --busy-replicas, not both")
	require(unsetOr(o.Price, 0, 1e9), "--price must be from 0 to 1e9")
	require(o.Warmup == nil || *o.Warmup >= 0, "--warmup must not be negative")
	require(unsetOr(o.HPATarget, 0.01, 1), "--hpa-target must be a share from 0.01 to 1, such as 0.7")
	require(unsetOr(o.HPAMin, 1, mostReplicas), "--hpa-min must be from 1 to %d", mostReplicas)
	require(o.HPAWindow == nil || unsetOr(*o.HPAWindow, 0, time.Hour), "--hpa-window must be from 0s to 1h, as in Kubernetes")
	require(o.HPATolerance == nil || unsetOr(*o.HPATolerance, 0, 1), "--hpa-tolerance must be from 0 to 1")
	return errors.Join(problems...)
}

// unsetOr reports whether v is zero or within the bounds. NaN is neither.
func unsetOr[T cmp.Ordered](v, least, most T) bool {
	var zero T
	return v == zero || v >= least && v <= most
}
