package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/testkit"
)

var waveStart = time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)

// dailyWave is a load from 200 to 1000 that peaks at 06:00.
func dailyWave(at time.Time) float64 {
	return 600 + 400*math.Sin(2*math.Pi*at.Sub(waveStart).Hours()/24)
}

// waveRows writes a value and an epoch in a format, for each step of a noisy dailyWave.
func waveRows(format string, step time.Duration, count int) string {
	var text strings.Builder
	for i := range count {
		at := waveStart.Add(time.Duration(i) * step)
		fmt.Fprintf(&text, format, dailyWave(at)+20*math.Sin(float64(i*i)), at.Unix())
	}
	return text.String()
}

func forecastOf(t *testing.T, args ...string) []forecastPoint {
	t.Helper()
	out, err := run(t, append([]string{"forecast", "--json"}, args...)...)
	testkit.Must(t, err)
	var result forecastResult
	testkit.Must(t, json.Unmarshal([]byte(out), &result))
	return result.Points
}

func TestForecastFollowsTheDailyShapeAtTheFilesStep(t *testing.T) {
	const step, count = 10 * time.Minute, 14 * 144
	points := forecastOf(t, writeFile(t, "h.csv", waveRows("%.1f,%d\n", step, count)), "--horizon", "6h", "--quantiles", "0.9,0.1,0.5")
	if len(points) != 36 {
		t.Fatalf("%d points", len(points))
	}
	for i, p := range points {
		low, median, high, want := p.Quantiles["0.1"], p.Quantiles["0.5"], p.Quantiles["0.9"], dailyWave(p.Time)
		if !p.Time.Equal(waveStart.Add(time.Duration(count+i)*step)) || low >= median || median >= high || math.Abs(median-want) > want/10 {
			t.Errorf("point %d is %v, and the truth %.0f", i, p, want)
		}
	}
}

func TestForecastAtTheEdges(t *testing.T) {
	for name, c := range map[string]struct {
		text, horizon string
		points        int
	}{
		"two rows":                {waveRows("%.1f,%d\n", time.Minute, 2), "1h", 60},
		"zeros":                   {"2024-03-04 00:00,0\n2024-03-04 00:01,0\n", "5m", 5},
		"a week ahead":            {waveRows("%.1f,%d\n", time.Hour, 500), "7d", 168},
		"a step past the horizon": {waveRows("%.1f,%d\n", 6*time.Hour, 100), "1h", 1},
		"days":                    {waveRows("%.1f,%d\n", 24*time.Hour, 100), "3d", 3},
	} {
		points := forecastOf(t, writeFile(t, "h.csv", c.text), "--horizon", c.horizon, "--quantiles", "0.001,0.999")
		if len(points) != c.points {
			t.Errorf("%s: %d points", name, len(points))
		}
		for _, p := range points {
			if low, high := p.Quantiles["0.001"], p.Quantiles["0.999"]; low < 0 || low > high {
				t.Errorf("%s: %v", name, p)
			}
		}
	}
}

func TestForecastPrintsATableAndKeepsNotesApart(t *testing.T) {
	var out, notes strings.Builder
	cmd := Headroom()
	cmd.SetArgs([]string{"forecast", "-", "--horizon", "1m", "--time-zone", "Asia/Tokyo", "--decimal", "comma", "--date-order", "mdy", "--column", "b"})
	cmd.SetIn(strings.NewReader("t;a;b\n01/02/2024 09:00;1;1,500\n01/02/2024 09:01;1;1,500\n"))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	testkit.Must(t, Execute(t.Context(), cmd))
	for _, want := range []string{"Forecast of b", "50%", "2024-01-02 09:02:00 JST", "  1."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "Note") || !strings.Contains(notes.String(), "Note: A history of 2 samples") {
		t.Errorf("the notes are %q", &notes)
	}
}

func TestForecastExplainsBadFlags(t *testing.T) {
	file := writeFile(t, "h.csv", waveRows("%.1f,%d\n", time.Second, 10))
	server := "--prometheus http://" + testkit.FreeAddress(t)
	for args, want := range map[string]string{
		"":                                    "either one file",
		"FILE " + server:                      "either one file",
		"FILE --since 1d":                     "goes with --prometheus",
		"FILE --horizon 60":                   "no unit",
		"FILE --horizon -1h":                  "more than 0",
		"FILE --horizon 8d":                   "7d or less",
		"FILE --horizon 7d":                   "longer --step",
		"FILE --step 2d":                      "2d apart",
		"FILE --quantiles 90":                 "as 0.9",
		"FILE --quantiles NaN":                "as 0.9",
		"FILE --time-zone Mars":               "Europe/Berlin",
		"FILE --decimal x":                    "dot or comma",
		"FILE --date-order x":                 "dmy, mdy or ymd",
		server:                                "needs a --query",
		server + " --query up --header x":     "'Name: value'",
		server + " --query up --until +1h":    "such as 21d",
		server + " --query up --since soon":   "such as 21d",
		server + " --query up --since 10s":    "one step before",
		server + " --query up --since 20000d": "over the limit",
	} {
		fields := strings.Fields("forecast " + args)
		if len(fields) > 1 && fields[1] == "FILE" {
			fields[1] = file
		}
		if out, err := run(t, fields...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: no %q in: %v", args, want, err)
		}
	}
}

func TestForecastFromPrometheusIsThatOfTheFile(t *testing.T) {
	const count = 12_000 // more than one request holds
	url := testkit.Prometheus(t, testkit.PrometheusOptions{History: waveRows("load %.1f %d\n", time.Minute, count)})
	until := waveStart.Add((count - 1) * time.Minute).Format(time.RFC3339)
	got := forecastOf(t, "--prometheus", url, "--query", "sum(load)", "--until", until, "--header", "X-Scope-OrgID: a")
	want := forecastOf(t, writeFile(t, "h.csv", waveRows("%.1f,%d\n", time.Minute, count)))
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if _, err := run(t, "forecast", "--prometheus", url, "--query", "lode"); err == nil || !strings.Contains(err.Error(), "matched no series") {
		t.Error(err)
	}
}

func TestATinyForecastIsNotPrintedAsZero(t *testing.T) {
	out, err := run(t, "forecast", writeFile(t, "h.csv", waveRows("%.0fe-15,%d\n", time.Minute, 300)), "--horizon", "1m")
	if err != nil || !strings.Contains(out, "e-1") {
		t.Errorf("%v:\n%s", err, out)
	}
}
