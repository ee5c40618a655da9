// Package jsonrecord is what the JSON formats share: finding the records in a
// message, and reading numbers, labels and times as senders spell them.
package jsonrecord

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

// An Object is a JSON object whose values have not been read yet.
type Object map[string]json.RawMessage

// ParseObject reads an object. Null, or no value at all, is an empty one.
func ParseObject(value json.RawMessage) (Object, error) {
	var object Object
	if !Missing(value) && json.Unmarshal(value, &object) != nil {
		return nil, fmt.Errorf("%.40s is not a JSON object", value)
	}
	return object, nil
}

// Each calls read for every record of a message: one JSON value, an array of them, or several
// in a row. A record that is no JSON, or for which read fails, goes to sink.Reject.
func Each(message []byte, sink wire.Sink, read func(record json.RawMessage) error) {
	rest := bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\uFEFF")))
	for len(rest) > 0 {
		var value json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(rest))
		if err := decoder.Decode(&value); err != nil {
			end := nextRecord(rest, err)
			sink.Reject(bytes.TrimSpace(rest[:end]), fmt.Errorf("the record is not JSON: %w", err))
			rest = rest[end:]
			continue
		}
		for record := range Items(value) {
			if err := read(record); err != nil {
				sink.Reject(record, err)
			}
		}
		rest = bytes.TrimSpace(rest[decoder.InputOffset():])
	}
}

// nextRecord returns where to go on after bad JSON: at a line that opens an object, as in JSON Lines.
// It never steps back more than the line on which the decoder stopped, so that the work stays linear.
func nextRecord(text []byte, err error) int {
	stopped := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		stopped = min(int(syntax.Offset), stopped)
	}
	from := max(bytes.LastIndexByte(text[:stopped], '\n'), 0)
	if at := bytes.Index(text[from:], []byte("\n{")); at >= 0 {
		return from + at + 1
	}
	return len(text)
}

// Items yields the items of an array, or else the value itself.
func Items(value json.RawMessage) iter.Seq[json.RawMessage] {
	var items []json.RawMessage
	if !bytes.HasPrefix(value, []byte("[")) || json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	return slices.Values(items)
}

// Missing says whether a value is absent or null.
func Missing(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// Text returns a string, or a number or boolean as it is written. Anything else gives "".
func Text(value json.RawMessage) string {
	if Missing(value) || value[0] == '{' || value[0] == '[' {
		return ""
	}
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Number reads a number, bare or in quotes. True and false are 1 and 0.
func Number(value json.RawMessage) (float64, error) {
	switch text := strings.TrimSpace(Text(value)); text {
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	default:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("%.40s is not a number; write it like 1234.5", value)
		}
		return number, nil
	}
}

// Labels reads an object of labels, in order of name. A metric's name is left out.
func Labels(value json.RawMessage) ([]selector.Label, error) {
	object, err := ParseObject(value)
	if len(object) > wire.MaxLabels {
		return nil, fmt.Errorf("there are over %d", wire.MaxLabels)
	}
	delete(object, "__name__")
	var labels []selector.Label
	for _, name := range slices.Sorted(maps.Keys(object)) {
		labels = wire.AppendLabel(labels, name, Text(object[name]))
	}
	return labels, err
}
