package policy

import (
	"math"
	"time"

	"github.com/headroom-project/headroom/pkg/forecast"
)

// A History is past load, in arrivals a second, that ends before the next observation.
type History struct {
	Start time.Time
	Step  time.Duration
	// Loads are Step apart. NaN is a gap.
	Loads []float64
}

// Span returns the time that the history covers, without its gaps.
func (h History) Span() time.Duration {
	var span time.Duration
	for _, load := range h.Loads {
		if !math.IsNaN(load) {
			span += h.Step
		}
	}
	return span
}

// forecaster returns one that has seen the history and nothing else. It is
// configured for the history's step, which its caller must change back.
func (h History) forecaster(cfg forecast.Config) *forecast.Forecaster {
	// A long interval is a mean, and smoother than any one minute of it.
	together := max(int(cfg.Step/h.Step), 1)
	cfg.Step = time.Duration(together) * h.Step
	f := forecast.New(cfg)
	for end := together; end <= len(h.Loads); end += together {
		var sum float64
		for _, load := range h.Loads[end-together : end] {
			sum += load
		}
		f.Observe(h.Start.Add(time.Duration(end-1)*h.Step), sum/float64(together)) // it ignores NaN
	}
	return f
}

// Watched returns the time for which the controller has seen the load itself.
func (m *MPC) Watched() time.Duration { return duration(m.state.Seen * m.cfg.Interval.Seconds()) }

// Backfill replaces what has been learned of the load's course with what a history
// teaches. What is known of the service stays. It does nothing, and returns false,
// until a load has been reported: before that the forecast is in another unit.
func (m *MPC) Backfill(h History) bool {
	if !m.state.InRequests || h.Step <= 0 {
		return false
	}
	h.Start = h.Start.Add(duration(m.state.Ahead))
	m.forecaster = h.forecaster(m.forecastConfig())
	m.configureForecaster()
	return true
}

// Watched returns the time for which the worker has seen the queue itself.
func (w *Worker) Watched() time.Duration { return duration(w.state.Steps * w.cfg.Interval.Seconds()) }

// Backfill replaces what has been learned of the arrivals with what a history teaches.
func (w *Worker) Backfill(h History) bool {
	if h.Step <= 0 {
		return false
	}
	w.forecaster = h.forecaster(forecast.Config{Step: w.cfg.Interval, Horizon: w.horizon(), Location: w.cfg.Location})
	w.Reconfigure(w.cfg)
	return true
}
