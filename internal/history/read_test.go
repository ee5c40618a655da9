package history

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

var (
	gap   = math.NaN()
	start = time.Date(2024, 3, 25, 13, 0, 0, 0, time.UTC)
	// clean fills in the times of start and the three minutes after it.
	clean     = strings.NewReplacer("T0", "2024-03-25T13:00:00Z", "T1", "2024-03-25T13:01:00Z", "T2", "2024-03-25T13:02:00Z", "T3", "2024-03-25T13:03:00Z")
	berlin, _ = time.LoadLocation("Europe/Berlin")
)

func read(text string, opts Options) (Series, error) {
	return Read(strings.NewReader(clean.Replace(text)), opts)
}

func expect(t *testing.T, text string, opts Options, from time.Time, step time.Duration, values ...float64) Series {
	t.Helper()
	got, err := read(text, opts)
	if err != nil {
		t.Fatal(err)
	}
	want := Series{Start: from, Step: step, Values: values}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Series{}, "Name", "Notes"), cmpopts.EquateNaNs(), cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	return got
}

// minutes returns a CSV file with a row a minute.
func minutes(header string, count int, value func(i int) float64) string {
	var text strings.Builder
	fmt.Fprintln(&text, header)
	for i := range count {
		fmt.Fprintf(&text, "%d,%v\n", start.Unix()+60*int64(i), value(i))
	}
	return text.String()
}

// sameHistory holds spellings of 1200.5, 30 and 2500 at T0, T1 and T2.
var sameHistory = map[string]string{
	"plain":                   "timestamp,value\nT0,1200.5\nT1,30\nT2,2500\n",
	"no header":               "T0,1200.5\nT1,30\nT2,2500",
	"BOM and CRLF":            "\ufeff\"Time\",\"rps\"\r\nT0,1200.5\r\nT1,30\r\nT2,2500\r\n",
	"CR":                      "t,v\rT0,1200.5\rT1,30\rT2,2500\r",
	"semicolons":              "Zeit;Wert\nT0;1200,5\nT1;30\nT2;2500\n",
	"German thousands":        "Zeit;Wert\nT0;1.200,5\nT1;30\nT2;2.500\n",
	"French thousands":        "T0;1\u202f200,5\nT1;30\nT2;2\u00a0500\n",
	"Swiss thousands":         "T0;1'200.5\nT1;30\nT2;2'500\n",
	"quoted thousands":        "t,v\nT0,\"1,200.5\"\nT1,30\nT2,\"2,500\"\n",
	"tabs":                    "t\tempty\tv\nT0\t\t1200.5\nT1\t\t30\nT2\t\t2500\n",
	"spaces":                  "# time value\nT0   1200.5\nT1     30\nT2   2500\n",
	"pipes":                   "| t | v |\n|---|---|\n| T0 | 1200.5 |\n| T1 | 30 |\n| T2 | 2500 |\n",
	"sep line":                "sep=^\nt^v\nT0^1200.5\nT1^30\nT2^2500\n",
	"titles":                  "Requests, by the minute\nExported,2024-04-01 10:00\n\ntime,rps\n,req/s\nT0,1200.5\nT1,30\nT2,2500\n",
	"blank rows and a footer": "t,v\nT0,1200.5\n\n,\n# a remark\nT1,30\nT2,2500\n\nTotal,3730.5\n3 rows\n",
	"a row commented out":     "#2024-03-25 12:59,9\nT0,1200.5\nT1,30\n#T1,9\nT2,2500\n",
	"swapped columns":         "value,time\n1200.5,T0\n30,T1\n2500,T2\n",
	"newest first":            "t,v\nT2,2500\nT1,30\nT0,1200.5\n",
	"joined exports":          "t,v\nT0,1200.5\nT1,30\nt,v\nT1,30\nT2,2500\n",
	"a corrected row":         "t,v\nT0,1200.5\nT1,7\nT1,30\nT2,2500\n",
	"jitter":                  "t,v\n1711371601.2,1200.5\n1711371658.9,30\n1711371720.4,2500\n",
	"empty ends":              "t,v\n2024-03-25 12:59Z,\nT0,1200.5\nT1,30\nT2,2500\nT3,null\n",
	"row numbers":             ",ds,y\n0,T0,1200.5\n1,T1,30\n2,T2,2500\n",
	"other columns":           "time,host,Value,label\nT0,a,1200.5,0\nT1,a,30,1\nT2,a,2500,0\n",
	"date and clock apart":    "date,time,v\n25.03.2024,13:00,1200.5\n25.03.2024,13:01,30\n25.03.2024,13:02,2500\n",
	"short counts":            "t,v\nT0,1.2005K req/s\nT1,30 req/s\nT2,0.0025M req/s\n",
	"exponents":               "t,v\nT0,1.2005E+03\nT1,３０\nT2,2.5e3\n",
	"Prometheus": `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},
		"values":[[1711371600,"1200.5"],[1711371660,"30"],[1711371720,"2500"],[1711371780,"+Inf"]]}]}}`,
	"CloudWatch statistics": `{"Label":"Requests","Datapoints":[{"Timestamp":"T1","Sum":30,"Unit":"Count"},
		{"Timestamp":"T2","Sum":2500,"Unit":"Count"},{"Timestamp":"T0","Sum":1200.5,"Unit":"Count"}]}`,
	"CloudWatch pages": `{"MetricDataResults":[{"Id":"m","Timestamps":["T2","T1"],"Values":[2500,30]},{"Id":"m","Timestamps":["T0"],"Values":[1200.5]}]}`,
	"JSON records":     `[{"t":1711371600000,"v":1200.5},{"t":1711371660000,"v":"30"},{"t":1711371720000,"v":2500}]`,
}

func TestEverySpellingGivesTheSameHistory(t *testing.T) {
	for name, text := range sameHistory {
		t.Run(name, func(t *testing.T) { expect(t, text, Options{}, start, time.Minute, 1200.5, 30, 2500) })
	}
}

func TestUTF16AndGzip(t *testing.T) {
	plain := clean.Replace(sameHistory["plain"])
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, text, Options{}, start, time.Minute, 1200.5, 30, 2500)
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, plain)
	w.Close()
	if got, err := Read(&zipped, Options{}); err != nil || len(got.Values) != 3 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestTimeSpellings(t *testing.T) {
	for _, text := range []string{
		"2024-03-25T13:00:00.000Z", "2024-03-25t13:00z", "2024-03-25 13:00", "2024-03-25 18:30:00+05:30", "2024-03-25T08:00:00-0500",
		"2024-03-25 09:30:00-03:30", "2024-03-25 14:00:00+01", "2024-03-25 13:00:00,000", "2024-03-25 14:00:00 +0100 CET", "2024-03-25 13:00:00 UTC",
		"2024-03-25T14:00:00+01:00[Europe/Berlin]", "2024/03/25 13:00:00", "2024年3月25日 13:00",
		"25/03/2024 13:00", "3/25/2024 1:00 PM", "3/25/24, 1:00:00 p.m.", "25.03.2024 13:00:00", "25-Mar-24 13:00", "March 25th, 2024 at 1:00pm",
		"Mon, 25 Mar 2024 13:00:00 GMT", "Mon Mar 25 13:00:00 UTC 2024", "Mar 25, 2024 @ 13:00:00.000", "25/Mar/2024:06:00:00 -0700",
		"Mon Mar 25 2024 14:00:00 GMT+0100 (Central European Standard Time)",
		"20240325T130000Z", "20240325130000", "202403251300", "2024032513", "20240325 13:00",
		"1711371600", "1711371600.0", "1711371600000", "1711371600000000", "1711371600000000000", "1.7113716e9", "1,711,371,600",
	} {
		if got, err := ParseTime(text, Options{}); err != nil || !got.Equal(start) {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	if got, err := ParseTime("3/25/2024 12:00 AM", Options{}); err != nil || got.Hour() != 0 {
		t.Errorf("midnight: %v, %v", got, err)
	}
	for _, text := range []string{"2024-02-30", "2024-03-25 25:00", "2024-03-25 13:61", "3/25/2024 13:00 PM", "13:00", "2024-03", "840", "45376.54", "0001-01-01T00:00:00Z", "Marsh 25 2024"} {
		if got, err := ParseTime(text, Options{}); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func TestValues(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		opts Options
		want []float64
		note string
	}{
		"gaps":             {"T0,1\nT1,NaN\nT2,#DIV/0!\nT3,4", Options{}, []float64{1, gap, gap, 4}, "gaps, not zeros: 2 of 4"},
		"a missing row":    {"T0,1\nT2,3\nT3,0", Options{}, []float64{1, gap, 3, 0}, "1m from 2024-03-25T13:01:00Z"},
		"a negative":       {"T0,1\nT1,-1\nT2,3", Options{}, []float64{1, gap, 3}, "-1 at line 2"},
		"bytes":            {"T0,1.5 GiB\nT1,512 MiB\nT2,2 kB\nT3,0", Options{}, []float64{1.5 * (1 << 30), 512 << 20, 2000, 0}, "in B"},
		"percent":          {"T0,45%\nT1,5.5 %", Options{}, []float64{45, 5.5}, `"45%" is read as 45`},
		"durations":        {"T0,250 ms\nT1,1.5 s", Options{}, []float64{0.25, 1.5}, "in s"},
		"three decimals":   {"T0,1.234\nT1,5.678", Options{}, []float64{1.234, 5.678}, "--decimal comma"},
		"a decimal comma":  {"T0;1,234\nT1;5", Options{Decimal: Comma}, []float64{1.234, 5}, ""},
		"a thousand comma": {"T0;1,234\nT1;5", Options{Decimal: Dot}, []float64{1234, 5}, ""},
		"sized like times": {"1711371655,T0\n1711371699,T1", Options{}, []float64{1711371655, 1711371699}, ""},
		"by name":          {"t,a,ab\nT0,1,2\nT1,3,4", Options{Columns: []string{"A"}}, []float64{1, 3}, ""},
		"by part":          {"t,get,post\nT0,1,2\nT1,x,4", Options{Columns: []string{"os"}}, []float64{2, 4}, ""},
		"by number":        {"T0,1,2\nT1,3,4", Options{Columns: []string{"2"}}, []float64{2, 4}, ""},
		"under a comment":  {"# time a b\nT0 1 2\nT1 3 4", Options{Columns: []string{"a"}}, []float64{1, 3}, ""},
		"two summed":       {"t,a,b,c\nT0,1,2,4\nT1,8,16,32", Options{Columns: []string{"a", "c"}}, []float64{5, 40}, ""},
		"all summed":       {"t,a,b\nT0,1,2\nT1,,4\nT2,,\nT3,1,1", Options{Columns: []string{"all"}}, []float64{3, 4, gap, 2}, "the sum is of the others"},
		"by label":         {"t,host,v\nT0,web,1\nT0,db,2\nT1,web,3\nT1,db,4", Options{Columns: []string{"db"}}, []float64{2, 4}, ""},
		"a status":         {"t,state,v\nT0,ok,1\nT1,ok,2\nT2,bad,9\nT3,bad,4", Options{}, []float64{1, 2, 9, 4}, ""},
		"counters, then their sum": {"t,a,b\n2024-03-25 12:59Z,600,0\nT0,660,120\nT1,180,240", Options{Columns: []string{"all"}, Kind: Counter},
			[]float64{1 + 2, 3 + 2}, "rate a second"},
		"a longer step": {"T0,1\n2024-03-25 13:00:10Z,3\nT1,5\nT2,6", Options{Step: time.Minute}, []float64{2, 5, 6}, "averaged"},
		"one sample":    {"T0,1", Options{Step: time.Minute}, []float64{1}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := expect(t, c.text, c.opts, start, time.Minute, c.want...)
			if notes := strings.Join(got.Notes, " "); !strings.Contains(notes, c.note) {
				t.Errorf("no %q in %q", c.note, notes)
			}
		})
	}
}

func TestDateOrder(t *testing.T) {
	const text = "01/02/2024 00:00,1\n01/02/2024 01:00,2"
	expect(t, text, Options{DateOrder: DayFirst}, time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC), time.Hour, 1, 2)
	expect(t, text, Options{DateOrder: MonthFirst}, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), time.Hour, 1, 2)
	// One later row settles the rest.
	expect(t, "01/12/2024,1\n01/13/2024,2", Options{}, time.Date(2024, 1, 12, 0, 0, 0, 0, time.UTC), day, 1, 2)
	expect(t, "24/01/12,1\n24/01/13,2", Options{}, time.Date(2024, 1, 12, 0, 0, 0, 0, time.UTC), day, 1, 2)
}

func TestClockChanges(t *testing.T) {
	autumn := time.Date(2024, 10, 26, 23, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"D 01:30,1\nD 02:00,2\nD 02:30,3\nD 02:00,4\nD 02:30,5\nD 03:00,6",
		"D 03:00,6\nD 02:30,5\nD 02:00,4\nD 02:30,3\nD 02:00,2\nD 01:30,1",
		"D 01:30 CEST,1\nD 02:00 CET,4\nD 02:00 CEST,2\nD 02:30 CEST,3\nD 02:30 CET,5\nD 03:00 CET,6",
	} {
		expect(t, strings.ReplaceAll(text, "D", "2024-10-27"), Options{Zone: berlin}, autumn, 30*time.Minute, 1, 2, 3, 4, 5, 6)
	}
	expect(t, "2024-03-31 01:00,1\n2024-03-31 03:00,2", Options{Zone: berlin}, time.Date(2024, 3, 31, 0, 0, 0, 0, time.UTC), time.Hour, 1, 2)
}

func TestStepIsFoundThroughJitterAndHoles(t *testing.T) {
	for name, c := range map[string]struct {
		at   func(i int) float64
		want time.Duration
	}{
		"jitter":         {func(i int) float64 { return float64(15*i) + 2*math.Sin(float64(i*i)) }, 15 * time.Second},
		"an odd step":    {func(i int) float64 { return float64(61 * i) }, 61 * time.Second},
		"mostly holes":   {func(i int) float64 { return float64(60 * (i/3*6 + []int{0, 1, 3}[i%3])) }, time.Minute},
		"under a second": {func(i int) float64 { return float64(i) / 10 }, time.Second},
	} {
		var text strings.Builder
		for i := range 300 {
			fmt.Fprintf(&text, "%.3f,%d\n", float64(start.Unix())+c.at(i), i%7)
		}
		if got, err := read(text.String(), Options{}); err != nil || got.Step != c.want || !got.Start.Equal(start) {
			t.Errorf("%s: from %v by %v, %v", name, got.Start, got.Step, err)
		}
	}
}

func TestCountersAreNoticed(t *testing.T) {
	counter := minutes("t,v", 200, func(i int) float64 { return float64(i%150*100 + i*i%70) })
	if _, err := read(counter, Options{}); err == nil || !strings.Contains(err.Error(), "--counter") {
		t.Errorf("a counter with a restart: %v", err)
	}
	if got, err := read(counter, Options{Kind: Gauge}); err != nil || got.Values[1] != 101 {
		t.Errorf("a stated gauge: %v", err)
	}
	if got, err := read(minutes("t,v", 200, func(i int) float64 { return float64(i) }), Options{}); err != nil || !strings.Contains(fmt.Sprint(got.Notes), "--counter") {
		t.Errorf("a ramp: %v, %v", got.Notes, err)
	}
	if got, err := read(minutes("t,jobs_total", 200, func(i int) float64 { return float64(i % 5) }), Options{}); err != nil || len(got.Notes) > 0 {
		t.Errorf("a load: %v, %v", got.Notes, err)
	}
}

var refusals = map[string]struct {
	text string
	opts Options
	want []string
}{
	"empty":              {" \n", Options{}, []string{"empty"}},
	"only a header":      {"time,value\n", Options{}, []string{"no row has both"}},
	"a workbook":         {"PK\x03\x04\x00", Options{}, []string{"save the sheet as CSV"}},
	"day numbers":        {"t,v\n45376.5,1\n45376.6,2", Options{}, []string{"line 2", "spreadsheet"}},
	"date order":         {"t,v\n01/02/2024,1\n02/02/2024,2", Options{}, []string{"line 2", "1 February", "2 January", "--date-order"}},
	"mixed date orders":  {"13/01/2024,1\n01/14/2024,2", Options{}, []string{"line 2", "--date-order"}},
	"a comma":            {"t,v\nT0,987\nT1,\"1,234\"", Options{}, []string{"line 3", "1234", "1.234", "--decimal"}},
	"a dot":              {"t;v\nT0;1.234\nT1;987", Options{}, []string{"line 2", "--decimal"}},
	"mixed marks":        {"T0;1.5\nT1;2,5", Options{}, []string{"line 2", "--decimal"}},
	"a split number":     {"t,v\nT0,987\nT1,1,234", Options{}, []string{"line 3", "quotes"}},
	"an open quote":      {"t,v,remark\nT0,1,\nT1,2,\"oh\nT2,3,\nT3,4,", Options{}, []string{"line 3", "quote"}},
	"two columns":        {"t,a,b\nT0,1,2\nT1,3,4", Options{}, []string{"--column all", "1  a", "2  b"}},
	"two hosts":          {"t,host,v\nT0,a,1\nT1,a,2\nT0,b,3\nT1,b,4", Options{}, []string{"--column", "b v"}},
	"hosts out of phase": {"1711371600,a,1\n1711371607,b,9\n1711371660,a,1\n1711371667,b,9\n1711371720,a,1\n1711371727,b,9", Options{}, []string{"--column"}},
	"no such column":     {"t,a,b\nT0,1,2\nT1,3,4", Options{Columns: []string{"c"}}, []string{"matches no series", "2  b"}},
	"unlike sums":        {"t,a,b\nT0,1 kB,2%\nT1,3 kB,4%", Options{Columns: []string{"all"}}, []string{"different units"}},
	"mixed units":        {"T0,5 req/s\nT1,5 req/m", Options{}, []string{"line 2", "same unit"}},
	"a word":             {"sep=,\nT0,1\nT1,many\nT2,3", Options{}, []string{"line 3", `"many"`}},
	"a bad time":         {"T0,1\nnoon,2\nT2,3", Options{}, []string{"line 2", `"noon"`}},
	"a bad first time":   {"2024-13-45,1\nT1,2\nT2,3", Options{}, []string{"line 1", "not a time"}},
	"a bad last time":    {"T0,1\nT1,2\n2024-13-45,3", Options{}, []string{"line 3", "not a time"}},
	"repeated times":     {"T0,1\nT0,2\nT1,3\nT1,4", Options{}, []string{"line 1 and line 2", "--time-zone"}},
	"an abbreviation":    {"2024-03-25 13:00 CST,1\n2024-03-25 13:01 CST,2", Options{}, []string{"line 1", "--time-zone"}},
	"a skipped hour":     {"2024-03-31 01:30,1\n2024-03-31 02:30,2", Options{Zone: berlin}, []string{"line 2", "--time-zone"}},
	"a stray time":       {"T0,1\nT1,2\nT2,3\n2031-01-01,4", Options{}, []string{"line 4", "limit"}},
	"negatives":          {"T0,-1\nT1,-2", Options{}, []string{"line 1", "cannot be a load"}},
	"one sample":         {"t,v\nT0,1", Options{}, []string{"--step"}},
	"a named counter":    {"t,hits_total\nT0,1\nT1,2", Options{}, []string{"--counter"}},
	"cut JSON":           {"{\n\"Datapoints\": [\n{", Options{}, []string{"line 3", "cut off"}},
	"other JSON":         {`{"alerts":[]}`, Options{}, []string{"not a Prometheus"}},
	"no datapoints":      {`{"Datapoints":[]}`, Options{}, []string{"no series"}},
	"a saved error":      {`{"status":"error","errorType":"bad_data","error":"parse error"}`, Options{}, []string{"parse error"}},
	"uneven lists":       {`{"MetricDataResults":[{"Timestamps":["T0"],"Values":[]}]}`, Options{}, []string{"1 timestamps and 0 values"}},
}

func TestRefusalsNameTheCause(t *testing.T) {
	for name, c := range refusals {
		_, err := read(c.text, c.opts)
		for _, want := range c.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: no %q in: %v", name, want, err)
			}
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	tooLong := strings.NewReader(clean.Replace(sameHistory["plain"]) + strings.Repeat("\n", 2*maxPoints))
	for _, file := range []io.Reader{endless{}, tooLong, strings.NewReader(strings.Repeat(",", maxLineBytes+1))} {
		if _, err := Read(file, Options{}); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Error(err)
		}
	}
}

func TestRealExports(t *testing.T) {
	for name, c := range map[string]struct {
		column string
		step   time.Duration
		count  int
		first  float64
	}{
		"grafana-raw.csv":                       {"Busy User", 30 * time.Second, 754, 0.016833333333321817},
		"grafana-formatted.csv":                 {"RAM Used", 15 * time.Second, 61, 1.27 * (1 << 30)},
		"cloudwatch-get-metric-statistics.json": {"Maximum", time.Hour, 23, 46.88},
		"prometheus-range.json":                 {"1", time.Second, 301, 0.004754464285714286},
		"nab-ec2_cpu_utilization_5f5533.csv":    {"value", 5 * time.Minute, 4032, 51.846000000000004},
	} {
		data, err := os.ReadFile("../../../shared/data/raw/" + name)
		if err != nil {
			t.Skip("the sample exports are not beside the repository")
		}
		got, err := Read(bytes.NewReader(data), Options{Columns: []string{c.column}})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Step != c.step || len(got.Values) != c.count || got.Values[0] != c.first {
			t.Errorf("%s: %d values by %v, the first %v", name, len(got.Values), got.Step, got.Values[0])
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range sameHistory {
		f.Add(clean.Replace(text), false)
	}
	for _, c := range refusals {
		f.Add(clean.Replace(c.text), true)
	}
	f.Fuzz(func(t *testing.T, text string, settled bool) {
		var opts Options
		if settled {
			opts = Options{Columns: []string{"all"}, DateOrder: MonthFirst, Decimal: Comma, Zone: berlin, Kind: Counter}
		}
		s, err := Read(strings.NewReader(text), opts)
		if err != nil {
			return
		}
		if n := len(s.Values); s.Step < minStep || n == 0 || n > maxPoints || math.IsNaN(s.Values[0]+s.Values[n-1]) {
			t.Fatalf("%d values by %v, or a gap at an end", n, s.Step)
		}
		for _, value := range s.Values {
			if value < 0 || math.IsInf(value, 0) {
				t.Fatalf("a value of %v", value)
			}
		}
	})
}
