package prometheus

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/backtest"
	"github.com/headroom-project/headroom/internal/testkit"
)

func wave(at time.Duration) float64 { return 400 + 300*math.Sin(2*math.Pi*at.Hours()/24) }

func TestBacktestOnTheSignalsOfAConfig(t *testing.T) {
	t.Parallel()
	history := newRecorder(4 * day)
	// A replica is full at 100 requests a second.
	for app, replicas := range map[string]float64{"roomy": 30, "snug": 9, "capped": 9, "opaque": 12} {
		history.counter(fmt.Sprintf(`requests_total{app=%q}`, app), wave)
		history.gauge(fmt.Sprintf(`replicas{app=%q}`, app), steady(replicas))
		if app != "opaque" {
			history.gauge(fmt.Sprintf(`busy{app=%q}`, app), course(wave).times(1/(100*replicas)))
		}
	}
	history.histogram("duration_seconds", `app="roomy"`, wave, 0.04, map[string]float64{"0.5": 0.998, "+Inf": 1})
	history.counter(`requests_total{app="uncounted"}`, wave)
	server := history.serve(t)
	path := writeConfig(t, fmt.Sprintf(`
sources: {prometheus: [{name: main, url: %q}]}
targets:
  - {name: pushed, slo: {latency: 1s}}
  - {name: mailer, slo: {age: 1m}}
rules:
  - for_each: app
    slo: {latency: 500ms}
    overrides: {capped: {replicas: {max: 5}}}
    signals: {load: {counter: requests_total}, ready: {gauge: replicas}, utilization: {gauge: busy}, latency: {histogram: duration_seconds}}
`, server))

	t.Run("all", func(t *testing.T) {
		out, err := headroom(t, "backtest", "--all", "--config", path, "--json")
		testkit.Must(t, err)
		var ranking backtest.Ranking
		testkit.Must(t, json.Unmarshal([]byte(out), &ranking))
		var order []string
		for _, r := range ranking.Targets {
			order = append(order, fmt.Sprintf("%s:%s:%s", r.Name, r.Risk, r.CapacityBasis))
		}
		if fmt.Sprint(order) != "[roomy:low:utilization snug:low:utilization opaque:medium:guessed capped:high:utilization]" {
			t.Fatal(order)
		}
		roomy, capped := ranking.Targets[0], ranking.Targets[3]
		if roomy.Actual.MeanReplicas != 30 || math.Abs(roomy.Capacity-100) > 1 || math.Abs(*roomy.Actual.Late-0.002) > 1e-6 || *roomy.Saving < 0.7 || *roomy.Saving > 1-4.0/30 {
			t.Errorf("%+v", roomy)
		}
		if capped.Saving != nil || capped.Actual.Late != nil {
			t.Errorf("%+v", capped)
		}
		text, err := headroom(t, "backtest", "--all", "--config", path)
		testkit.Must(t, err)
		mustContain(t, text, "the target consumes a queue", "the target has no load signal", `the ready signal has no history`, "Capacity: guessed", "on 2 of 4 targets")
	})
	t.Run("one target of a rule", func(t *testing.T) {
		out, err := headroom(t, "backtest", "--config", path, "--target", "roomy", "--interval", "1m")
		testkit.Must(t, err)
		mustContain(t, out, "full at 100/s", "hpa-tuned", "a mean of 30.0 replicas", "0.2% of requests were late")
	})
	t.Run("a query", func(t *testing.T) {
		out, err := headroom(t, "backtest", "--prometheus", server, "--query", `sum(rate(requests_total{app="snug"}[2m]))`, "--since", "1d", "--interval", "1m", "--capacity", "100")
		testkit.Must(t, err)
		mustContain(t, out, "a mean of 400/s", "hpa-tuned")
	})
	t.Run("refusals", func(t *testing.T) {
		for want, args := range map[string][]string{
			"takes no file":             {"--all", "--config", path, "load.csv"},
			"does not go with --all":    {"--all", "--config", path, "--capacity", "9"},
			"90 days":                   {"--all", "--config", path, "--since", "400d"},
			"rank them with --all":      {"--config", path},
			`app="nobody"`:              {"--config", path, "--target", "nobody"},
			"has no sources.prometheus": {"--all", "--config", writeConfig(t, "targets: [{name: a, slo: {latency: 1s}}]")},
		} {
			_, err := headroom(t, append([]string{"backtest"}, args...)...)
			mustContain(t, fmt.Sprint(err), want)
		}
	})
}
