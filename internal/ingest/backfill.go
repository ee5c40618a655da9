package ingest

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/core"
	"github.com/headroom-project/headroom/internal/past"
	"github.com/headroom-project/headroom/internal/promql"
	"github.com/headroom-project/headroom/internal/retry"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	// backfillSpan has every day of the week twice.
	backfillSpan = 15 * 24 * time.Hour
	backfillStep = time.Minute
	// A target is new for this long after its spec has changed. Ingest remembers nothing
	// across a restart, so one within that time fetches again, and the core ignores the repeat.
	newFor = 24 * time.Hour
	// backfillEvery is how often new targets are looked for. Those that come in between share their queries.
	backfillEvery = 2 * time.Second
	// backfillPause spreads the events, since a controller is busy with each for about a tenth of a second.
	backfillPause = 250 * time.Millisecond
	// longestBackfillWait is the most time between two tries while Prometheus fails. A try is a heavy query.
	longestBackfillWait = 5 * time.Minute
)

// A backfiller sends each new target its past load.
type backfiller struct {
	in     *Ingest
	reader *past.Reader
	health *health
	// since is the time from which a change of spec makes a target new.
	since time.Time
	// done holds the spec under which each target has been dealt with.
	done map[stream.Owner]stream.TargetSpec
}

// backfill works until ctx ends, while this process holds the lease.
func (in *Ingest) backfill(ctx context.Context, sources config.Sources) error {
	reader, err := past.NewReader(sources)
	if err != nil {
		return err
	}
	b := backfiller{in: in, reader: reader, health: in.newHealth("backfill"), since: time.Now().Add(-newFor), done: map[stream.Owner]stream.TargetSpec{}}
	var served *index
	for wait := backfillEvery; retry.Pause(ctx, wait) == nil; {
		specs := in.index.Load() // a new one for each change of the specs
		if specs == served {
			continue
		}
		err := b.round(ctx)
		if ctx.Err() != nil {
			break
		}
		if b.health.report("", err); err != nil {
			wait = min(2*wait, longestBackfillWait)
		} else {
			served, wait = specs, backfillEvery
		}
	}
	return ctx.Err()
}

// round deals with every new target, and returns an error if some are to be tried again.
func (b *backfiller) round(ctx context.Context) error {
	owners, specs, err := b.newTargets(ctx)
	if err != nil {
		return err
	}
	// The last minute is left out: its samples may not all have arrived.
	end := time.Now().Add(-backfillStep)
	grid := past.NewGrid(end.Add(-backfillSpan), end, backfillStep)
	var again error
	for i, reading := range b.reader.Read(ctx, specs, stream.Load, grid) {
		log := b.in.Log.With("target", owners[i].Name())
		switch {
		case errors.Is(reading.Err, promql.ErrEmpty):
			log.Info("Prometheus has no history of a target, which will learn its own", "cause", reading.Err)
		case past.Lasting(reading.Err):
			log.Warn("could not backfill a target, which will learn its own history", "error", reading.Err)
		case reading.Err != nil:
			again = reading.Err
			continue
		default:
			first := max(slices.IndexFunc(reading.Values, func(v float64) bool { return !math.IsNaN(v) }), 0)
			event := stream.Event{Owner: owners[i], Backfill: new(stream.NewBackfill(grid.Time(first), grid.Step, reading.Values[first:]))}
			if err := b.in.append(ctx, "backfill", 1, []stream.Event{event}); err != nil {
				return err
			}
			log.Info("sent a target its history", "from", grid.Time(first), "query", reading.Query)
			_ = retry.Pause(ctx, backfillPause) // the next query sees that ctx has ended
		}
		b.done[owners[i]] = specs[i]
	}
	return again
}

func (b *backfiller) newTargets(ctx context.Context) (owners []stream.Owner, specs []stream.TargetSpec, err error) {
	registered, err := b.in.Bus.Specs(ctx)
	for _, e := range registered {
		spec := e.Spec.Target
		switch before, done := b.done[e.Owner]; {
		case spec == nil:
			delete(b.done, e.Owner)
		case done && core.SamePast(before, *spec):
		case e.Spec.Revision < b.since.UnixMilli():
			b.done[e.Owner] = *spec
		case spec.Policy == "" && b.reader.Backfills(*spec): // the other policies have no forecast
			owners, specs = append(owners, e.Owner), append(specs, *spec)
		}
	}
	return owners, specs, err
}
