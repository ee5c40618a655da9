package stream

import (
	"encoding/binary"
	"math"
	"time"
)

// A Backfill is a target's load from before Headroom watched it.
type Backfill struct {
	// Start is the time of the first value, and Step the time between two.
	Start time.Time     `json:"start"`
	Step  time.Duration `json:"step_ns"`
	// Packed holds two bytes for each value, big-endian: the bits of a float32
	// that follow its sign. That is exact to 0.2%, and keeps NaN for a gap.
	Packed []byte `json:"packed"`
}

// droppedBits is how many of a float32's lowest bits a Backfill leaves out.
const droppedBits = 15

// NewBackfill packs loads, in arrivals a second. One that cannot be a load becomes a gap.
func NewBackfill(start time.Time, step time.Duration, loads []float64) Backfill {
	const gap, largest = math.MaxUint16, 1e30
	b := Backfill{Start: start.UTC(), Step: step, Packed: make([]byte, 0, 2*len(loads))}
	for _, load := range loads {
		packed := uint16(gap)
		if load >= 0 && load <= largest {
			packed = uint16((math.Float32bits(float32(load)) + 1<<(droppedBits-1)) >> droppedBits)
		}
		b.Packed = binary.BigEndian.AppendUint16(b.Packed, packed)
	}
	return b
}

// Loads returns the values, oldest first, with NaN for each gap.
func (b Backfill) Loads() []float64 {
	loads := make([]float64, len(b.Packed)/2)
	for i := range loads {
		loads[i] = float64(math.Float32frombits(uint32(binary.BigEndian.Uint16(b.Packed[2*i:])) << droppedBits))
	}
	return loads
}
