package otlp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

func request(attributes string, metrics ...string) []byte {
	return fmt.Appendf(nil, `{"resourceMetrics":[{"resource":{"attributes":[%s]},"scopeMetrics":[{"metrics":[%s]}]}]}`,
		attributes, strings.Join(metrics, ","))
}

func asProto(t testing.TB, text []byte) []byte {
	var data metricspb.MetricsData // laid out as a request is
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, &data); err != nil {
		t.Fatal(err)
	}
	encoded, err := proto.Marshal(&data)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// decodeBoth reads a request in both encodings, which must agree.
func decodeBoth(t *testing.T, text []byte) wiretest.Sink {
	t.Helper()
	var fromJSON, fromProto wiretest.Sink
	if err := DecodeJSON(text, &fromJSON); err != nil {
		t.Fatal(err)
	}
	if err := DecodeProto(asProto(t, text), &fromProto); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(fromJSON.Points, fromProto.Points); diff != "" || len(fromJSON.Rejected) != len(fromProto.Rejected) {
		t.Errorf("JSON and protobuf differ: %s, %q, %q", diff, fromJSON.Rejected, fromProto.Rejected)
	}
	return fromJSON
}

const (
	aGauge   = `"gauge":{"dataPoints":[{"asDouble":1}]}`
	aCounter = `"sum":{"isMonotonic":true,"aggregationTemporality":2,"dataPoints":[{"asInt":"1"}]}`
	aLevel   = `"sum":{"aggregationTemporality":2,"dataPoints":[{"asInt":1}]}`
	counts   = `"histogram":{"dataPoints":[{"count":1}]}`
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ name, unit, data, want string }{
		{"http.requests", "{request}", aCounter, "http.requests http_requests http_requests_total"},
		{"requests_total", "1", aCounter, "requests_total"},
		{"cpu.time", "s", aCounter, "cpu.time cpu_time cpu_time_seconds_total"},
		{"busy", "1", aGauge, "busy busy_ratio"},
		{"sent", "By/s", aGauge, "sent sent_bytes_per_second"},
		{"waiting", "", aLevel, "waiting"},
		{"wait_seconds", "s", counts, "wait_seconds_count"},
		{"wait", "ms", counts, "wait_count wait_milliseconds_count"},
	} {
		var names []string
		for _, p := range decodeBoth(t, request("", fmt.Sprintf(`{"name":%q,"unit":%q,%s}`, c.name, c.unit, c.data))).Points {
			names = append(names, p.Metric)
		}
		if !slices.Equal(names, strings.Fields(c.want)) {
			t.Errorf("%s in %q is %q", c.name, c.unit, names)
		}
	}
}

var labelled = request(`{"key":"service.name","value":{"stringValue":"shop"}},{"key":"service.instance.id","value":{"stringValue":"a"}},
		{"key":"zone","value":{"stringValue":"east"}}`,
	`{"name":"m","fromTheFuture":1,"gauge":{"dataPoints":[{"asDouble":2,"timeUnixNano":1700000000123456789,
		"exemplars":[{"asInt":1,"traceId":"5b8efff798038103d269b633813fc60c","spanId":"EEE19B7EC3C1B174"}],
		"attributes":[{"key":"code","value":{"intValue":"503"}},{"key":"zone","value":{"boolValue":true}}]}]}}`)

func TestLabels(t *testing.T) {
	sink := decodeBoth(t, labelled)
	want := `m{code="503",instance="a",job="shop",resource_zone="east",service.instance.id="a",service.name="shop",` +
		`service_instance_id="a",service_name="shop",zone="true"} 2 1700000000123`
	if diff := cmp.Diff([]string{want}, sink.Lines()); diff != "" {
		t.Error(diff)
	}
}

func TestABadMetricDoesNotCostItsNeighbours(t *testing.T) {
	good := `{"name":"good",` + aGauge + `}`
	for cause, bad := range map[string]string{
		"no name":         `{` + aGauge + `}`,
		"neither":         `{"name":"m","gauge":{"dataPoints":[{}]}}`,
		"as cumulative":   `{"name":"m","sum":{"aggregationTemporality":1}}`,
		"one more bucket": `{"name":"m","histogram":{"dataPoints":[{"bucketCounts":[1],"explicitBounds":[1]}]}}`,
		"scale 21":        `{"name":"m","exponentialHistogram":{"dataPoints":[{"scale":21}]}}`,
	} {
		if sink := decodeBoth(t, request("", good, bad, good)); len(sink.Points) != 2 || len(sink.Rejected) != 1 || !strings.Contains(sink.Rejected[0].Cause, cause) {
			t.Errorf("%s: %+v", cause, sink)
		}
	}
	var sink wiretest.Sink
	if err := DecodeJSON(request("", `{"name":"m","gauge":{"dataPoints":[{"asDouble":"many"}]}}`, good), &sink); err != nil || len(sink.Points) != 1 || len(sink.Rejected) != 1 {
		t.Errorf("%v, %+v", err, sink)
	}
}

func TestWhatIsNoRequestIsAnError(t *testing.T) {
	for _, text := range []string{"", "[]", `{"resourceSpans":[]}`, `{"resourceMetrics":7}`, string(labelled[:40])} {
		if DecodeJSON([]byte(text), new(wiretest.Sink)) == nil {
			t.Errorf("%q passed", text)
		}
	}
	if DecodeProto(asProto(t, labelled)[:40], new(wiretest.Sink)) == nil {
		t.Error("a cut-off request passed")
	}
}

func FuzzDecode(f *testing.F) {
	histograms := request("", `{"name":"a","histogram":{"dataPoints":[{"count":3,"bucketCounts":[1,2],"explicitBounds":[1]}]}}`,
		`{"name":"b","exponentialHistogram":{"dataPoints":[{"count":3,"scale":2,"positive":{"offset":-9,"bucketCounts":[1,2]}}]}}`)
	for _, text := range [][]byte{labelled, histograms} {
		f.Add(text)
		f.Add(asProto(f, text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var sink wiretest.Sink
		_, _ = DecodeJSON(data, &sink), DecodeProto(data, &sink) // most inputs are no request
		for _, p := range sink.Points {
			if p.Metric == "" || p.Start != 0 && p.Start >= p.Time {
				t.Errorf("got %v from %d", p, p.Start)
			}
			if p.Buckets != nil {
				p.Buckets.Around(0.3, func(float64, float64) {})
			}
		}
	})
}
