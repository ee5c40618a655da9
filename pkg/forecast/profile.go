package forecast

import "math"

// A bin is what the series does at one phase of a period.
type bin struct {
	Mean float32
	// Miss is the usual distance of a visit from Mean.
	Miss   float32
	Visits uint8
}

// A visit gathers the samples that fall in one bin during one period.
type visit struct {
	Slot       int64 // bin widths since 1970, in local time
	Sum, Count float64
}

// A shape is the fixed part of a profile.
type shape struct {
	width float64 // of a bin, in seconds
	// gain is the weight of the newest period once several have been seen.
	gain float64
	// smooth interpolates between bins. Narrow bins are not smoothed, to keep spikes sharp.
	smooth bool
	// wary clips the first visit of a bin too. It suits a profile that only corrects another.
	wary bool
}

// A profile learns a repeating pattern in bins that its owner holds.
type profile struct {
	// Open is the present visit and Closed the one before it. Closed is learned one
	// bin late, so that reading the profile at the present never sees the present.
	Open, Closed visit
	// Miss is the usual distance of a visit from its bin, over all bins.
	Miss   float64
	Misses float64
	// Past averages what the profile expected of the samples that have come.
	Past      averages
	PastKnown bool
}

const (
	// outlierMisses clips a visit to this multiple of the usual miss, so that an
	// incident leaves little trace. A lasting change widens the clip within a few periods.
	outlierMisses = 4
	// A bin's own miss takes in this much more, so that the second visit of a new spike counts.
	widening = 3
	// A spike stands this many usual misses clear of 0.
	spikeMisses = 2
	// missMemory is the number of visits that the usual miss averages.
	missMemory = 500
)

// An expectation is a profile's value at some moment.
type expectation struct {
	mean, miss float64
	// spike is the part of a narrow bin's value that stands clear of the noise, and is not
	// in mean. A linear model would shrink it along with the noise of all other bins.
	spike float64
	known bool
}

func wrap(slot int64, length int) int {
	i := int(slot % int64(length))
	if i < 0 {
		i += length
	}
	return i
}

func (p *profile) at(s *shape, bins []bin, local float64) expectation {
	position := local / s.width
	slot := math.Floor(position)
	here := bins[wrap(int64(slot), len(bins))]
	e := expectation{mean: float64(here.Mean), miss: float64(here.Miss), known: here.Visits > 0}
	if !s.smooth {
		if noise := spikeMisses*p.Miss + e.miss; here.Visits > 1 && e.mean > noise {
			e.spike = e.mean - noise*noise/e.mean
			e.mean -= e.spike
		}
		return e
	}
	if !e.known {
		return e
	}
	share, side := position-slot-0.5, int64(1)
	if share < 0 {
		share, side = -share, -1
	}
	if next := bins[wrap(int64(slot)+side, len(bins))]; next.Visits > 0 {
		e.mean += share * float64(next.Mean-here.Mean)
		e.miss += share * float64(next.Miss-here.Miss)
	}
	return e
}

// follow records what was expected of the newest sample.
func (p *profile) follow(e expectation, gains *averages) {
	if e.known && !p.PastKnown {
		p.Past.fill(e.mean)
	}
	p.PastKnown = e.known
	p.Past.add(e.mean, gains)
}

func (p *profile) learn(s shape, bins []bin, local, x float64) {
	if slot := int64(math.Floor(local / s.width)); slot != p.Open.Slot {
		if p.Closed.Count > 0 {
			p.commit(s, &bins[wrap(p.Closed.Slot, len(bins))], p.Closed.Sum/p.Closed.Count)
		}
		p.Closed, p.Open = p.Open, visit{Slot: slot}
	}
	p.Open.Sum += x
	p.Open.Count++
}

func (p *profile) commit(s shape, b *bin, x float64) {
	if b.Visits == 0 && !s.wary {
		*b = bin{Mean: float32(x), Miss: float32(p.Miss), Visits: 1}
		return
	}
	miss := x - float64(b.Mean)
	p.Misses = min(p.Misses+1, missMemory)
	p.Miss += (math.Abs(miss) - p.Miss) / p.Misses
	limit := outlierMisses * max(p.Miss, float64(b.Miss))
	if b.Visits == 1 && !s.wary { // either of the two visits may be the odd one
		limit = math.Inf(1)
	}

	b.Visits = min(b.Visits, math.MaxUint8-1) + 1
	gain := max(s.gain, 1/float64(b.Visits))
	b.Mean += float32(gain * clamp(miss, -limit, limit))
	b.Miss += float32(gain * (min(math.Abs(miss), widening*limit) - float64(b.Miss)))
}
