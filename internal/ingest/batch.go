package ingest

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/pkg/stream"
)

// samplesPerEvent keeps an event well under the size of the largest Kafka record.
const samplesPerEvent = 1000

// A batch gathers the samples that specs select from one scrape or request, by owner.
type batch struct {
	index   *index
	samples map[stream.Owner][]stream.Sample
	// places finds the sample that the other parts of a histogram belong to.
	places map[sampleKey]int
}

type seriesKey struct {
	owner  stream.Owner
	signal stream.SignalName
	series uint64
}

type sampleKey struct {
	seriesKey
	time int64
}

func newBatch(index *index) *batch {
	return &batch{index: index, samples: map[stream.Owner][]stream.Sample{}, places: map[sampleKey]int{}}
}

// add takes one value of one series, at a time in Unix milliseconds.
func (b *batch) add(metric string, labels []selector.Label, at int64, value float64) {
	for r := range b.index.matching(metric, labels) {
		sample := b.sample(sampleKey{seriesKey{r.owner, r.signal, seriesHash(r.metric, labels)}, at})
		if r.class != "" {
			sample.Class = strings.Clone(selector.Value(labels, r.class)) // labels may point into a request's buffer
		}
		switch r.part {
		case wholeValue:
			sample.Value = new(stream.Value(value))
		case histogramSum:
			sample.Sum = new(stream.Value(value))
		case histogramBucket:
			// As a number, since Prometheus 3 rewrites "1" as "1.0".
			if bound, err := strconv.ParseFloat(selector.Value(labels, "le"), 64); err == nil && bound >= 0 && !math.IsInf(bound, 0) {
				sample.Buckets = keepAround(r.slo, sample.Buckets, stream.Bucket{Bound: stream.Value(bound), Count: stream.Value(value)})
			}
		}
	}
}

// end marks a series as gone.
func (b *batch) end(key seriesKey, at int64) { b.sample(sampleKey{key, at}).Ended = true }

func (b *batch) sample(key sampleKey) *stream.Sample {
	i, found := b.places[key]
	if !found {
		i = len(b.samples[key.owner])
		b.places[key] = i
		b.samples[key.owner] = append(b.samples[key.owner], stream.Sample{Signal: key.signal, Series: key.series, Time: key.time})
	}
	return &b.samples[key.owner][i]
}

func (b *batch) events() []stream.Event {
	var events []stream.Event
	for _, owner := range slices.Sorted(maps.Keys(b.samples)) {
		for samples := range slices.Chunk(b.samples[owner], samplesPerEvent) {
			events = append(events, stream.Event{Owner: owner, Samples: samples})
		}
	}
	return events
}

// keepAround adds next to kept if it is the closest bucket so far on its side of the SLO.
func keepAround(slo float64, kept []stream.Bucket, next stream.Bucket) []stream.Bucket {
	above := func(b stream.Bucket) bool { return float64(b.Bound) > slo }
	for i, b := range kept {
		if above(b) == above(next) {
			if math.Abs(float64(next.Bound)-slo) < math.Abs(float64(b.Bound)-slo) {
				kept[i] = next
			}
			return kept
		}
	}
	return append(kept, next)
}

// seriesHash is the same for all parts of a histogram, and for labels in any order.
func seriesHash(metric string, labels []selector.Label) uint64 {
	sum := xxhash.Sum64String(metric)
	var digest xxhash.Digest
	for _, l := range labels {
		if l.Name != "le" && l.Value != "" {
			digest.ResetWithSeed(xxhash.Sum64String(l.Name))
			_, _ = digest.WriteString(l.Value) // cannot fail
			sum += digest.Sum64()
		}
	}
	return sum
}
