package core

import (
	"fmt"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// stateVersion is the version of the encoded state. Fields are stored by name,
// so adding one does not raise it, and renaming one does.
const stateVersion = 1

type savedPartition struct {
	Version int
	Epoch   int64
	Clock   time.Time
	Targets []savedTarget
}

type savedTarget struct {
	State  targetState
	Policy []byte
}

// The library's defaults would round times to seconds and drop pointers to zero.
var (
	stateEncoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue}.EncMode()
	stateDecoding, _ = cbor.DecOptions{MaxArrayElements: 1 << 24}.DecMode()
)

// MarshalBinary encodes the whole state: restored, it decides exactly as p would have.
func (p *Partition) MarshalBinary() ([]byte, error) {
	saved := savedPartition{Version: stateVersion, Epoch: p.epoch, Clock: p.clock}
	for _, t := range p.targets {
		learned, err := t.policy.MarshalBinary()
		if err != nil {
			return nil, fmt.Errorf("save %s: %w", t.Owner, err)
		}
		saved.Targets = append(saved.Targets, savedTarget{t.targetState, learned})
	}
	return stateEncoding.Marshal(saved)
}

// UnmarshalBinary replaces p with what MarshalBinary wrote. On an error p is unchanged.
func (p *Partition) UnmarshalBinary(data []byte) error {
	var saved savedPartition
	if err := stateDecoding.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("the state is damaged: %w", err)
	}
	if saved.Version < 1 || saved.Version > stateVersion {
		return fmt.Errorf("the state has format version %d, and this build reads 1 to %d", saved.Version, stateVersion)
	}
	restored := Partition{epoch: saved.Epoch, clock: saved.Clock}
	for _, s := range saved.Targets {
		t := newTarget(s.State)
		if err := t.policy.UnmarshalBinary(s.Policy); err != nil {
			return fmt.Errorf("restore %s: %w", t.Owner, err)
		}
		restored.targets = append(restored.targets, t)
	}
	*p = restored
	return nil
}
