// Package process is the actuator that keeps copies of a command running on
// this machine, behind a small HTTP balancer. It runs on Linux and macOS.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A Driver supervises one target's replicas and balances requests over them.
type Driver struct {
	target string
	cfg    Config
	log    *slog.Logger
	// maxWait is how long a request waits when no replica is ready.
	maxWait time.Duration
	// changed wakes Run to look at the slots again.
	changed chan struct{}

	mu      sync.Mutex
	desired int
	applied bool    // whether desired comes from Apply
	slots   []*slot // oldest first, without those that are leaving
}

// New returns the driver for a target. cfg should have passed Check. Nothing starts until Run.
func New(target string, cfg Config, log *slog.Logger) *Driver {
	cfg.ReadyTimeout = cmp.Or(cfg.ReadyTimeout, defaultReadyTimeout)
	cfg.DrainTimeout = cmp.Or(cfg.DrainTimeout, defaultDrainTimeout)
	return &Driver{
		target:  target,
		cfg:     cfg,
		log:     log.With("target", target),
		maxWait: 10 * time.Second,
		changed: make(chan struct{}, 1),
	}
}

// Apply sets the count of replicas that Run keeps, and does not wait for them.
// It may be called before Run.
func (d *Driver) Apply(_ context.Context, cmd stream.Command) (stream.Actual, error) {
	if cmd.Replicas < 0 {
		return stream.Actual{}, backoff.Permanent(errors.New("the count of replicas is negative"))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.desired, d.applied = cmd.Replicas, true
	d.wake()
	return d.actual(), nil
}

// Run serves the balancer and keeps the replicas going until ctx ends, then
// drains and stops them and returns nil. It starts with the given count,
// unless Apply has named another. It calls report at the start and on every
// change until ctx ends. After it has returned, it may be called again.
func (d *Driver) Run(ctx context.Context, replicas int, report func(stream.Actual)) error {
	listener, err := net.Listen("tcp", d.cfg.Address())
	if err != nil {
		err = fmt.Errorf("the balancer cannot listen: %w", err)
		report(stream.Actual{Ready: new(0), Starting: new(0), Problem: err.Error()})
		return err
	}
	return d.runOn(ctx, listener, replicas, report)
}

func (d *Driver) runOn(ctx context.Context, listener net.Listener, replicas int, report func(stream.Actual)) error {
	d.mu.Lock()
	if !d.applied {
		d.desired = max(replicas, 0)
	}
	d.mu.Unlock()

	rotation := newRotation(d.wake)
	balancer := newBalancer(d.target, rotation, d.maxWait, d.log)
	var running sync.WaitGroup
	serveErr := make(chan error, 1)
	running.Go(func() { serveErr <- balancer.server.Serve(listener) })
	d.log.Info("balancer is listening", "address", listener.Addr().String())

	// The slots outlive ctx, to serve the requests that the balancer has taken.
	slotsCtx, stopSlots := context.WithCancel(context.WithoutCancel(ctx))
	startSlot := func() *slot {
		slotCtx, retire := context.WithCancel(slotsCtx)
		s := &slot{cfg: d.cfg, log: d.log, rotation: rotation, onChange: d.wake, retire: retire}
		running.Go(func() { s.keepFilled(slotCtx) })
		return s
	}
	defer func() {
		balancer.drain(d.cfg.DrainTimeout)
		stopSlots()
		running.Wait()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.slots = nil
	}()

	var reported stream.Actual
	for {
		if actual := d.reconcile(startSlot); !reflect.DeepEqual(actual, reported) {
			report(actual)
			reported = actual
		}
		select {
		case <-d.changed:
		case <-ctx.Done():
			return nil
		case err := <-serveErr:
			return fmt.Errorf("the balancer stopped: %w", err)
		}
	}
}

func (d *Driver) wake() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// reconcile starts and retires slots until there are as many as desired.
func (d *Driver) reconcile(startSlot func() *slot) stream.Actual {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.slots) < d.desired {
		d.slots = append(d.slots, startSlot())
	}
	for len(d.slots) > d.desired {
		i := leastUseful(d.slots)
		d.slots[i].retire()
		d.slots = slices.Delete(d.slots, i, i+1)
	}
	return d.actual()
}

// leastUseful picks the newest slot that is not ready, or else the newest.
func leastUseful(slots []*slot) int {
	for i, s := range slices.Backward(slots) {
		if ready, _ := s.state(); !ready {
			return i
		}
	}
	return len(slots) - 1
}

// actual counts every desired replica as ready or starting, and those that are
// leaving as neither. The caller holds d.mu.
func (d *Driver) actual() stream.Actual {
	count, problem := 0, ""
	for _, s := range d.slots {
		ready, why := s.state()
		if ready {
			count++
		}
		problem = cmp.Or(problem, why)
	}
	if count >= d.desired {
		count, problem = d.desired, ""
	}
	return stream.Actual{Ready: &count, Starting: new(d.desired - count), Problem: problem}
}
