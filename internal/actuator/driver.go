// Package actuator carries commands from NATS to the systems that they change,
// and reports back. Fencing, expiry, retries and metrics live here once; a
// Driver only knows its own system.
package actuator

import (
	"context"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A Driver changes one target.
type Driver interface {
	// Apply makes one attempt to bring the target to the state that cmd names.
	// It need not wait for replicas to be ready, and is never called
	// concurrently. An error is retried with backoff unless it is wrapped by
	// backoff.Permanent. Errors reach logs and events, so they hold no secret.
	Apply(ctx context.Context, cmd stream.Command) (stream.Actual, error)
}

// A Supervisor is a Driver that runs the replicas itself, so that they end with it.
type Supervisor interface {
	Driver
	// Run keeps the replicas going until ctx ends, then drains and stops them.
	// It starts with the given count, unless Apply has already named another.
	// It calls report, which does not block, at the start and on every change.
	Run(ctx context.Context, replicas int, report func(stream.Actual)) error
}
