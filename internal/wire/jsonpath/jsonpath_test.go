package jsonpath

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/internal/wire/wiretest"
	"github.com/headroom-project/headroom/internal/yamlfile"
)

func mapping(t testing.TB, text string) (m Mapping) {
	t.Helper()
	documents, err := yamlfile.Parse("test", []byte(text), nil)
	if err == nil {
		err = documents[0].Decode(&m)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

const nested = `{records: data.points, name: m, value: 'v[1]', time: $.at, labels: {app: '$.tags["app.name"]', shard: n}}`

var examples = []struct {
	name, mapping, message string
	want                   []string
	rejected               string
}{
	{"flat", `{metrics: {rps: stats.rps, up: ok, gone: nothing}, labels: {app: service}}`,
		`{"service":"shop","ok":true,"nothing":null,"stats":{"rps":" 1.5e2"}}`, []string{`rps{app="shop"} 150 0`, `up{app="shop"} 1 0`}, ""},
	{"records that name their metric", nested,
		`{"at":1700000000,"tags":{"app.name":"shop"},"data":{"points":[{"m":"a","v":[0,1],"n":7},{"v":[0,2]},{"m":"b","v":[0,3]}]}}`,
		[]string{`a{app="shop",shard="7"} 1 1700000000000`, `b{app="shop"} 3 1700000000000`}, "no metric's name at m"},
	{"an array", `{metrics: {a: v}}`, `[{"v":1}, 5, {"v":2}]`, []string{`a{} 1 0`, `a{} 2 0`}, "no value at v"},
	{"lines, with a BOM and a cut one", `{metrics: {a: v}}`, "\uFEFF{\"v\":1}\r\n{\"v\":\"2\r\n{\"v\":3}\r\n", []string{`a{} 1 0`, `a{} 3 0`}, "not JSON"},
	{"a line that lacks its brace", `{metrics: {a: v}}`, "{\"v\":1\n{\"v\":3}", []string{`a{} 3 0`}, "not JSON"},
	{"a bare number", `{metrics: {a: $}}`, `42`, []string{`a{} 42 0`}, ""},
	{"a bad value beside a good one", `{metrics: {a: x, b: y}}`, `{"x":"1,5","y":2}`, []string{`b{} 2 0`}, `x: "1,5" is not a number`},
	{"a layout", `{metrics: {a: v}, time: t, time_format: "02/01/2006 15:04"}`, `{"v":1,"t":"01/02/2024 00:00"}`, []string{`a{} 1 1706745600000`}, ""},
	{"an ambiguous date", `{metrics: {a: v}, time: t}`, `{"v":1,"t":"01/02/2024 00:00"}`, nil, "json.time_format"},
	{"a unit", `{metrics: {a: v}, time: t, time_format: unix_us}`, `{"v":1,"t":"5000000"}`, []string{`a{} 1 5000`}, ""},
	{"no time", `{metrics: {a: v}, time: t}`, `{"v":1}`, nil, "no time at t"},
	{"no records", nested, `{"data":{}}`, nil, "no records at data.points"},
}

func TestDecode(t *testing.T) {
	for _, e := range examples {
		var sink wiretest.Sink
		mapping(t, e.mapping).Decode([]byte(e.message), &sink)
		if diff := cmp.Diff(e.want, sink.Lines()); diff != "" {
			t.Errorf("%s:\n%s", e.name, diff)
		}
		if bad := sink.Rejected; e.rejected == "" && bad != nil || e.rejected != "" && (len(bad) != 1 || !strings.Contains(bad[0].Cause, e.rejected)) {
			t.Errorf("%s: rejected %+v", e.name, bad)
		}
	}
}

func TestUsualTimesNeedNoFormat(t *testing.T) {
	m := mapping(t, `{metrics: {a: v}, time: t}`)
	for _, at := range []string{`1700000000`, `1700000000.0`, `1.70000E+09`, `"1700000000000"`, `1700000000000000`, `1700000000000000000`,
		`"2023-11-14T22:13:20Z"`, `"2023-11-14T23:13:20.000+0100"`, `"2023-11-14 22:13:20"`, `"Tue, 14 Nov 2023 22:13:20 GMT"`, `"14/Nov/2023:22:13:20 +0000"`} {
		var sink wiretest.Sink
		if m.Decode([]byte(`{"v":1,"t":`+at+`}`), &sink); len(sink.Points) != 1 || sink.Points[0].Time != 1700000000000 {
			t.Errorf("%s: got %q, and rejected %+v", at, sink.Lines(), sink.Rejected)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, e := range examples {
		f.Add([]byte(e.message), "v[1]")
	}
	m := mapping(f, nested)
	f.Fuzz(func(t *testing.T, message []byte, path string) {
		if m.Value.UnmarshalText([]byte(path)) != nil {
			return
		}
		var sink wiretest.Sink
		m.Decode(message, &sink)
		for _, p := range sink.Points {
			if p.Metric == "" {
				t.Errorf("%q gave a point with no name", message)
			}
		}
	})
}
