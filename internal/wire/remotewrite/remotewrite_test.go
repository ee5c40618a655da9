package remotewrite

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	writev2 "github.com/prometheus/client_golang/exp/api/remote/genproto/v2"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

var encoders = map[Version]func(...wiretest.Series) []byte{V1: wiretest.RemoteWrite1, V2: wiretest.RemoteWrite2}

func native(h *writev2.Histogram) wiretest.Series {
	return wiretest.Series{Labels: []string{"__name__", "duration"}, Histograms: []*writev2.Histogram{h}}
}

var goodSeries = []wiretest.Series{
	wiretest.Sample("requests_total", 1000, 5, "app", "web"),
	wiretest.Sample("unwanted", 1000, 6),
	native(&writev2.Histogram{Timestamp: 2000, Count: &writev2.Histogram_CountInt{CountInt: 3}, Sum: 1.5,
		PositiveSpans: []*writev2.BucketSpan{{Offset: -2, Length: 2}}, PositiveDeltas: []int64{2, -1}}),
}

func TestABadSeriesDoesNotCostItsNeighbours(t *testing.T) {
	one := []*writev2.BucketSpan{{Length: 1}}
	for cause, bad := range map[string]wiretest.Series{
		"no __name__":       {Labels: []string{"app", "web"}},
		"over 256 labels":   wiretest.Sample("m", 1, 1, slices.Repeat([]string{"a", "b"}, 257)...),
		"spans cover":       native(&writev2.Histogram{PositiveSpans: []*writev2.BucketSpan{{Length: 1 << 31}}, PositiveDeltas: []int64{1}}),
		"counts -1 events":  native(&writev2.Histogram{PositiveSpans: one, PositiveDeltas: []int64{-1}}),
		"scale 99":          native(&writev2.Histogram{Schema: 99}),
		"bounds do not":     native(&writev2.Histogram{Schema: -53, CustomValues: []float64{2, 1}}),
		"more buckets than": native(&writev2.Histogram{Schema: -53, PositiveSpans: []*writev2.BucketSpan{{Offset: 1, Length: 1}}, PositiveCounts: []float64{1}}),
		"gauge histogram":   native(&writev2.Histogram{ResetHint: writev2.Histogram_RESET_HINT_GAUGE}),
	} {
		for version, encode := range encoders {
			sink := wiretest.Sink{Only: []string{"requests_total", "duration_count", "duration_sum"}}
			counts, err := Decode(encode(append([]wiretest.Series{bad}, goodSeries...)...), version, &sink)
			if err != nil || counts != (Counts{Samples: 2, Histograms: 1}) || len(sink.Rejected) != 1 || !strings.Contains(sink.Rejected[0].Cause, cause) {
				t.Errorf("%s, %s: %+v, %v, %q", version, cause, counts, err, sink.Rejected)
			}
			want := []string{`requests_total{app="web"} 5 1000`, "duration_count{} 3 2000", "duration_sum{} 1.5 2000"}
			if diff := cmp.Diff(want, sink.Lines()); diff != "" {
				t.Errorf("%s, %s: %s", version, cause, diff)
			}
		}
	}
}

func TestSymbolsAreChecked(t *testing.T) {
	request, err := proto.Marshal(&writev2.Request{Symbols: []string{"", "__name__", "m"},
		Timeseries: []*writev2.TimeSeries{{LabelsRefs: []uint32{1, 3}}, {LabelsRefs: []uint32{1, 2, 1}}}})
	if err != nil {
		t.Fatal(err)
	}
	var sink wiretest.Sink
	if _, err := Decode(request, V2, &sink); err != nil || len(sink.Rejected) != 2 ||
		!strings.Contains(sink.Rejected[0].Cause, "symbol 3") || !strings.Contains(sink.Rejected[1].Cause, "no value") {
		t.Errorf("%v, %q", err, sink.Rejected)
	}
}

func TestARequestThatIsCutOffOrOfTheOtherVersionIsAnError(t *testing.T) {
	for version, other := range map[Version]Version{V1: V2, V2: V1} {
		request := encoders[version](goodSeries...)
		if _, err := Decode(request, other, new(wiretest.Sink)); err == nil {
			t.Errorf("%s passed for %s", version, other)
		}
		if _, err := Decode(request[:len(request)-3], version, new(wiretest.Sink)); err == nil {
			t.Errorf("a cut-off %s passed", version)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, encode := range encoders {
		f.Add(encode(goodSeries...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for version := range encoders {
			var sink wiretest.Sink
			_, _ = Decode(data, version, &sink) // most inputs are no request
			for _, p := range sink.Points {
				if p.Metric == "" {
					t.Errorf("a point has no name: %v", p)
				}
				if p.Buckets != nil {
					p.Buckets.Around(0.3, func(float64, float64) {})
				}
			}
		}
	})
}
