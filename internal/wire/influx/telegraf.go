package influx

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/jsonrecord"
)

// DecodeTelegraf reads Telegraf's JSON, one metric or a batch. The points are those that its lines would give.
func DecodeTelegraf(message []byte, sink wire.Sink) {
	jsonrecord.Each(message, sink, func(record json.RawMessage) error {
		object, err := jsonrecord.ParseObject(record)
		if err != nil {
			return err
		}
		if jsonrecord.Missing(object["metrics"]) {
			return sendTelegraf(object, sink)
		}
		for item := range jsonrecord.Items(object["metrics"]) {
			if object, err = jsonrecord.ParseObject(item); err == nil {
				err = sendTelegraf(object, sink)
			}
			if err != nil {
				sink.Reject(item, err)
			}
		}
		return nil
	})
}

func sendTelegraf(metric jsonrecord.Object, sink wire.Sink) error {
	l := line{measurement: jsonrecord.Text(metric["name"])}
	fields, err := jsonrecord.ParseObject(metric["fields"])
	if err != nil || fields == nil || l.measurement == "" {
		return errors.New(`a Telegraf metric needs "name" and "fields"; is the format right?`)
	}
	if l.labels, err = jsonrecord.Labels(metric["tags"]); err != nil {
		return fmt.Errorf("tags: %w", err)
	}
	if l.time, err = jsonrecord.TimeFormat("").Read(metric["timestamp"]); err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value, err := jsonrecord.Number(fields[name]); err == nil { // other fields are text
			l.fields = append(l.fields, field{name, value})
		}
	}
	l.send(sink)
	return nil
}
