package actuator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/retry"
	"github.com/headroom-project/headroom/pkg/stream"
)

// A lane applies one target's commands, in order.
type lane struct {
	agent *Agent
	Target
	store  *store
	outbox *outbox
	wake   chan struct{}

	mu sync.Mutex
	// saved is the newest command accepted. Its fence keeps older ones out.
	saved record
	// interrupt ends the waits between the attempts at the command in hand.
	interrupt context.CancelFunc
}

func newLane(agent *Agent, target Target, store *store) (*lane, error) {
	saved, err := store.load(target.Name)
	l := &lane{agent: agent, Target: target, store: store, saved: saved, wake: make(chan struct{}, 1), interrupt: func() {}}
	l.outbox = newOutbox(agent, target.Name)
	return l, err
}

func (l *lane) start(ctx context.Context, running *errgroup.Group) {
	if supervisor, ok := l.Driver.(Supervisor); ok {
		// The replicas ended with the last process, so they come back without waiting for a command.
		replicas := min(max(l.saved.Command.Replicas, l.Bounds.Min), l.Bounds.Max)
		running.Go(func() error {
			if err := supervisor.Run(ctx, replicas, l.outbox.watched); err != nil {
				return fmt.Errorf("target %q: %w", l.Name, err)
			}
			return nil
		})
	}
	running.Go(func() error { l.outbox.run(ctx); return nil })
	running.Go(func() error { l.run(ctx); return nil })
}

// accept stores a command that is to be applied, or answers one that is not.
func (l *lane) accept(cmd stream.Command) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var refusal error
	switch order := cmd.Compare(l.saved.Command.Fence); {
	case order == 0:
		return nil // delivered twice
	case order < 0:
		refusal = errors.New("a newer command has been taken already")
	case !time.Now().Before(cmd.Expires):
		refusal = fmt.Errorf("it expired %s before it arrived; check the clocks and NATS", time.Since(cmd.Expires).Round(time.Second))
	case cmd.Replicas < l.Bounds.Min || cmd.Replicas > l.Bounds.Max:
		refusal = fmt.Errorf("%d replicas is outside the %d to %d that the agent's own config allows", cmd.Replicas, l.Bounds.Min, l.Bounds.Max)
	}
	if refusal != nil {
		l.outbox.post(l.agent.result(cmd, stream.Refused, refusal), stream.Actual{})
		return nil
	}

	next := record{Command: cmd}
	if err := l.store.save(l.Name, next); err != nil {
		return err
	}
	l.saved = next
	l.interrupt()
	signal(l.wake)
	return nil
}

func (l *lane) run(ctx context.Context) {
	for {
		l.mu.Lock()
		current := l.saved
		patience, interrupt := context.WithDeadline(ctx, current.Command.Expires)
		l.interrupt = interrupt
		l.mu.Unlock()

		if !current.Done && patience.Err() == nil && l.apply(ctx, patience, current.Command) {
			l.markDone(current.Command)
		}
		interrupt()
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		}
	}
}

// apply tries cmd until it is settled, which it reports, or until patience ends.
func (l *lane) apply(ctx, patience context.Context, cmd stream.Command) (settled bool) {
	// A newer command does not cut an attempt short, or the two could land in the wrong order.
	attempts, cancel := context.WithDeadline(ctx, cmd.Expires)
	defer cancel()
	reported := false
	_ = retry.Do(patience, l.agent.Log.With("target", l.Name), "apply a command", func() error {
		actual, err := l.Driver.Apply(attempts, cmd)
		_, final := errors.AsType[*backoff.PermanentError](err)
		if _, watched := l.Driver.(Supervisor); watched {
			actual = stream.Actual{} // it reports by itself, and in the right order
		}
		switch settled = err == nil || final; {
		case err == nil:
			l.outbox.post(l.agent.result(cmd, stream.Applied, nil), actual)
		case !reported && ctx.Err() == nil: // at the first failure, so that the operator need not wait for the last
			reported = true
			l.outbox.post(l.agent.result(cmd, stream.Failed, err), actual)
		}
		return err
	})
	return settled
}

func (l *lane) markDone(cmd stream.Command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saved.Command.Fence != cmd.Fence {
		return
	}
	l.saved.Done = true
	if err := l.store.save(l.Name, l.saved); err != nil {
		l.agent.Log.Warn("a restart may apply the last command again", "target", l.Name, "error", err)
	}
}

// signal wakes the reader of a channel with room for one, unless it is due to wake already.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
