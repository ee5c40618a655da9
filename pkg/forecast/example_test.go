package forecast_test

import (
	"fmt"
	"math"
	"time"

	"github.com/headroom-project/headroom/pkg/forecast"
)

func Example() {
	f := forecast.New(forecast.Config{Step: time.Minute, Horizon: time.Hour})

	// Ten days of 100 requests a second, and 300 from 09:00 to 17:00.
	start := time.Date(2025, 3, 3, 8, 30, 0, 0, time.UTC)
	for at := start; !at.After(start.AddDate(0, 0, 10)); at = at.Add(time.Minute) {
		load := 100.0
		if at.Hour() >= 9 && at.Hour() < 17 {
			load = 300
		}
		f.Observe(at, load)
	}

	next := f.Forecast(time.Hour)
	fmt.Printf("at 09:30, about %.0f a second\n", 50*math.Round(next.Quantile(0.5)/50))
	// Output: at 09:30, about 300 a second
}
