package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/history"
	"github.com/headroom-project/headroom/internal/yamlfile"
)

// A duration is a flag's length of time, in the units of a config: days and weeks too.
type duration time.Duration

func durationVar(cmd *cobra.Command, into *time.Duration, name, usage string) {
	cmd.Flags().Var((*duration)(into), name, usage)
}

func durationFlag(cmd *cobra.Command, name string, usual time.Duration, usage string) *time.Duration {
	durationVar(cmd, &usual, name, usage)
	return &usual
}

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which the help takes for no default
	}
	return history.Span(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := yamlfile.ParseDuration(text)
	*d = duration(parsed)
	return err
}

const momentForms = `RFC 3339, "2026-11-03 14:00" in local time, now, or a time from now such as -2h or +30m`

// A moment is a flag's point in time.
type moment struct{ time.Time }

func (m *moment) or(fallback time.Time) time.Time {
	if m.IsZero() {
		return fallback
	}
	return m.Time
}

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(text string) error {
	if text == "now" {
		text = "+0s"
	}
	if ahead, err := yamlfile.ParseDuration(text); err == nil && strings.ContainsAny(text[:1], "+-") {
		m.Time = time.Now().Add(ahead)
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			m.Time = at
			return nil
		}
	}
	return fmt.Errorf("expected %s", momentForms)
}
