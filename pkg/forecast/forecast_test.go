package forecast_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/forecast"
)

var monday = time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)

// A feed gives a Forecaster a series with 2% of noise.
type feed struct {
	*forecast.Forecaster
	t    testing.TB
	step time.Duration
	now  time.Time
	rng  *rand.Rand
}

func newFeed(t testing.TB, cfg forecast.Config) *feed {
	return &feed{forecast.New(cfg), t, cfg.Step, monday, rand.New(rand.NewPCG(1, 2))}
}

func (f *feed) run(d time.Duration, series func(time.Time) float64) {
	for range d / f.step {
		f.now = f.now.Add(f.step)
		f.Observe(f.now, series(f.now)*(1+0.02*f.rng.NormFloat64()))
	}
}

func (f *feed) expect(horizon time.Duration, want, tolerance float64) {
	f.t.Helper()
	d := f.Forecast(horizon)
	if got := d.Quantile(0.5); !(math.Abs(got-want) <= tolerance*want) {
		f.t.Errorf("%v after %v: got a median of %.1f, want %.1f", horizon, f.now, got, want)
	}
}

func flat(value float64) func(time.Time) float64 { return func(time.Time) float64 { return value } }

func wave(at time.Time) float64 { return 100 + 60*math.Sin(at.Sub(monday).Hours()*2*math.Pi/24) }

func TestUsefulFromTheFirstMinutes(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: 15 * time.Second})
	f.run(2*time.Minute, flat(100))
	f.expect(time.Minute, 100, 0.06)
	if d := f.Forecast(time.Minute); d.Quantile(0.1) > 98 || d.Quantile(0.9) < 102 || d.Quantile(0.9) > 140 {
		t.Errorf("got a band of %.0f to %.0f around 100", d.Quantile(0.1), d.Quantile(0.9))
	}
}

func TestYoungForecastStaysNearWhatWasSeen(t *testing.T) {
	for _, start := range []float64{0, 1e-3, 1.7} {
		for quiet := time.Second; quiet < 10*time.Minute; quiet *= 2 {
			f := newFeed(t, forecast.Config{Step: time.Second, Horizon: 4 * time.Second})
			for range quiet / f.step {
				f.now = f.now.Add(f.step)
				f.Observe(f.now, start)
			}
			for range 120 {
				f.run(f.step, flat(34))
				for _, horizon := range []time.Duration{time.Second, 4 * time.Second, 30 * time.Second, time.Hour} {
					if d := f.Forecast(horizon); !(d.Quantile(0.999) < 75) {
						t.Fatalf("after %v at %g, then 34: got %.0f, and up to %.0f, in %v", quiet, start, d.Quantile(0.5), d.Quantile(0.999), horizon)
					}
				}
			}
			f.expect(4*time.Second, 34, 0.1)
		}
	}
}

func TestDailyShapeAtAnyStep(t *testing.T) {
	for _, step := range []time.Duration{5 * time.Second, time.Minute, 10 * time.Minute, time.Hour} {
		f := newFeed(t, forecast.Config{Step: step})
		f.run(10*day, wave)
		for _, horizon := range []time.Duration{step, time.Hour, 6 * time.Hour, 18 * time.Hour, day} {
			f.expect(horizon, wave(f.now.Add(horizon)), 0.15)
		}
	}
}

func TestWeekends(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: 5 * time.Minute})
	f.run(39*day+20*time.Hour, func(at time.Time) float64 {
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			return 40
		}
		return 100
	})
	f.expect(16*time.Hour, 40, 0.3) // from Friday evening to Saturday noon
}

func TestDaysFollowTheLocalClock(t *testing.T) {
	prague, err := time.LoadLocation("Europe/Prague")
	if err != nil {
		t.Skip("no time-zone files")
	}
	f := newFeed(t, forecast.Config{Step: time.Minute, Horizon: time.Hour, Location: prague})
	// The clocks go forward in the night before the last morning, which ends at 08:30.
	f.run(27*day+6*time.Hour+30*time.Minute, func(at time.Time) float64 {
		if hour := at.In(prague).Hour(); hour >= 9 && hour < 17 {
			return 300
		}
		return 100
	})
	f.expect(time.Hour, 300, 0.15)
}

func TestFindsAPeriod(t *testing.T) {
	const period = 47 * time.Minute
	f := newFeed(t, forecast.Config{Step: time.Minute, Horizon: 5 * time.Minute})
	f.run(60*period-4*time.Minute, func(at time.Time) float64 {
		if at.Sub(monday)%period < 3*time.Minute {
			return 300
		}
		return 100
	})
	f.expect(2*time.Minute, 100, 0.15)
	f.expect(5*time.Minute, 300, 0.15)
}

func TestOneMinuteSpikeEachDay(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: time.Minute, Horizon: 3 * time.Minute})
	f.run(5*day-3*time.Minute, func(at time.Time) float64 {
		if at.Sub(monday)%day == 0 {
			return 400
		}
		return 100
	})
	f.expect(3*time.Minute, 400, 0.3)
}

func TestLevelShift(t *testing.T) {
	for _, level := range []float64{30, 300} {
		f := newFeed(t, forecast.Config{Step: 15 * time.Second})
		f.run(3*day, flat(100))
		f.run(90*time.Second, flat(level))
		f.expect(time.Minute, level, 0.1)
		f.run(210*time.Second, flat(level))
		f.expect(time.Minute, level, 0.1)
		f.expect(time.Hour, level, 0.1)
	}
}

func TestIncidentDoesNotPoisonTheFuture(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: time.Minute, Horizon: time.Hour})
	f.run(15*day, wave)
	f.run(2*time.Hour, flat(1000))
	f.run(day-2*time.Hour, wave)
	f.expect(time.Hour, wave(f.now.Add(time.Hour)), 0.1)
	f.run(6*day, wave)
	f.expect(time.Hour, wave(f.now.Add(time.Hour)), 0.1)
}

func TestTrackFollowsWithoutLearning(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: time.Minute})
	f.run(3*day, flat(100))
	for range 5 {
		for range 120 {
			f.now = f.now.Add(f.step)
			f.Track(f.now, 500)
		}
		f.expect(time.Minute, 500, 0.1)
		f.run(day-2*time.Hour, flat(100))
	}
	f.expect(time.Hour, 100, 0.1)
}

func TestGapsAndBadSamples(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: time.Minute})
	f.run(7*day, wave)
	before := f.Forecast(time.Hour)
	f.Observe(f.now.Add(-time.Hour), 5000)
	for _, bad := range []float64{math.NaN(), math.Inf(1), -1} {
		f.Observe(f.now.Add(time.Minute), bad)
	}
	if f.Forecast(time.Hour) != before {
		t.Error("a late or impossible sample changed the forecast")
	}
	f.now = f.now.Add(3*day + 5*time.Hour)
	f.run(10*time.Minute, wave)
	f.expect(time.Hour, wave(f.now.Add(time.Hour)), 0.1)
}

func TestQuantilesStayOrderedOnWildSeries(t *testing.T) {
	f := newFeed(t, forecast.Config{Step: time.Minute})
	for range 600 {
		value := []float64{0, 0, 1e-9, 1, 1e6, 1e12}[f.rng.IntN(6)]
		f.run(time.Duration(1+f.rng.IntN(60))*time.Minute, flat(value))
		d := f.Forecast(time.Duration(f.rng.IntN(1440)) * time.Minute)
		if low, high := d.Quantile(0.1), d.Quantile(0.9); !(0 <= low && low <= high) || math.IsInf(high, 0) {
			t.Fatalf("got a band of %g to %g at %v", low, high, f.now)
		}
	}
}

func TestRestoredForecasterIsTheSame(t *testing.T) {
	cfg := forecast.Config{Step: time.Minute}
	f, restored := newFeed(t, cfg), newFeed(t, cfg)
	f.run(3*day, wave)
	data, err := f.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if err := restored.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	restored.now, f.rng = f.now, rand.New(rand.NewPCG(1, 2))
	f.run(day, wave)
	restored.run(day, wave)
	if f.Forecast(time.Hour) != restored.Forecast(time.Hour) {
		t.Error("the forecasts differ")
	}
}

func BenchmarkObserve(b *testing.B) {
	f := newFeed(b, forecast.Config{Step: 15 * time.Second})
	for b.Loop() {
		f.run(f.step, wave)
	}
}
