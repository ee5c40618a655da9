package controller

import (
	"slices"
	"testing"
)

func TestTheOlderCheckpointsReachBackOverMostOfTheLog(t *testing.T) {
	const between = 300 // offsets from one checkpoint to the next
	for _, length := range []int64{10 * between, 156 * between, 2016 * between} {
		var h history
		saves := 0
		for next := int64(between); next < 10*length; next += between {
			first := max(0, next-length)
			if slot, keep := h.slotFor(first, next); keep {
				h.Next[slot] = next
				saves++
			}
			oldest := slices.Min(append(slices.DeleteFunc(slices.Clone(h.Next[:]), func(offset int64) bool { return offset < first }), next))
			if reach := float64(next-oldest) / float64(length); first > 0 && reach < 0.6 {
				t.Fatalf("a log of %d at %d: the checkpoints %v reach over %.2f of it", length, next, h.Next, reach)
			}
		}
		if saves > 15*historySlots {
			t.Errorf("a log of %d took %d saves in ten of its lengths", length, saves)
		}
	}
}
