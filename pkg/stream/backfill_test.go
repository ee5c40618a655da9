package stream

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestABackfillIsSmallAndKeepsItsGaps(t *testing.T) {
	loads := slices.Repeat([]float64{0, 0.0013, 99.99, math.NaN(), 1234567, 1e12}, 15*24*60/6)
	data, err := EncodeEvent(Event{Backfill: new(NewBackfill(time.Unix(0, 0), time.Minute, loads))})
	if err != nil || len(data) > 64<<10 {
		t.Fatalf("%d bytes, %v", len(data), err)
	}
	e, err := DecodeKnownEvent(data)
	if err != nil {
		t.Fatal(err)
	}
	near := func(a, b float64) bool { return math.Abs(a-b) <= 0.002*b || math.IsNaN(a) && math.IsNaN(b) }
	if got := e.Backfill.Loads(); !slices.EqualFunc(got, loads, near) {
		t.Errorf("%v", got[:6])
	}
}
