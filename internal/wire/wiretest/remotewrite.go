package wiretest

import (
	"math"

	writev2 "github.com/prometheus/client_golang/exp/api/remote/genproto/v2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Stale is the value with which Prometheus ends a series.
var Stale = math.Float64frombits(0x7ff0000000000002)

// A Series is one of a remote write request. Samples and histograms are laid out alike in both versions.
type Series struct {
	// Labels are names and values in turn, __name__ among them.
	Labels     []string
	Samples    []*writev2.Sample
	Histograms []*writev2.Histogram
	// Unit is sent only by version 2.
	Unit string
}

// Sample returns a series with one sample, at a time in Unix milliseconds.
func Sample(metric string, at int64, value float64, labels ...string) Series {
	return Series{Labels: append([]string{"__name__", metric}, labels...), Samples: []*writev2.Sample{{Timestamp: at, Value: value}}}
}

// RemoteWrite1 encodes a request of remote write 1.0, without snappy.
func RemoteWrite1(all ...Series) (request []byte) {
	for _, s := range all {
		var series []byte
		for i := 0; i < len(s.Labels); i += 2 {
			series = appendField(series, 1, appendField(appendField(nil, 1, []byte(s.Labels[i])), 2, []byte(s.Labels[i+1])))
		}
		for _, sample := range s.Samples {
			series = appendField(series, 2, marshal(sample))
		}
		for _, histogram := range s.Histograms {
			series = appendField(series, 4, marshal(histogram))
		}
		request = appendField(request, 1, series)
	}
	return request
}

// Request2 returns a request of remote write 2.0.
func Request2(all ...Series) *writev2.Request {
	symbols, request := writev2.NewSymbolTable(), new(writev2.Request)
	for _, s := range all {
		request.Timeseries = append(request.Timeseries, &writev2.TimeSeries{LabelsRefs: symbols.SymbolizeLabels(s.Labels, nil),
			Samples: s.Samples, Histograms: s.Histograms, Metadata: &writev2.Metadata{UnitRef: symbols.Symbolize(s.Unit)}})
	}
	request.Symbols = symbols.Symbols()
	return request
}

// RemoteWrite2 encodes a request of remote write 2.0, without snappy.
func RemoteWrite2(all ...Series) []byte { return marshal(Request2(all...)) }

func appendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}

func marshal(m proto.Message) []byte {
	encoded, err := proto.Marshal(m)
	if err != nil {
		panic(err) // a mistake in the test
	}
	return encoded
}
