package remotewrite

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/protofield"
)

const (
	customBoundsSchema = -53
	gaugeHint          = 3
)

// A histogram is a native one. Its slices are used again for the next.
type histogram struct {
	wire.Buckets
	time         int64
	sum          float64
	ended, gauge bool
	// spans say which buckets the Counts are.
	spans []span
}

// A span is length buckets in a row, which begin offset buckets after the span before it.
type span struct{ offset, length int }

func (d *decoder) nativeHistogram(data []byte) error {
	h := &d.histogram
	if err := h.read(data); err != nil {
		return err
	}
	add := func(suffix string, value float64, buckets *wire.Buckets) bool {
		metric := d.named(suffix)
		return !d.sink.Wants(metric) ||
			d.sink.Add(wire.Point{Metric: metric, Labels: d.labels, Time: h.time, Value: value, Ended: h.ended, Scale: d.scale, Buckets: buckets})
	}
	kept := add("_count", h.Total, nil)
	if kept && !h.ended {
		kept = add("_sum", h.sum, nil) && add("_bucket", 0, &h.Buckets)
	}
	if !kept {
		d.has.Histograms--
	}
	return nil
}

func (h *histogram) read(data []byte) error {
	*h = histogram{Buckets: wire.Buckets{Counts: h.Counts[:0], Bounds: h.Bounds[:0]}, spans: h.spans[:0]}
	var running int64
	fields := protofield.Read(data)
	for fields.Next() {
		switch fields.Number {
		case 1:
			h.Total = float64(fields.Uint)
		case 2:
			h.Total = fields.Float()
		case 3:
			h.sum, h.ended = fields.Float(), fields.Uint == staleMarker
		case 4:
			h.Scale = int(protowire.DecodeZigZag(fields.Uint))
		case 5:
			h.Zero = fields.Float()
		case 11:
			h.spans = append(h.spans, readSpan(fields.Bytes))
		case 12: // whole counts, each as its difference from the one before
			fields.Each(protowire.VarintType, func(delta uint64) {
				running += protowire.DecodeZigZag(delta)
				h.Counts = append(h.Counts, wire.Bucket{Count: float64(running)})
			})
		case 13:
			fields.Each(protowire.Fixed64Type, func(bits uint64) { h.Counts = append(h.Counts, wire.Bucket{Count: math.Float64frombits(bits)}) })
		case 14:
			h.gauge = fields.Uint == gaugeHint
		case 15:
			h.time = int64(fields.Uint)
		case 16:
			fields.Each(protowire.Fixed64Type, func(bits uint64) { h.Bounds = append(h.Bounds, math.Float64frombits(bits)) })
		}
	}
	switch {
	case fields.Err() != nil || h.ended:
		return fields.Err()
	case h.gauge:
		return errors.New("a gauge histogram does not count requests as they come")
	}
	h.Exponential = h.Scale != customBoundsSchema
	if err := h.numberBuckets(); err != nil {
		return err
	}
	return h.Check()
}

func readSpan(data []byte) (s span) {
	for fields := protofield.Read(data); fields.Next(); {
		switch fields.Number {
		case 1:
			s.offset = int(int32(protowire.DecodeZigZag(fields.Uint)))
		case 2:
			s.length = int(uint32(fields.Uint))
		}
	}
	return s
}

func (h *histogram) numberBuckets() error {
	index, spanned := 0, 0
	for _, s := range h.spans {
		index += s.offset
		for i := 0; i < s.length && spanned+i < len(h.Counts); i++ {
			h.Counts[spanned+i].Index = index + i
		}
		index, spanned = index+s.length, spanned+s.length
	}
	if spanned != len(h.Counts) {
		return fmt.Errorf("the histogram's spans cover %d buckets, and it has %d", spanned, len(h.Counts))
	}
	return nil
}
