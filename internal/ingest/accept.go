package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/headroom-project/headroom/internal/wire"
)

var errNoSpecs = errors.New("the specs have not been read yet")

// accept runs a decoder, and returns nil once the log has all that the specs select of its points.
func (in *Ingest) accept(ctx context.Context, source string, decode func(wire.Sink) error) error {
	got, err := in.newIntake(source, math.MaxInt)
	if err != nil {
		return err
	}
	if err := decode(got); err != nil {
		return err
	}
	return in.keep(ctx, got)
}

// An intake is the wire.Sink of one request or poll.
type intake struct {
	*batch
	rejects
	now time.Time
	// Past limit samples it is full, and wants no more.
	limit int
}

func (in *Ingest) newIntake(source string, limit int) (*intake, error) {
	index := in.index.Load()
	if index == nil {
		return nil, errNoSpecs
	}
	got := &intake{batch: in.newBatch(index), rejects: rejects{source: source}, now: time.Now(), limit: limit}
	got.replicaLabels = in.limits().ReplicaLabels
	return got, nil
}

func (got *intake) full() bool { return len(got.places) > got.limit }

func (got *intake) Wants(metric string) bool { return got.wants(metric) && !got.full() }

func (got *intake) Add(p wire.Point) {
	if p.Time == 0 {
		p.Time = got.now.UnixMilli()
	}
	switch {
	case got.full():
	case p.Time <= got.now.Add(maxAhead).UnixMilli():
		got.add(p)
	case got.index.selects(p.Metric, p.Labels):
		got.Reject([]byte(p.String()), fmt.Errorf("the time of %.200q, %s, is in the future; check the sender's clock and the unit of its times",
			p.Metric, time.UnixMilli(p.Time).UTC().Format(time.RFC3339)))
	}
}

// keep writes the good records, and then the bad ones: a sender that must try again brings those again too.
func (in *Ingest) keep(ctx context.Context, got *intake) error {
	if err := in.append(ctx, got.source, len(got.places), got.events()); err != nil {
		return err
	}
	in.bury(ctx, &got.rejects)
	return nil
}
