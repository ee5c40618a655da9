// Package influx decodes Influx line protocol.
package influx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

// Precision reads the name of a timestamp's unit, as InfluxDB 1 or 2 spells it. The default is nanoseconds.
func Precision(name string) (time.Duration, error) {
	switch name {
	case "", "n", "ns":
		return time.Nanosecond, nil
	case "u", "us", "µ", "µs":
		return time.Microsecond, nil
	case "ms":
		return time.Millisecond, nil
	case "s":
		return time.Second, nil
	case "m":
		return time.Minute, nil
	case "h":
		return time.Hour, nil
	}
	return 0, fmt.Errorf("the precision must be ns, us, ms, s, m or h, not %.20q", name)
}

// Decode reads lines whose timestamps count units of precision. Each field that is a number or a
// boolean is a point of the metric measurement_field. A bad line is rejected whole.
func Decode(data []byte, precision time.Duration, sink wire.Sink) error {
	if precision <= 0 {
		return fmt.Errorf("the precision %s is not above 0", precision)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var l line
	for number := 1; len(data) > 0 && !sink.Full(); {
		text := data[:lineLength(data)]
		if err := l.read(text, precision); err != nil {
			sink.Reject(bytes.TrimSpace(text), fmt.Errorf("line %d: %w", number, err))
		} else {
			l.send(sink)
		}
		data, number = data[len(text):], number+bytes.Count(text, []byte("\n"))
	}
	return nil
}

// lineLength finds the end of the first line. A string may hold line breaks, but
// only if the line then reads well: an unclosed quote must not swallow its neighbours.
func lineLength(data []byte) int {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 {
		return len(data)
	}
	if !bytes.Contains(data[:end], []byte(`="`)) || quotes(data[:end])%2 == 0 {
		return end
	}
	const longestString = 64 << 10 // as in InfluxDB
	longer := end
	for more := range bytes.Lines(data[end:min(len(data), end+longestString)]) {
		if longer += len(more); quotes(more)%2 == 1 {
			if first, whole := new(line), new(line); first.read(data[:end], 1) != nil && whole.read(data[:longer], 1) == nil {
				return longer
			}
			break
		}
	}
	return end
}

// quotes counts those that are not escaped.
func quotes(text []byte) (count int) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			count++
		}
	}
	return count
}

type line struct {
	measurement string
	labels      []selector.Label
	fields      []field
	time        int64
}

type field struct {
	name  string
	value float64
}

func (l *line) read(text []byte, precision time.Duration) error {
	l.labels, l.fields = l.labels[:0], l.fields[:0]
	if len(text) == 1 && text[0] == '\n' {
		return nil // not worth a decoder
	}
	d := lineprotocol.NewDecoderWithBytes(text)
	if !d.Next() {
		return nil // blank, or a comment
	}
	err := l.readParts(d, precision)
	if syntax, ok := errors.AsType[*lineprotocol.DecodeError](err); ok {
		return fmt.Errorf("column %d: %w", syntax.Column, syntax.Err)
	}
	return err
}

func (l *line) readParts(d *lineprotocol.Decoder, precision time.Duration) error {
	measurement, err := d.Measurement()
	if err != nil {
		return err
	}
	l.measurement = string(measurement)
	for tags := 0; ; tags++ {
		key, value, err := d.NextTag()
		if err != nil {
			return err
		}
		if key == nil {
			break
		}
		if tags == wire.MaxLabels {
			return fmt.Errorf("it has over %d tags", wire.MaxLabels)
		}
		l.labels = wire.AppendLabel(l.labels, string(key), string(value))
	}
	for {
		key, value, err := d.NextField()
		if err != nil {
			return err
		}
		if key == nil {
			break
		}
		if number, ok := asNumber(value); ok {
			l.fields = append(l.fields, field{string(key), number})
		}
	}
	stamp, err := d.TimeBytes()
	if err == nil {
		l.time, err = milliseconds(stamp, precision)
	}
	return err
}

func asNumber(v lineprotocol.Value) (float64, bool) {
	switch v.Kind() {
	case lineprotocol.Float:
		return v.FloatV(), true
	case lineprotocol.Int:
		return float64(v.IntV()), true
	case lineprotocol.Uint:
		return float64(v.UintV()), true
	case lineprotocol.Bool:
		if v.BoolV() {
			return 1, true
		}
		return 0, true
	default:
		return 0, false
	}
}

func milliseconds(stamp []byte, precision time.Duration) (int64, error) {
	if stamp == nil {
		return 0, nil
	}
	units, err := strconv.ParseInt(string(stamp), 10, 64)
	if err != nil || units < 0 || units > math.MaxInt64/int64(precision) {
		return 0, fmt.Errorf("the time %.30s is out of range in units of %s; check the precision", stamp, precision)
	}
	// Today in seconds, milliseconds or microseconds, when read as a finer unit, falls in January 1970.
	since := time.Duration(units) * precision
	if units >= 1e9 && since < 365*24*time.Hour {
		return 0, fmt.Errorf("the time %s is in 1970 in units of %s; check the precision", stamp, precision)
	}
	return since.Milliseconds(), nil
}
