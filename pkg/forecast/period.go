package forecast

import "math"

const (
	// Periods are looked for between these lengths, in minutes. A shorter one shows
	// as one of its multiples, and a longer one usually divides the day.
	shortestPeriod = 5
	longestPeriod  = 240
	// usualPeriod stands until a better one shows, since most scheduled jobs fit in an hour.
	usualPeriod = 60
	// A new period must correlate this much better than the present one.
	periodAdvantage = 0.15
	// echoMemory is the number of minutes that the correlations average.
	echoMemory = 2 * 24 * 60
)

// A periodFinder looks for a period in the autocorrelation of minute-to-minute changes.
type periodFinder struct {
	Found    uint8 // minutes; 0 until a period beats the usual one
	Minute   visit
	Previous float64
	Minutes  int64
	Changes  [longestPeriod + 1]float32 // newest first
	Echo     [longestPeriod + 1]float32 // mean product of changes, by lag
}

func (p *periodFinder) period() int {
	if p.Found == 0 {
		return usualPeriod
	}
	return min(int(p.Found), longestPeriod)
}

// add takes a sample, and reports whether the period has changed.
func (p *periodFinder) add(local, root float64) (changed bool) {
	if slot := int64(math.Floor(local / minute)); slot != p.Minute.Slot {
		if p.Minute.Count > 0 {
			p.closeMinute(slot - p.Minute.Slot)
			changed = p.Minutes%usualPeriod == 0 && p.choose()
		}
		p.Minute = visit{Slot: slot}
	}
	p.Minute.Sum += root
	p.Minute.Count++
	return changed
}

func (p *periodFinder) closeMinute(untilNext int64) {
	mean := p.Minute.Sum / p.Minute.Count
	if p.Minutes > 0 {
		p.Changes[0] = float32(mean - p.Previous)
	}
	p.Previous = mean
	p.Minutes++
	gain, newest := 1/float32(min(p.Minutes, echoMemory)), p.Changes[0]
	for lag := range p.Echo {
		p.Echo[lag] += gain * (newest*p.Changes[lag] - p.Echo[lag])
	}
	shift := max(1, min(untilNext, longestPeriod+1))
	copy(p.Changes[shift:], p.Changes[:])
	clear(p.Changes[:shift])
}

func (p *periodFinder) choose() bool {
	// A lag counts once it has been seen to repeat a few times.
	const repeats = 4
	best := p.period()
	bar := p.Echo[best] + periodAdvantage*p.Echo[0]
	if p.Minutes < int64(repeats*best) {
		return false
	}
	for lag := shortestPeriod; lag <= int(min(longestPeriod, p.Minutes/repeats)); lag++ {
		// The margin favours a period over its multiples.
		if p.Echo[lag] > max(bar, 2*periodAdvantage*p.Echo[0]) {
			best, bar = lag, p.Echo[lag]+periodAdvantage/3*p.Echo[0]
		}
	}
	if best == p.period() {
		return false
	}
	p.Found = uint8(best)
	return true
}
