package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-project/headroom/internal/wire"
)

var errNoSpecs = errors.New("the specs have not been read yet")

// accept runs a decoder, and returns nil once the log has all that the specs select of its points.
func (in *Ingest) accept(ctx context.Context, source string, decode func(wire.Sink) error) error {
	index := in.index.Load()
	if index == nil {
		return errNoSpecs
	}
	got := in.newBatch(index)
	if err := decode(sink{got, in, source}); err != nil {
		return err
	}
	return in.append(ctx, source, len(got.places), got.events())
}

type sink struct {
	batch  *batch
	in     *Ingest
	source string
}

func (s sink) Wants(metric string) bool { return s.batch.wants(metric) }

func (s sink) Add(p wire.Point) {
	if p.Time == 0 {
		p.Time = time.Now().UnixMilli()
	}
	s.batch.add(p)
}

func (s sink) Reject([]byte, error) { s.in.refused.WithLabelValues(s.source).Inc() }
