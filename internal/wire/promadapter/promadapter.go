// Package promadapter reads the JSON that prometheus-kafka-adapter writes.
package promadapter

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/jsonrecord"
)

// Decode hands the samples of a message to sink.
func Decode(message []byte, sink wire.Sink) {
	jsonrecord.Each(message, sink, func(record json.RawMessage) error { return decodeSample(record, sink) })
}

func decodeSample(record json.RawMessage, sink wire.Sink) error {
	sample, err := jsonrecord.ParseObject(record)
	if err != nil {
		return err
	}
	p := wire.Point{Metric: jsonrecord.Text(sample["name"])}
	if p.Metric == "" || jsonrecord.Missing(sample["value"]) {
		return errors.New(`a record of prometheus-kafka-adapter needs "name" and "value"; is the format right?`)
	}
	if !sink.Wants(p.Metric) {
		return nil
	}
	if p.Labels, err = jsonrecord.Labels(sample["labels"]); err != nil {
		return fmt.Errorf("labels: %w", err)
	}
	if p.Time, err = jsonrecord.TimeFormat("").Read(sample["timestamp"]); err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	if p.Value, err = jsonrecord.Number(sample["value"]); err != nil {
		return fmt.Errorf("value: %w", err)
	}
	// The adapter writes a stale marker as it does 0/0. Neither is a value, and the series expires by itself.
	if !math.IsNaN(p.Value) {
		sink.Add(p)
	}
	return nil
}
