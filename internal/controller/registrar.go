package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// registerEvery is how soon specs come back after NATS has lost them.
const registerEvery = 30 * time.Second

// register keeps the registered specs equal to the config, while this process holds the registrar's lease.
func (c *Controller) register(ctx context.Context) error {
	for {
		registered, err := c.Bus.Specs(ctx)
		if err != nil {
			return err
		}
		if changes := revise(registered, c.Targets, time.Now()); len(changes) > 0 {
			// The log first: once ingest knows of a target, the core must know of it too.
			if err := c.Events.Append(ctx, changes...); err != nil {
				return err
			}
			if err := c.Bus.PutSpecs(ctx, changes...); err != nil {
				return err
			}
			c.Log.Info("registered specs", "changed", len(changes), "targets", len(c.Targets))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(registerEvery):
		}
	}
}

// revise returns the spec events that turn what is registered into what is wanted.
func revise(registered []stream.Event, wanted map[stream.Owner]stream.TargetSpec, now time.Time) []stream.Event {
	specs := map[stream.Owner]stream.Spec{}
	for owner := range wanted {
		specs[owner] = stream.Spec{}
	}
	for _, e := range registered {
		specs[e.Owner] = *e.Spec
	}
	var changes []stream.Event
	for _, owner := range slices.Sorted(maps.Keys(specs)) {
		// Seeded from the clock, revisions keep rising even if NATS loses the last ones.
		next := stream.Spec{Revision: max(specs[owner].Revision+1, now.UnixMilli())}
		if target, ok := wanted[owner]; ok {
			next.Target = &target
		}
		if !reflect.DeepEqual(next.Target, specs[owner].Target) {
			changes = append(changes, stream.Event{Owner: owner, Spec: &next})
		}
	}
	return changes
}

// Registered returns the specs of the targets that are registered now, by name.
func (c *Controller) Registered(ctx context.Context) (map[string]stream.TargetSpec, error) {
	registered, err := c.Bus.Specs(ctx)
	targets := map[string]stream.TargetSpec{}
	for _, e := range registered {
		if e.Spec.Target != nil {
			targets[e.Owner.Name()] = *e.Spec.Target
		}
	}
	return targets, err
}
