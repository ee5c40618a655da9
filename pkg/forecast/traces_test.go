package forecast_test

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/forecast"
)

var levels = [...]float64{0.1, 0.5, 0.9}

type sample struct {
	at    time.Time
	value float64
}

// TestAnHourAheadOnRealTraces compares with the best of three naive forecasts on
// each trace. They get the quantiles of their own errors in hindsight.
func TestAnHourAheadOnRealTraces(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/rate/*.csv")
	if len(paths) == 0 {
		t.Skip("no traces in ../shared/data/rate")
	}
	var logRatio, covered float64
	for _, path := range paths {
		ratio, coverage := scoreTrace(readTrace(t, path))
		t.Logf("%-26s loss %.3f of naive, 10-90%% band covers %.1f%%", filepath.Base(path), ratio, 100*coverage)
		logRatio += math.Log(ratio) / float64(len(paths))
		covered += coverage / float64(len(paths))
	}
	t.Logf("loss %.3f of naive, band covers %.1f%%", math.Exp(logRatio), 100*covered)
	if math.Exp(logRatio) > 0.60 || covered < 0.75 || covered > 0.85 {
		t.Error("want a loss of at most 0.60, and a band that covers 75 to 85%")
	}
}

// scoreTrace leaves out the first third of the trace, or the first week if that is shorter.
func scoreTrace(trace []sample) (ratio, coverage float64) {
	values := map[int64]float64{}
	for _, s := range trace {
		values[s.at.Unix()] = s.value
	}
	first, last := trace[0].at, trace[len(trace)-1].at
	from := first.Add(min(last.Sub(first)/3, 7*day))
	f := forecast.New(forecast.Config{Step: trace[1].at.Sub(first), Horizon: time.Hour})
	var loss float64
	var lastValue, daily, weekly []float64
	for _, s := range trace {
		f.Observe(s.at, s.value)
		outcome, known := values[s.at.Add(time.Hour).Unix()]
		yesterday, seen := values[s.at.Add(time.Hour-day).Unix()]
		if !known || !seen || s.at.Before(from) {
			continue
		}
		d := f.Forecast(time.Hour)
		for _, p := range levels {
			loss += pinball(p, outcome-d.Quantile(p))
		}
		if d.Quantile(0.1) <= outcome && outcome <= d.Quantile(0.9) {
			coverage++
		}
		lastWeek, seen := values[s.at.Add(time.Hour-7*day).Unix()]
		if !seen {
			lastWeek = yesterday
		}
		lastValue, daily, weekly = append(lastValue, outcome-s.value), append(daily, outcome-yesterday), append(weekly, outcome-lastWeek)
	}
	return loss / min(naiveLoss(lastValue), naiveLoss(daily), naiveLoss(weekly)), coverage / float64(len(daily))
}

func naiveLoss(errors []float64) (loss float64) {
	slices.Sort(errors)
	for _, p := range levels {
		quantile := errors[int(p*float64(len(errors)))]
		for _, e := range errors {
			loss += pinball(p, e-quantile)
		}
	}
	return loss
}

func pinball(p, miss float64) float64 { return max(p*miss, (p-1)*miss) }

func readTrace(t *testing.T, path string) (trace []sample) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		at, badTime := time.Parse(time.RFC3339, row[0])
		value, badValue := strconv.ParseFloat(row[1], 64)
		if badTime != nil || badValue != nil {
			t.Fatalf("%s: bad row %q", path, row)
		}
		trace = append(trace, sample{at, value})
	}
	return trace
}

const day = 24 * time.Hour
