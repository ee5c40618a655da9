package forecast

import "math"

// memories are the time constants, in seconds, of the moving averages. They rise
// as the leads do, so that lead i finds one near its own horizon at index i.
var memories = [...]float64{0, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144}

const (
	memoryCount = len(memories)
	minutesAgo  = 4 // the index of the memory of about four minutes
	quarterAgo  = 5
	hourAgo     = 6
	dayAgo      = 8
)

// averages are moving averages of one series, one for each memory. The first is the newest sample.
type averages [memoryCount]float64

// gainsOver returns the weight that each average gives to a sample that comes after elapsed seconds.
func gainsOver(elapsed float64) (gains averages) {
	for i, memory := range memories {
		gains[i] = elapsed / (elapsed + memory)
	}
	return gains
}

func (a *averages) add(x float64, gains *averages) {
	for i := range a {
		a[i] += gains[i] * (x - a[i])
	}
}

func (a *averages) fill(x float64) {
	for i := range a {
		a[i] = x
	}
}

// recent follows the level of the series and how rough it is.
type recent struct {
	Levels averages
	// Roughness averages the size of the change from one sample to the next.
	Roughness averages
	// Peak is the highest recent sample. It sinks toward the level.
	Peak float64
	// Highest is the highest sample. It fades over highestMemory.
	Highest float64
	// Stray is the usual distance of a sample from the last quarter of an hour's level.
	Stray float64
	// AwayFor and AwaySamples measure the present run of samples far from that level.
	AwayFor, AwaySamples float64
}

const (
	// A level shift is a run of samples, at least shiftSamples and shiftSeconds
	// long, that stray shiftDistance times as far as usual.
	shiftDistance = 8
	shiftSamples  = 3
	shiftSeconds  = 180
	// Near forecasts start to follow such a run when it is blipSeconds long.
	blipSeconds   = 30
	highestMemory = 90 * day
	// roughnessCap limits one change to this multiple of the usual one, so that a
	// single jump does not pass for a storm.
	roughnessCap = 12
	// resolution is the smallest relative error that is ever assumed, and
	// tiny stands in for it when the series is 0.
	resolution = 1e-3
	tiny       = 1e-9
)

// ceiling bounds all forecasts. A short or odd history supports wild weights and
// tails, but no history is evidence of a series far beyond all that it holds.
func (r *recent) ceiling() float64 { return math.Sqrt2 * r.Highest }

// shifted is the belief, from 0 to 1, that a run far from the level will last ahead seconds more.
func (r *recent) shifted(ahead float64) float64 {
	if r.AwaySamples < shiftSamples {
		return 0
	}
	return clamp((r.AwayFor-blipSeconds)/max(ahead, minute), 0, 1)
}

func (r *recent) restart(root float64) {
	r.Levels.fill(root)
	r.AwayFor, r.AwaySamples = 0, 0
}

func (r *recent) add(root, elapsed float64, gains *averages, samples int64) {
	// A young average is the plain mean of what it has seen.
	young := *gains
	for i := range young {
		young[i] = max(young[i], 1/float64(samples))
	}
	least := resolution*root + tiny
	change := math.Abs(root - r.Levels[0])
	r.Roughness.add(min(change, roughnessCap*(r.Roughness[hourAgo]+least)), &young)

	r.Peak = max(root, r.Peak+(root-r.Peak)*elapsed/(elapsed+memories[hourAgo]))

	stray, far := math.Abs(root-r.Levels[quarterAgo]), shiftDistance*(r.Stray+least)
	r.Stray += young[dayAgo] * (min(stray, far) - r.Stray)
	r.Levels.add(root, &young)
	if stray <= far {
		r.AwayFor, r.AwaySamples = 0, 0
		return
	}
	r.AwayFor += elapsed
	r.AwaySamples++
	if r.AwayFor >= shiftSeconds && r.AwaySamples >= shiftSamples {
		r.restart(root)
	}
}
