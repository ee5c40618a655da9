package forecast

import (
	"math"
	"time"
)

// Forget drops what is known about the times of day and of the week that a past
// range covers. The samples of one day cannot be told from the rest any more, so
// those times are learned anew, from their next visit on.
func (f *Forecaster) Forget(from, to time.Time) {
	_, offset := from.In(f.location).Zone()
	start, end := float64(from.Unix()+int64(offset)), min(float64(to.Unix()), f.state.At)+float64(offset)
	for i, bins := range f.state.Seasons.bins() {
		if i == cyclic || end <= start { // a short period is visited so often that it heals by itself
			continue
		}
		first, last := int64(math.Floor(start/shapes[i].width)), int64(math.Ceil(end/shapes[i].width))-1
		for slot := max(first, last-int64(len(bins))); slot <= last; slot++ {
			bins[wrap(slot, len(bins))] = bin{}
		}
		for _, pending := range []*visit{&f.state.Seasons.Profiles[i].Open, &f.state.Seasons.Profiles[i].Closed} {
			if first <= pending.Slot && pending.Slot <= last {
				*pending = visit{}
			}
		}
	}
}
