package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// Clock returns the time of the last tick that counted.
func (p *Partition) Clock() time.Time { return p.clock }

// Specs returns the spec in force for each owner.
func (p *Partition) Specs() map[stream.Owner]stream.TargetSpec {
	specs := map[stream.Owner]stream.TargetSpec{}
	for _, t := range p.targets {
		if !t.Removed {
			specs[t.Owner] = t.Spec
		}
	}
	return specs
}

// Keep drops all owners but those wanted. These decide as before, since each reads only its own events.
func (p *Partition) Keep(wanted func(stream.Owner) bool) {
	p.targets = slices.DeleteFunc(p.targets, func(t *target) bool { return !wanted(t.Owner) })
}

// Respecify gives an owner another spec under the same revision, so that the log's next one still counts.
func (p *Partition) Respecify(owner stream.Owner, spec stream.TargetSpec) {
	if t := p.target(owner); t != nil {
		t.reconfigure(t.Revision, spec)
	}
}

// Salvage is UnmarshalBinary for a state whose policies this build cannot read: they start with nothing learned.
func (p *Partition) Salvage(data []byte) error {
	var saved savedPartition
	if err := stateDecoding.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("the state is damaged: %w", err)
	}
	*p = Partition{epoch: saved.Epoch, clock: saved.Clock}
	for _, s := range saved.Targets {
		p.targets = append(p.targets, newTarget(s.State))
	}
	return nil
}
