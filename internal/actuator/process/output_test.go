package process

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
)

func TestOutputIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock stands still, so only the burst gets through
		var log strings.Builder
		output := strings.Repeat("x", 3*maxLineBytes) + "\n" + strings.Repeat("noise\n", lineBurst+4) + "unfinished"
		logLines(strings.NewReader(output), slog.New(slog.NewTextHandler(&log, nil)))
		for text, want := range map[string]int{
			"line=" + strings.Repeat("x", maxLineBytes) + "…\n": 1,
			"line=noise\n":     lineBurst - 1,
			`dropped" lines=6`: 1,
		} {
			if got := strings.Count(log.String(), text); got != want {
				t.Errorf("%.20q is logged %d times, want %d", text, got, want)
			}
		}
	})
}
