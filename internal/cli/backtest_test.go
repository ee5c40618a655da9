package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headroom-project/headroom/internal/testkit"
)

func backtestHistory(t *testing.T) string {
	var rows strings.Builder
	rows.WriteString("timestamp,value\n")
	for minute := range 180 {
		fmt.Fprintf(&rows, "2025-03-03T%02d:%02d:00Z,%d\n", minute/60, minute%60, 500+minute%40*5)
	}
	return writeFile(t, "load.csv", rows.String())
}

func TestBacktestPrintsOnlyJSONAndWritesTheReport(t *testing.T) {
	report := filepath.Join(t.TempDir(), "out.html")
	out, err := run(t, "backtest", backtestHistory(t), "--json", "--report", report)
	testkit.Must(t, err)
	var result struct{ Policies []map[string]any }
	testkit.Must(t, json.Unmarshal([]byte(out), &result))
	var names []any
	for _, p := range result.Policies {
		names = append(names, p["name"])
		for _, key := range []string{"mean_replicas", "late", "scalings"} {
			if _, ok := p[key].(float64); !ok {
				t.Errorf("%v has no number for %s", p["name"], key)
			}
		}
	}
	if got := fmt.Sprint(names); got != "[headroom static hpa hpa-tuned q-learning]" {
		t.Errorf("the policies are %s", got)
	}
	if page, err := os.ReadFile(report); err != nil || !strings.Contains(string(page), "<svg") {
		t.Errorf("the report has no chart (%v)", err)
	}
}

const backtestConfig = `targets:
  - {name: cart, slo: {latency: 1s}}
  - {name: checkout, mode: shadow, startup: 5m, capacity: 100, time_zone: Asia/Tokyo,
     slo: {latency: 300ms, objective: 0.995}, replicas: {min: 3, max: 40}}
`

func TestBacktestFlagsOutrankTheTarget(t *testing.T) {
	out, err := run(t, "backtest", backtestHistory(t), "--config", writeFile(t, "h.yaml", backtestConfig),
		"--target", "checkout", "--max", "30", "--hpa-window", "0s")
	testkit.Must(t, err)
	for _, want := range []string{
		"99.5% of requests within 300 ms", "full at 100/s", "values × 1:", "5 min, paid for", "3 to 30", "Asia/Tokyo", "min 3, window 0 s",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestBacktestRefusesUnclearFlags(t *testing.T) {
	file, cfg := backtestHistory(t), writeFile(t, "h.yaml", backtestConfig)
	for want, flags := range map[string][]string{
		"name one with --target":  {"--config", cfg},
		`"checkout"`:              {"--config", cfg, "--target", "chekout"},
		"--target needs --config": {"--target", "cart"},
		"--max must be above 0":   {"--max", "0"},
		"would overwrite":         {"--report", file},
		"overwrite " + cfg:        {"--config", cfg, "--target", "cart", "--report", cfg},
		"--warmup of 7 days":      {"--warmup", "7d"},
	} {
		if _, err := run(t, append([]string{"backtest", file}, flags...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", flags, err, want)
		}
	}
}
