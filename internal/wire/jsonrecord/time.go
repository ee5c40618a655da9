package jsonrecord

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/headroom-project/headroom/internal/history"
)

// A TimeFormat is the unit of an epoch, such as "unix_ms", or a Go layout, such as
// "02/01/2006 15:04:05". The zero TimeFormat reads any spelling that is not ambiguous.
type TimeFormat string

var millisecondsPer = map[TimeFormat]float64{"unix": 1e3, "unix_ms": 1, "unix_us": 1e-3, "unix_ns": 1e-6}

// year10000 is in Unix milliseconds.
const year10000 = 253402300800e3

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *TimeFormat) UnmarshalText(text []byte) error {
	layout, probe := string(text), time.Date(2031, 11, 23, 19, 48, 0, 0, time.UTC)
	back, err := time.Parse(layout, probe.Format(layout))
	if millisecondsPer[TimeFormat(text)] == 0 && (err != nil || !back.Equal(probe)) {
		return errors.New(`expected unix, unix_ms, unix_us, unix_ns, or a Go layout with date and time, such as "02/01/2006 15:04:05"; RFC 3339 needs none`)
	}
	*f = TimeFormat(text)
	return nil
}

// Read returns a time in Unix milliseconds, or 0 for a missing one. A time with no zone is in UTC.
func (f TimeFormat) Read(value json.RawMessage) (int64, error) {
	if Missing(value) {
		return 0, nil
	}
	text := strings.TrimSpace(Text(value))
	if unit := millisecondsPer[f]; unit != 0 {
		epoch, err := strconv.ParseFloat(text, 64)
		if err != nil || !(epoch >= 0 && epoch*unit < year10000) {
			return 0, fmt.Errorf("%.40s is not a time in the format %s", value, f)
		}
		return int64(math.Round(epoch * unit)), nil
	}
	if f != "" {
		at, err := time.Parse(string(f), text)
		if err != nil {
			return 0, fmt.Errorf("%.40s is not a time in the format %q", value, f)
		}
		return at.UnixMilli(), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, err = history.ParseTime(text, history.Options{})
	}
	if err != nil {
		return 0, fmt.Errorf("%.40s is not a time, or can be read in two ways; write it like 2026-03-01T09:00:00Z or as an epoch, or state json.time_format", value)
	}
	return at.UnixMilli(), nil
}
