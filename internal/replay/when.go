package replay

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-project/headroom/internal/yamlfile"
)

// A when is a time in an expectation: a full one, a time of day, or so long after the recording's start.
type when struct {
	text   string
	layout string // empty for a duration
	after  time.Duration
}

var (
	timeOfDayLayouts = []string{"15:04", time.TimeOnly}
	dateLayouts      = []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"}
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *when) UnmarshalText(text []byte) (err error) {
	if w.text = string(text); strings.HasPrefix(w.text, "+") {
		w.after, err = yamlfile.ParseDuration(w.text)
		return err
	}
	for _, layouts := range [][]string{timeOfDayLayouts, dateLayouts} {
		for _, w.layout = range layouts {
			if _, err := time.Parse(w.layout, w.text); err == nil {
				return nil
			}
		}
	}
	return errors.New(`expected a time of day such as 09:02, a full time such as "2026-11-03 09:02", or +5m for so long after the recording's start`)
}

func (w *when) String() string { return w.text }

// within returns the time that w means in a recording. A time of day is the one in it, or else the nearest.
func (w *when) within(from, until time.Time, zone *time.Location) (time.Time, error) {
	if w.layout == "" {
		return from.Truncate(time.Second).Add(w.after), nil
	}
	at, err := time.ParseInLocation(w.layout, w.text, zone)
	if err != nil || strings.HasPrefix(w.layout, "2006") {
		return at, err
	}
	year, month, day := from.In(zone).Date()
	on := func(day int) time.Time {
		return time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), 0, zone)
	}
	if on(day).Before(from) {
		day++
	}
	switch next, before := on(day), on(day-1); {
	case !on(day + 1).After(until):
		return at, fmt.Errorf("%s comes more than once in the recording; add the date", w.text)
	case from.Sub(before) < next.Sub(until):
		return before, nil
	default:
		return next, nil
	}
}
