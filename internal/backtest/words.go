package backtest

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// number gives three significant digits, and all of a large number's whole part.
func number(v float64) string {
	if size := math.Abs(v); size >= 100 && size < 1e12 {
		return humanize.Comma(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func percent(share float64) string {
	if share > 0 && share < 1e-6 {
		return "<0.0001%"
	}
	return number(100*share) + "%"
}

func money(v float64) string {
	if v < 100 {
		return "$" + strconv.FormatFloat(v, 'f', 2, 64)
	}
	return "$" + number(v)
}

// spell writes a duration in its one largest fitting unit.
func spell(d time.Duration) string {
	switch {
	case d >= 2*day:
		return number(float64(d)/float64(day)) + " days"
	case d >= time.Hour:
		return number(d.Hours()) + " h"
	case d >= 2*time.Minute || d == time.Minute:
		return number(d.Minutes()) + " min"
	case d >= time.Second || d == 0:
		return number(d.Seconds()) + " s"
	}
	return number(1000*d.Seconds()) + " ms"
}
