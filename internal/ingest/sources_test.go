package ingest

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/headroom-project/headroom/internal/source"
)

func TestASourceIsLoggedOnlyWhenItsOutcomeChanges(t *testing.T) {
	var log bytes.Buffer
	in := New(Options{Log: slog.New(slog.NewTextHandler(&log, nil)), Metrics: prometheus.NewRegistry()})
	health, down := in.newHealth("prometheus/main"), errors.New("down")
	for _, err := range []error{errNoSpecs, nil, down, down, down, source.ErrEmpty, source.ErrEmpty, nil, nil} {
		health.report("rps", err)
		health.report("other", nil)
	}
	if text := log.String(); strings.Count(text, "could not read") != 2 || strings.Count(text, "again") != 1 {
		t.Errorf("the log is\n%s", text)
	}
	for outcome, want := range map[string]float64{"ok": 12, "failed": 3, "empty": 2} {
		if got := testutil.ToFloat64(in.polls.WithLabelValues("prometheus/main", outcome)); got != want {
			t.Errorf("%s is counted %v times", outcome, got)
		}
	}
}
