package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-project/headroom/internal/retry"
	"github.com/headroom-project/headroom/pkg/stream"
	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// A request is sent at either limit, even if more is due: an actuator takes only the newest of a backlog of commands.
const (
	feedBytes       = 1 << 20
	mostTicksAtOnce = 15
)

// A Stack is a running Headroom on an external clock.
type Stack struct {
	// Clock is the time of its last tick, if it has had one.
	Clock time.Time
	// Targets are the names in its config.
	Targets []string
	// Feed gives it events, one a line, and returns once it has acted on them.
	Feed func(ctx context.Context, lines []byte) error
}

// Fed says what a stack has been given.
type Fed struct {
	From     time.Time `json:"from"`
	Until    time.Time `json:"until"`
	Inputs   int       `json:"inputs"`
	Ticks    int       `json:"ticks"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A feeder makes one sequence of ticks out of those of the recording's partitions.
type feeder struct {
	Fed
	stack Stack
	speed float64
	began time.Time

	// held are each partition's inputs since its last tick, and epochs tell which ticks count.
	held   map[int][][]byte
	epochs map[int]int64
	// tick ends the second whose inputs are being added to lines.
	tick  time.Time
	lines []byte
	// unknown is about the first input that this build cannot wholly read.
	unknown error
}

// Feed plays a recording's inputs and ticks into a stack, speed times as fast as they happened.
func Feed(ctx context.Context, path string, stack Stack, speed float64) (Fed, error) {
	f := &feeder{stack: stack, speed: speed, began: time.Now(), held: map[int][][]byte{}, epochs: map[int]int64{}}
	if err := f.checkTargets(path); err != nil {
		return f.Fed, err
	}
	read, err := readFile(path, func(r recording.Record) error { return f.take(ctx, r) })
	if err != nil {
		return f.Fed, err
	}
	if f.Warnings = append(read.Notes, f.Warnings...); f.tick.IsZero() {
		return f.Fed, fmt.Errorf("%s has no tick", path)
	}
	if err := f.endSecond(ctx); err != nil {
		return f.Fed, err
	}
	for _, partition := range slices.Sorted(maps.Keys(f.held)) {
		if err := f.release(ctx, partition); err != nil {
			return f.Fed, err
		}
	}
	return f.Fed, f.send(ctx)
}

func (f *feeder) checkTargets(path string) error {
	recorded, err := lastSpecs(path)
	if err != nil {
		return err
	}
	var lacking []string
	for _, owner := range slices.Sorted(maps.Keys(recorded)) {
		if !slices.Contains(f.stack.Targets, owner.Name()) {
			lacking = append(lacking, owner.Name())
		}
	}
	if len(lacking) > 0 && len(lacking) == len(recorded) {
		return fmt.Errorf("the stack's config has none of the recorded targets: %s", some(lacking))
	} else if len(lacking) > 0 {
		f.Warnings = append(f.Warnings, "the stack's config lacks these recorded targets: "+some(lacking))
	}
	return nil
}

func (f *feeder) take(ctx context.Context, r recording.Record) error {
	if r.Kind != recording.EventKind {
		return nil
	}
	switch e, unknown := r.Event(); {
	case e.Spec != nil, e.Decision != nil: // the stack has its own config
	case e.Claim != nil:
		f.epochs[r.Partition] = max(f.epochs[r.Partition], e.Claim.Epoch)
	case e.Tick != nil:
		if e.Tick.Epoch >= f.epochs[r.Partition] {
			f.epochs[r.Partition] = e.Tick.Epoch
			return f.ticked(ctx, r.Partition, e.Tick.Time)
		}
	default:
		if unknown != nil && f.unknown == nil {
			f.unknown = unknown
			f.Warnings = append(f.Warnings, "this build does not know all that is in the recording, and passes over it: "+unknown.Error())
		}
		if e.Report != nil { // the counts go with the recorded load, but the results are of other commands
			e.Report.Result = nil
		}
		line, err := stream.EncodeEvent(e)
		f.held[r.Partition] = append(f.held[r.Partition], line)
		return err
	}
	return nil
}

func (f *feeder) ticked(ctx context.Context, partition int, at time.Time) error {
	switch {
	case f.tick.IsZero() && !at.After(f.stack.Clock):
		return errors.New("the stack's clock has passed the recording's start already; start it with an empty --data folder")
	case f.tick.IsZero():
		f.From, f.tick = at, at
	case at.Unix() > f.tick.Unix():
		if err := f.endSecond(ctx); err != nil {
			return err
		}
		f.tick = at
	}
	return f.release(ctx, partition)
}

func (f *feeder) release(ctx context.Context, partition int) error {
	for _, line := range f.held[partition] {
		f.Inputs++
		if err := f.add(ctx, line); err != nil {
			return err
		}
	}
	delete(f.held, partition)
	return nil
}

// endSecond adds the tick when it is due. While the stack lags, several seconds share a request.
func (f *feeder) endSecond(ctx context.Context) error {
	due := f.began.Add(time.Duration(float64(f.tick.Sub(f.From)) / f.speed))
	if time.Now().Before(due) {
		if err := f.send(ctx); err != nil {
			return err
		}
		if err := retry.Pause(ctx, time.Until(due)); err != nil {
			return err
		}
	}
	line, err := stream.EncodeEvent(stream.Event{Tick: &stream.Tick{Time: f.tick}})
	if err != nil {
		return err
	}
	f.Ticks, f.Until = f.Ticks+1, f.tick
	if err := f.add(ctx, line); err != nil || f.Ticks%mostTicksAtOnce != 0 {
		return err
	}
	return f.send(ctx)
}

func (f *feeder) add(ctx context.Context, line []byte) error {
	if f.lines = append(append(f.lines, line...), '\n'); len(f.lines) < feedBytes {
		return nil
	}
	return f.send(ctx)
}

func (f *feeder) send(ctx context.Context) error {
	if len(f.lines) == 0 {
		return nil
	}
	lines := f.lines
	f.lines = nil
	return f.stack.Feed(ctx, lines)
}
