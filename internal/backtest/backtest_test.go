package backtest

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/headroom-project/headroom/internal/history"
	"github.com/headroom-project/headroom/pkg/policy"
)

func seriesOf(step time.Duration, values ...float64) history.Series {
	return history.Series{Name: "requests", Start: time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC), Step: step, Values: values}
}

func flat(step time.Duration, points int, value float64) history.Series {
	return seriesOf(step, slices.Repeat([]float64{value}, points)...)
}

// waves is a daily wave with wandering noise and rare bursts, one point a minute.
func waves(span time.Duration) history.Series {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, span/time.Minute)
	var noise float64
	for i := range values {
		if noise = 0.9*noise + 0.03*random.NormFloat64(); random.IntN(2000) == 0 {
			noise += 0.5
		}
		values[i] = (1000 + 600*math.Sin(2*math.Pi*float64(i)/1440)) * math.Exp(noise)
	}
	return seriesOf(time.Minute, values...)
}

func mustRun(t testing.TB, series history.Series, o Options) *Result {
	t.Helper()
	r, err := Run(t.Context(), series, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustWorld(t *testing.T, series history.Series, o Options) *world {
	t.Helper()
	s, err := resolve(series, o)
	if err != nil {
		t.Fatal(err)
	}
	w, err := newWorld(series, s)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func asJSON(t *testing.T, r *Result) string {
	t.Helper()
	data, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRivalsAreAsStrongAsTheyClaim(t *testing.T) {
	var progress []float64
	r := mustRun(t, waves(day), Options{Price: 2, Progress: func(done float64) { progress = append(progress, done) }})
	static, hpa, tuned := r.Policy(Static), r.Policy(HPA), r.Policy(HPATuned)
	if !static.Met || static.Scalings != 0 || math.Abs(static.Cost-2*16*static.MeanReplicas) > 1e-6 {
		t.Errorf("static, for 16 hours at $2: %+v", static)
	}
	if smaller, err := r.world.score(t.Context(), Static, "", fixed(static.MeanReplicas-1)); err != nil || smaller.Met {
		t.Errorf("one replica fewer holds the SLO too (%v)", err)
	}
	if !tuned.Met || tuned.BudgetUsed < 0.5 || tuned.Cost > 0.9*min(hpa.Cost, static.Cost) {
		t.Errorf("tuning gave %+v, against %+v", tuned, hpa)
	}
	if own := r.Policy(Headroom); own.Scalings == 0 || own.Cost > hpa.Cost {
		t.Errorf("Headroom gave %+v, against %+v", own, hpa)
	}
	if !slices.IsSorted(progress) || progress[len(progress)-1] != 1 {
		t.Errorf("the progress went %v", progress)
	}
}

func TestOnlyTheSeedChangesTheResult(t *testing.T) {
	series := waves(6 * time.Hour)
	first := mustRun(t, series, Options{Seed: 1})
	if diff := cmp.Diff(asJSON(t, first), asJSON(t, mustRun(t, series, Options{Seed: 1}))); diff != "" {
		t.Error(diff)
	}
	if mustRun(t, series, Options{Seed: 2}).Policy(HPA).Late == first.Policy(HPA).Late {
		t.Error("another seed changed nothing")
	}
}

func TestAnyUnitGivesTheSameService(t *testing.T) {
	want := mustRun(t, flat(time.Minute, 120, 1), Options{}).Policy(Static).MeanReplicas
	for _, value := range []float64{1e-12, 1e308} {
		if got := mustRun(t, flat(time.Minute, 120, value), Options{}).Policy(Static).MeanReplicas; got != want {
			t.Errorf("values of %g need %v replicas, and values of 1 need %v", value, got, want)
		}
	}
}

func TestAMaximumTooLowIsAMissAndNoSaving(t *testing.T) {
	r := mustRun(t, waves(3*time.Hour), Options{Max: 5})
	for _, s := range r.Policies {
		if s.Met || s.Saving != nil || s.MeanReplicas > 5 {
			t.Errorf("%+v", s)
		}
	}
	if r.Verdict.Outcome != Misses || !strings.Contains(asJSON(t, r), "--max is too low") {
		t.Errorf("%+v", r.Verdict)
	}
}

func TestTunedHPAIsNeverWorseThanStatic(t *testing.T) {
	r := mustRun(t, waves(6*time.Hour), Options{Startup: new(6 * time.Hour), BusyReplicas: 30})
	if tuned := r.Policy(HPATuned); !tuned.Met || tuned.Cost > r.Policy(Static).Cost {
		t.Errorf("%+v", tuned)
	}
	hpa := mustRun(t, waves(6*time.Hour), Options{Startup: new(6 * time.Hour), HPAMin: 100}).Policy(HPA)
	if first := hpa.timeline.replicas[0]; first != 100 {
		t.Errorf("an HPA with a minimum of 100 began with %v", first)
	}
}

func TestGapsAreNotScored(t *testing.T) {
	series := waves(6 * time.Hour)
	for i := 200; i < 260; i++ {
		series.Values[i] = math.NaN()
	}
	r := mustRun(t, series, Options{})
	if s := r.Policy(Static); math.Abs(s.ReplicaHours-3*s.MeanReplicas) > 1e-9 || !strings.Contains(asJSON(t, r), "Gaps make up 16.7%") {
		t.Errorf("of 6 hours, 2 are warm-up and 1 a gap, but got %+v and %q", s, r.Notes)
	}
}

func TestRefusals(t *testing.T) {
	usual := flat(time.Minute, 120, 100)
	for want, c := range map[string]struct {
		series  history.Series
		options Options
	}{
		"fewer than two points":     {series: flat(time.Minute, 1, 5)},
		"needs at least 15 min":     {series: flat(time.Second, 300, 5)},
		"every value is zero":       {series: flat(time.Minute, 120, 0)},
		"too extreme":               {series: flat(time.Minute, 120, 1e-320)},
		"cut it, or lengthen":       {flat(day, 700, 5), Options{Interval: time.Second}},
		"between the years":         {series: flat(365*day, 400, 5)},
		"less than one request":     {series: seriesOf(time.Hour, 5, 0, 0, 0, 0, 0)},
		"nearly all gaps":           {series: seriesOf(time.Minute, append(append([]float64{1}, flat(0, 118, math.NaN()).Values...), 1)...)},
		"would fill":                {flat(time.Minute, 120, 1e12), Options{Capacity: 10}},
		"no number of replicas":     {usual, Options{Work: time.Second, Latency: 2 * time.Second}},
		"leaves too little":         {usual, Options{Warmup: new(day)}},
		"--slo-objective must be a": {usual, Options{Objective: 99}},
		"--capacity must be":        {usual, Options{Capacity: math.NaN()}},
		"at most two of":            {usual, Options{Work: time.Second, Workers: 2, Capacity: 2}},
		"above --max":               {usual, Options{HPAMin: 9, Max: 8}},
		"--time-zone":               {usual, Options{TimeZone: "Mars/Olympus"}},
	} {
		if _, err := Run(t.Context(), c.series, c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsNotStatedFollowsFromWhatIs(t *testing.T) {
	for name, c := range map[string]struct {
		options                       Options
		workers, work, latency, scale float64
	}{
		"nothing":           {Options{}, 4, 0.05, 0.5, 16},
		"latency":           {Options{Latency: 20 * time.Second}, 4, 2, 20, 0.4},
		"four nines":        {Options{Objective: 0.9999, Latency: 1300 * time.Millisecond}, 4, 0.1, 1.3, 8},
		"capacity":          {Options{Capacity: 200}, 10, 0.05, 0.5, 1},
		"a tiny capacity":   {Options{Capacity: 0.5}, 1, 2, 20, 1},
		"work and workers":  {Options{Work: time.Second, Workers: 8}, 8, 1, 10, 1},
		"capacity and size": {Options{Capacity: 200, Workers: 2, BusyReplicas: 3}, 2, 0.01, 0.1, 6},
	} {
		w := mustWorld(t, flat(time.Minute, 120, 100), c.options)
		got := []float64{float64(w.workers), w.work, w.spec.SLO.Latency.Seconds(), w.scale}
		if diff := cmp.Diff([]float64{c.workers, c.work, c.latency, c.scale}, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if s, err := resolve(flat(time.Hour, 24*365, 1), Options{}); err != nil || s.spec.Interval != time.Minute {
		t.Errorf("a year gave %+v, %v", s, err)
	}
}

func TestResample(t *testing.T) {
	gap := math.NaN()
	for name, c := range map[string]struct {
		series history.Series
		values []float64
		known  []bool
	}{
		"finer":   {seriesOf(30*time.Second, 1, 3, gap, gap, gap, 8), []float64{2, 5, 8}, []bool{true, false, true}},
		"coarser": {seriesOf(2*time.Minute, 0, gap, 8), []float64{0, 1, 3, 5, 7, 8}, []bool{true, true, false, false, true, true}},
	} {
		if values, known := resample(c.series, time.Minute, len(c.values)); !slices.Equal(values, c.values) || !slices.Equal(known, c.known) {
			t.Errorf("%s: got %v, %v", name, values, known)
		}
	}
}

// A script asks for its counts in turn, then for the last, and notes how many were ready.
type script struct{ counts, ready []int }

func (s *script) Step(obs policy.Observation) policy.Decision {
	s.ready = append(s.ready, int(obs.Ready.Value))
	return policy.Decision{Replicas: s.counts[min(len(s.ready), len(s.counts))-1]}
}

func TestStartingReplicasArePaidForAndGoFirst(t *testing.T) {
	w := mustWorld(t, flat(time.Minute, 15, 1), Options{Min: 10, BusyReplicas: 1, Startup: new(40 * time.Second), Warmup: new(time.Duration)})
	s := &script{counts: []int{14, 20, 13, 13, 13, 2, 0, 2}}
	got, err := w.run(t.Context(), s, unlimited, nil)
	if want := []int{10, 10, 10, 10, 13, 13, 2, 0, 0, 0, 0, 2}; err != nil || !slices.Equal(s.ready[:len(want)], want) {
		t.Errorf("ready were %v, want %v (%v)", s.ready, want, err)
	}
	if got.replicaTicks != 10+14+20+3*13+53*2 || got.starts != 12 || got.scalings != 6 || got.late < 4*15*70 {
		t.Errorf("%+v", got)
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		hours   float64
		met     bool
		outcome Outcome
		says    string
	}{
		{90, true, Wins, "10.0% less than HPA tuned"},
		{100.5, true, Ties, "about the same"},
		{120, true, Loses, "20.0% more than HPA tuned"},
		{10, false, Misses, "misses the SLO"},
	} {
		r := Result{Policies: []Score{
			{Name: Headroom, ReplicaHours: c.hours, Met: c.met}, {Name: Static, ReplicaHours: 300, Met: true},
			{Name: HPA, ReplicaHours: 50}, {Name: HPATuned, ReplicaHours: 100, Met: true},
		}}
		if v := r.judge(); v.Outcome != c.outcome || !strings.Contains(v.Summary, c.says) || !strings.Contains(v.Details[0], "is set misses") {
			t.Errorf("got %+v, want %q", v, c.says)
		}
	}
}

func TestCancelStopsARun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reached float64
	_, err := Run(ctx, waves(7*day), Options{Progress: func(done float64) { reached = done; cancel() }})
	if !errors.Is(err, context.Canceled) || reached == 1 {
		t.Errorf("got %v at %v", err, reached)
	}
}

func TestReportStandsAloneAndKeepsNamesAsText(t *testing.T) {
	series := waves(time.Hour)
	series.Name, series.Notes = "<script>alert(1)</script>", []string{"<img src=x>"}
	r := mustRun(t, series, Options{})
	var page strings.Builder
	if err := r.WriteReport(&page); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []string{"<script", "<img", "http:", "https:", "NaN", "ZgotmplZ"} {
		if strings.Contains(page.String(), bad) {
			t.Errorf("the page has %q", bad)
		}
	}
	for _, want := range []string{"&lt;script&gt;", r.Verdict.Summary, "--busy-replicas", "<svg"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestTheCloseUpFindsTheBurst(t *testing.T) {
	series := flat(time.Minute, 1440, 100)
	series.Values[1000] = 2000
	if s := mustRun(t, series, Options{}).roughest(); s.to-s.from != 960 || s.from > 3800 || s.to < 4200 {
		t.Errorf("the burst is at tick 4000, and the close-up is %+v", s)
	}
}

func BenchmarkThreeWeeks(b *testing.B) {
	series := waves(21 * day)
	for b.Loop() {
		mustRun(b, series, Options{})
	}
}
