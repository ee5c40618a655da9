package policy

import "math"

// A style is a way to spend caution. Which one suits a service is found by running both.
type style uint8

const (
	// byForecast widens the margin around the forecast. It suits load whose past shows how wrong a forecast may be.
	byForecast style = iota
	// byPeaks keeps a multiple of the recent load, and gives it up slowly. It suits load that comes in bursts.
	byPeaks
	styleCount
)

// A stance is what one rung does in one style.
type stance struct {
	// margin is in typical errors of the forecast.
	margin float64
	// shock is a share of the load, for what no forecast of it can see, such as a release that makes requests dearer.
	shock float64
	// floor is a share of the highest load, and multiple a factor on the present one.
	floor, multiple float64
	// patience is the factor on the time for which a surplus is kept.
	patience float64
	// stride is the least share of the count that one scale-in removes.
	stride float64
}

// firstMargin is that of the lowest rung.
const firstMargin = 0.5

var stances = func() (all [styleCount][rungCount]stance) {
	// Errors are heavy-tailed, so margins grow faster than the rungs: to about twenty at the top.
	margin := func(rung float64) float64 { return firstMargin + 1.5*(math.Pow(1.2, rung)-1) }
	const firstShock, firstFloor = 3, 9
	for i := range rungCount {
		rung := float64(i)
		shock := 0.015 * max(rung-firstShock, 0)
		all[byForecast][i] = stance{
			margin: margin(rung), shock: shock, patience: 1,
			floor: max(rung-firstFloor, 0) / (rungCount - 1 - firstFloor),
		}
		// The top rung keeps about nine times the load, and waits thirty times as long.
		all[byPeaks][i] = stance{
			margin: margin(min(rung, 1.2+0.4*rung)), shock: shock, patience: 2 * math.Pow(1.2, rung),
			multiple: 1 + 0.05*(math.Pow(1.4, rung)-1), stride: 0.15,
		}
	}
	return all
}()
