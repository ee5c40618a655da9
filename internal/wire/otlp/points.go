package otlp

import (
	"errors"
	"fmt"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

var errTooManyAttributes = fmt.Errorf("it has over %d attributes", wire.MaxLabels)

// A metric turns the data points of one OTLP metric into points.
type metric struct {
	sink       wire.Sink
	name, unit string
	inherited  []selector.Label

	spellings    []string
	timed, delta bool // whether start times matter, and how
	labels       []selector.Label
}

// A dataPoint is what the points of all kinds of metric have.
type dataPoint interface {
	proto.Message
	GetAttributes() []*commonpb.KeyValue
	GetStartTimeUnixNano() uint64
	GetTimeUnixNano() uint64
	GetFlags() uint32
}

func (m *metric) send(decoded *metricspb.Metric) error {
	switch data := decoded.GetData().(type) {
	case *metricspb.Metric_Gauge:
		sendEach(m, gauge, data.Gauge.GetDataPoints(), m.number)
	case *metricspb.Metric_Sum:
		m.countIn(data.Sum.GetAggregationTemporality())
		switch {
		case data.Sum.GetIsMonotonic():
			sendEach(m, counter, data.Sum.GetDataPoints(), m.number)
		case m.delta:
			return errors.New("the deltas of a sum that can fall do not give its level; export it as cumulative")
		default:
			sendEach(m, gauge, data.Sum.GetDataPoints(), m.number)
		}
	case *metricspb.Metric_Histogram:
		m.countIn(data.Histogram.GetAggregationTemporality())
		sendEach(m, distribution, data.Histogram.GetDataPoints(), m.explicit)
	case *metricspb.Metric_ExponentialHistogram:
		m.countIn(data.ExponentialHistogram.GetAggregationTemporality())
		sendEach(m, distribution, data.ExponentialHistogram.GetDataPoints(), m.exponential)
	case *metricspb.Metric_Summary:
		sendEach(m, distribution, data.Summary.GetDataPoints(), m.summary)
	}
	return nil
}

func (m *metric) countIn(temporality metricspb.AggregationTemporality) {
	m.timed, m.delta = true, temporality == metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA
}

func sendEach[P dataPoint](m *metric, of kind, points []P, send func(P, wire.Point) error) {
	m.spellings = m.names(of)
	for _, p := range points {
		if m.sink.Full() {
			return
		}
		err := errTooManyAttributes
		if len(p.GetAttributes()) <= wire.MaxLabels {
			err = send(p, m.point(p))
		}
		if err != nil {
			record, _ := protojson.Marshal(p) // it has just been unmarshalled
			m.sink.Reject(record, fmt.Errorf("a point of the metric %.200q: %w", m.name, err))
		}
	}
}

// point returns all of a point but its name and value.
func (m *metric) point(p dataPoint) wire.Point {
	m.labels = appendAttributes(m.labels[:0], p.GetAttributes())
	own := m.labels
	for _, l := range m.inherited {
		if selector.Value(own, l.Name) != "" {
			l.Name = "resource_" + l.Name // it may still be what tells two replicas apart
		}
		m.labels = append(m.labels, l)
	}
	const nanosPerMilli = 1e6
	point := wire.Point{
		Labels: m.labels, Time: int64(p.GetTimeUnixNano() / nanosPerMilli), Delta: m.delta, Scale: wire.ScaleOf(m.unit),
		Ended: p.GetFlags()&uint32(metricspb.DataPointFlags_DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK) != 0,
	}
	// A start that is the point's own time means that it is not known.
	if start := int64(p.GetStartTimeUnixNano() / nanosPerMilli); m.timed && start < point.Time {
		point.Start = start
	}
	return point
}

func (m *metric) add(point wire.Point, suffix string, value float64) {
	for _, name := range m.spellings {
		if point.Metric, point.Value = name+suffix, value; m.sink.Wants(point.Metric) {
			m.sink.Add(point)
		}
	}
}

func (m *metric) number(p *metricspb.NumberDataPoint, point wire.Point) error {
	if p.GetValue() == nil && !point.Ended {
		return errors.New("it has neither asDouble nor asInt")
	}
	m.add(point, "", p.GetAsDouble()+float64(p.GetAsInt()))
	return nil
}

func (m *metric) summary(p *metricspb.SummaryDataPoint, point wire.Point) error {
	return m.distribution(point, p.GetCount(), new(p.GetSum()), nil)
}

func (m *metric) explicit(p *metricspb.HistogramDataPoint, point wire.Point) error {
	counts, bounds := p.GetBucketCounts(), p.GetExplicitBounds()
	if len(counts) == 0 || point.Ended {
		return m.distribution(point, p.GetCount(), p.Sum, nil)
	}
	if len(counts) != len(bounds)+1 {
		return fmt.Errorf("it has %d buckets for %d bounds, and needs one more bucket than bounds", len(counts), len(bounds))
	}
	return m.distribution(point, p.GetCount(), p.Sum, &wire.Buckets{Counts: filled(counts, 0), Bounds: bounds})
}

func (m *metric) exponential(p *metricspb.ExponentialHistogramDataPoint, point wire.Point) error {
	// OTLP numbers a bucket by its lower bound, and Prometheus by its upper one.
	counts := filled(p.GetPositive().GetBucketCounts(), int(p.GetPositive().GetOffset())+1)
	return m.distribution(point, p.GetCount(), p.Sum,
		&wire.Buckets{Counts: counts, Exponential: true, Scale: int(p.GetScale()), Zero: p.GetZeroThreshold()})
}

func filled(counts []uint64, first int) (buckets []wire.Bucket) {
	for i, count := range counts {
		if count > 0 {
			buckets = append(buckets, wire.Bucket{Index: first + i, Count: float64(count)})
		}
	}
	return buckets
}

func (m *metric) distribution(point wire.Point, count uint64, sum *float64, buckets *wire.Buckets) error {
	if buckets != nil {
		if err := buckets.Check(); err != nil {
			return err
		}
	}
	m.add(point, "_count", float64(count))
	if sum != nil {
		m.add(point, "_sum", *sum)
	}
	if buckets != nil {
		buckets.Total, point.Buckets = float64(count), buckets
		m.add(point, "_bucket", 0)
	}
	return nil
}
