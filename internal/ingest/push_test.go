package ingest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	writev2 "github.com/prometheus/client_golang/exp/api/remote/genproto/v2"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/testkit"
	"github.com/headroom-project/headroom/internal/wire/remotewrite"
	"github.com/headroom-project/headroom/internal/wire/wiretest"
)

// A sending is a request, with its headers as names and values in turn.
type sending struct {
	path    string
	body    []byte
	headers []string
}

func (s sending) to(in *Ingest) *httptest.ResponseRecorder {
	return s.streamTo(in, bytes.NewReader(s.body))
}

func (s sending) streamTo(in *Ingest, body io.Reader) *httptest.ResponseRecorder {
	mux, answer, request := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, s.path, body)
	for i := 0; i < len(s.headers); i += 2 {
		request.Header.Set(s.headers[i], s.headers[i+1])
	}
	in.Routes(mux)
	mux.ServeHTTP(answer, request)
	return answer
}

func (s sending) expect(t *testing.T, in *Ingest, status int, text string) *httptest.ResponseRecorder {
	t.Helper()
	answer := s.to(in)
	if answer.Code != status || !strings.Contains(answer.Body.String(), text) {
		t.Errorf("%s %q: %d %s, want %d %s", s.path, s.headers, answer.Code, answer.Body, status, text)
	}
	return answer
}

func remoteWriting(request []byte, headers ...string) sending {
	return sending{"/api/v1/write", snappy.Encode(nil, request), headers}
}

func gzipped(t *testing.T, path string, plain []byte) sending {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(plain)
	testkit.Must(t, err)
	testkit.Must(t, w.Close())
	return sending{path, packed.Bytes(), []string{"Content-Encoding", "gzip", "Content-Type", jsonType}}
}

func checkoutLines(n int) (lines []byte) {
	for i := range n {
		lines = fmt.Appendf(lines, "requests,app=checkout,pod=%d total=1\n", i)
	}
	return lines
}

func setLimits(t *testing.T, in *Ingest, section string) {
	cfg, err := config.Parse("test", []byte("ingest: "+section), config.Everything)
	testkit.Must(t, err)
	if in.Config == nil {
		in.Config = config.NewLive(cfg)
	}
	in.Config.Set(cfg)
}

const otlpUp = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},
	"scopeMetrics":[{"metrics":[{"name":"up","gauge":{"dataPoints":[{"asInt":1}%s]}}]}]}]}`

func TestEverySenderIsToldToRetryWithoutKafka(t *testing.T) {
	t.Parallel()
	in := newIngest(t, []string{testkit.FreeAddress(t)})
	for name, s := range map[string]sending{
		"remote write": remoteWriting(wiretest.RemoteWrite1(requests(0, 1, "app", "checkout"))),
		"OTLP":         gzipped(t, "/v1/metrics", fmt.Appendf(nil, otlpUp, "")),
		"Influx":       {path: "/write", body: checkoutLines(1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			header := s.expect(t, in, http.StatusServiceUnavailable, "Kafka").Header()
			if header.Get("Retry-After") == "" || header.Get("X-Prometheus-Remote-Write-Samples-Written") == "1" {
				t.Errorf("the headers are %v", header)
			}
		})
	}
}

func TestWhatCannotBeTakenIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	in := newIngest(t, testkit.Kafka(t))
	setLimits(t, in, "{max_body_size: 64KiB, max_samples: 10}")
	large := bytes.Repeat([]byte("\n"), 64<<10+1)
	for _, c := range []struct {
		sending
		status int
		text   string
	}{
		{sending{path: "/write", body: large}, 413, "64 KiB"},
		{gzipped(t, "/api/v2/write", large), 413, "max_body_size"},
		{gzipped(t, "/v1/metrics", large), 413, "max_body_size"},
		{gzipped(t, "/v1/observations", large), 413, "max_body_size"},
		{remoteWriting(large), 413, "max_body_size"},
		{remoteWriting(large, "User-Agent", "vmagent"), 400, "max_body_size"},
		{sending{path: "/api/v1/write", body: []byte{0xff, 0xff, 0xff, 0xff, 0x07, 0}}, 413, "max_body_size"}, // it claims 2 GiB
		{sending{path: "/write", body: checkoutLines(11)}, 413, "max_samples"},
		{sending{path: "/v1/observations", body: bytes.Repeat([]byte(`{"target":"search"}`+"\n"), 11)}, 413, "max_samples"},
		{sending{path: "/api/v1/write", body: []byte("up 1")}, 400, "snappy"},
		{remoteWriting([]byte("up 1")), 400, "WriteRequest"},
		{remoteWriting(nil, "Content-Type", protobufType+";proto=io.prometheus.write.v3.Request"), 415, "v2.Request"},
		{remoteWriting(nil, "Content-Encoding", "zstd"), 415, "zstd"},
		{sending{path: "/v1/metrics", body: []byte("{}")}, 415, jsonType},
		{gzipped(t, "/v1/metrics", []byte("{")), 400, `"code":3`},
		{sending{path: "/write?precision=weeks"}, 400, "precision"},
		{sending{path: "/query?q=SELECT+1"}, 400, "no queries"},
	} {
		c.expect(t, in, c.status, c.text)
	}
	if answer := (sending{path: "/write"}).streamTo(in, io.MultiReader(bytes.NewReader(large))); answer.Code != 413 {
		t.Errorf("with no declared length: %d", answer.Code)
	}
	sending{path: "/write", body: checkoutLines(10)}.expect(t, in, 204, "")
	if events := testkit.Events(t, in.Events, 0); len(events) != 1 || len(events[0].Samples) != 10 {
		t.Errorf("the log has %+v", events)
	}
}

func TestSendersWaitPastTheRateUntilAReloadLiftsIt(t *testing.T) {
	t.Parallel()
	in := newIngest(t, testkit.Kafka(t))
	setLimits(t, in, "{max_rate: 1}")
	lines := sending{path: "/write", body: checkoutLines(10)}
	lines.expect(t, in, 204, "")
	testkit.Eventually(t, func() error {
		answer := lines.to(in)
		return testkit.Expect(answer.Code == 503 && strings.Contains(answer.Body.String(), "max_rate"), "%d %s", answer.Code, answer.Body)
	})
	setLimits(t, in, "{max_rate: 1000000}")
	testkit.Eventually(t, func() error { return testkit.Expect(lines.to(in).Code == 204, "still refused") })
	for range 5 {
		lines.expect(t, in, 204, "")
	}
}

func TestRequestsInFlightAreBoundedAndOneThatBreaksOffIsRetried(t *testing.T) {
	t.Parallel()
	in := newIngest(t, []string{"unused:1"})
	setLimits(t, in, "{max_requests: 1}")
	body, sender := io.Pipe()
	first := make(chan int)
	go func() { first <- sending{path: "/write"}.streamTo(in, body).Code }()
	_, err := sender.Write([]byte("requests,app=checkout total=12"))
	testkit.Must(t, err)
	sending{path: "/write"}.expect(t, in, 503, "max_requests")
	sender.CloseWithError(io.ErrUnexpectedEOF)
	if status := testkit.Receive(t, first); status != 503 {
		t.Errorf("half a body got %d", status)
	}
	sending{path: "/write"}.expect(t, in, 204, "")
}

func TestBadRecordsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	brokers := testkit.Kafka(t)
	in := newIngest(t, brokers)
	in.DeadLetters, in.letterPatience = testkit.Topic(t, brokers, 1), time.Minute

	nextYear := wiretest.Sample("requests_total", time.Now().AddDate(1, 0, 0).UnixMilli(), 1, "app", "checkout")
	partial := remoteWriting(wiretest.RemoteWrite2(nextYear, requests(0, 1, "app", "checkout")), "Content-Type", protobufType+";proto="+string(remotewrite.V2))
	partial.expect(t, in, 400, "in the future")
	remoteWriting([]byte{0xff}).expect(t, in, 400, "")
	gzipped(t, "/v1/metrics", fmt.Appendf(nil, otlpUp, ",{}")).expect(t, in, 200, `{"partialSuccess":{"rejectedDataPoints":"1"`)
	sending{path: "/v1/observations", body: []byte("{\"target\":\"search\"}\nload=3")}.expect(t, in, 400, "line 2")
	long := "x" + strings.Repeat("é", maxLetterBytes)
	sending{path: "/write", body: append([]byte(strings.Repeat(long+"\n", 25)), checkoutLines(1)...)}.expect(t, in, 400, "partial write: line 1")

	if events := testkit.Events(t, in.Events, 0); len(events) != 4 {
		t.Errorf("the log has %+v", events)
	}
	var letters []deadLetter
	for len(letters) < 4+maxLetters {
		if lost := testutil.ToFloat64(in.letters.WithLabelValues("lost")); lost > 0 {
			t.Fatalf("%g letters are lost", lost)
		}
		records, err := in.DeadLetters.Fetch(t.Context(), 0, int64(len(letters)))
		testkit.Must(t, err)
		for _, r := range records {
			letters = append(letters, deadLetter{})
			testkit.Must(t, json.Unmarshal(r.Value, &letters[len(letters)-1]))
		}
	}
	last := letters[len(letters)-1]
	for i, ok := range []bool{
		letters[0].Version == 1 && letters[0].Source == "remote-write" && strings.HasPrefix(letters[0].Record, `requests_total{app="checkout"} 1`),
		bytes.Equal(letters[1].Binary, []byte{0xff}),
		letters[2].Source == "otlp" && strings.Contains(letters[2].Cause, `"up"`),
		letters[3].Source == "observations" && letters[3].Record == "load=3",
		last.Truncated && last.Size == len(long) && last.Record == long[:maxLetterBytes-1] && last.Omitted == 5,
	} {
		if !ok {
			t.Errorf("check %d fails on %.100v", i, append(letters[:4:4], last))
		}
	}
	if refused := testutil.ToFloat64(in.refused.WithLabelValues("influx")); refused != 25 {
		t.Errorf("%g lines are counted as refused", refused)
	}
}

func TestGoodDataPassesWithoutTheDeadLetterTopic(t *testing.T) {
	t.Parallel()
	in := newIngest(t, testkit.Kafka(t))
	in.DeadLetters = testkit.Topic(t, []string{testkit.FreeAddress(t)}, 1)
	for range 3 {
		gzipped(t, "/v1/metrics", fmt.Appendf(nil, otlpUp, ",{}")).expect(t, in, 200, "partialSuccess")
	}
	if events, lost := testkit.Events(t, in.Events, 0), testutil.ToFloat64(in.letters.WithLabelValues("lost")); len(events) != 3 || lost != 3 {
		t.Errorf("%d events, and %g letters lost", len(events), lost)
	}
}

// unselected returns requests of 2,000 series, a tenth of them of a metric that a signal reads with other labels.
func unselected() map[remotewrite.Version][]byte {
	series := make([]wiretest.Series, 2000)
	for i := range series {
		metric := fmt.Sprint("node_metric_", i%50)
		if i%10 == 0 {
			metric = "requests_total"
		}
		series[i] = wiretest.Sample(metric, millis(0), 1, "app", "other", "code", "200", "instance", fmt.Sprint("10.0.0.", i), "job", "shop", "zone", "east")
	}
	return map[remotewrite.Version][]byte{remotewrite.V1: wiretest.RemoteWrite1(series...), remotewrite.V2: wiretest.RemoteWrite2(series...)}
}

func decodingUnselected(t testing.TB, version remotewrite.Version, request []byte) func() {
	got, err := newPipeline(t, `load: {counter: 'requests_total{app=~"checkout|search"}'}`).in.newIntake("test", math.MaxInt)
	testkit.Must(t, err)
	return func() {
		if counts, err := remotewrite.Decode(request, version, got); err != nil || counts.Samples != 2000 {
			t.Fatal(counts, err)
		}
	}
}

func TestUnselectedSeriesCostNoAllocation(t *testing.T) {
	for version, request := range unselected() {
		// Not 0, since the race detector makes pools drop what they hold.
		if allocations := testing.AllocsPerRun(10, decodingUnselected(t, version, request)); allocations >= 200 {
			t.Errorf("%s: %g allocations for 2,000 series", version, allocations)
		}
	}
}

func BenchmarkUnselectedSeries(b *testing.B) {
	for version, request := range unselected() {
		b.Run(string(version), func(b *testing.B) {
			decode := decodingUnselected(b, version, request)
			b.ReportAllocs()
			for b.Loop() {
				decode()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/2000, "ns/series")
		})
	}
}

func TestAFloodOfBadRecordsIsRefusedWhole(t *testing.T) {
	t.Parallel()
	in := newIngest(t, []string{"unused:1"})
	setLimits(t, in, "{max_samples: 10}")
	for _, s := range []sending{
		{path: "/write", body: bytes.Repeat([]byte("x\n"), 11)},
		{path: "/v1/observations", body: bytes.Repeat([]byte("x\n"), 11)},
		{path: "/v1/alerts", body: []byte(`{"alerts":[0,0,0,0,0,0,0,0,0,0,0]}`)},
		remoteWriting(wiretest.RemoteWrite1(make([]wiretest.Series, 11)...)),
		gzipped(t, "/v1/metrics", fmt.Appendf(nil, otlpUp, strings.Repeat(",{}", 11))),
	} {
		s.expect(t, in, http.StatusRequestEntityTooLarge, "max_samples")
	}
}

func TestARejectedSampleDoesNotCountAsWritten(t *testing.T) {
	t.Parallel()
	in, nextYear := newIngest(t, testkit.Kafka(t)), time.Now().AddDate(1, 0, 0).UnixMilli()
	histogram := wiretest.Series{Labels: []string{"__name__", "duration_seconds"}, Histograms: []*writev2.Histogram{{Timestamp: nextYear}}}
	request := wiretest.RemoteWrite2(histogram, wiretest.Sample("requests_total", nextYear, 1, "app", "checkout"), requests(0, 1, "app", "checkout"), requests(0, 1))
	header := remoteWriting(request, "Content-Type", protobufType+";proto="+string(remotewrite.V2)).expect(t, in, 400, "and 1 more").Header()
	if header.Get("X-Prometheus-Remote-Write-Samples-Written") != "2" || header.Get("X-Prometheus-Remote-Write-Histograms-Written") != "0" {
		t.Errorf("the headers are %v", header)
	}
}

func TestNothingIsAcknowledgedBeforeTheTargetsAreRegistered(t *testing.T) {
	t.Parallel()
	in := newPipeline(t, loadSignal).in
	in.index.Store(newIndex(nil, in.Log))
	remoteWriting(wiretest.RemoteWrite1(requests(0, 1))).expect(t, in, http.StatusServiceUnavailable, "specs")
}
