package chart

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestReductionKeepsPeaksAndTroughs(t *testing.T) {
	values := slices.Repeat([]float64{5}, 1_000_001)
	values[250_003], values[750_007] = 10, 1
	p := plot{points: len(values), top: 10}
	for _, path := range []string{p.line(values), p.band(values, values)} {
		if !strings.Contains(path, " 500 0 ") || !strings.Contains(path, " 1500 900 ") || len(path) > 20_000 {
			t.Errorf("a path of %d bytes lost an extreme, or is too long", len(path))
		}
	}
}

func TestGapsBreakShapes(t *testing.T) {
	p, values := plot{points: 5, top: 2}, []float64{1, 2, math.NaN(), math.Inf(1), 1}
	if got, want := p.line(values), "M0 500 0 500 500 0 M2000 500 2000 500 "; got != want {
		t.Errorf("the line is %q, want %q", got, want)
	}
	if got, want := p.band(nil, values), "M0 500 500 0 500 1000 0 1000 M2000 500 2000 1000 "; got != want {
		t.Errorf("the band is %q, want %q", got, want)
	}
}

func texts(labels []label) string {
	var all []string
	for _, l := range labels {
		all = append(all, l.Text)
	}
	return strings.Join(all, ", ")
}

func TestLabelsAreRound(t *testing.T) {
	for peak, want := range map[float64]string{13_400: "0, 5k, 10k, 15k", 0.27: "0, 0.1, 0.2, 0.3"} {
		if _, labels := (Chart{Top: peak}).valueAxis(); texts(labels) != want {
			t.Errorf("up to %v: got %s, want %s", peak, texts(labels), want)
		}
	}
	zone, err := time.LoadLocation("Europe/Prague")
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2025, 10, 24, 21, 40, 0, 0, zone) // two days before the clocks go back
	for span, want := range map[time.Duration]string{
		4 * time.Hour: "Oct 24 22:00, 23:00, Oct 25, 01:00", 4 * day: "Oct 25, Oct 26, Oct 27, Oct 28", 0: "",
	} {
		if got := texts(timeAxis(start, span)); got != want {
			t.Errorf("over %v: got %s, want %s", span, got, want)
		}
	}
}

func TestAnyDataGivesSafeHTML(t *testing.T) {
	const name = `"><script>`
	for _, values := range [][]float64{nil, {0}, {0, 0}, {math.NaN()}, {-1, math.MaxFloat64}, {5e-324, 0}} {
		html, err := Chart{Title: name, Step: time.Second, Lines: []Line{{Name: name, Values: values}}, Bands: []Band{{High: values}}}.HTML()
		if text := string(html); err != nil || strings.Contains(text, "<script") || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%v gave %s (%v)", values, text, err)
		}
	}
}
