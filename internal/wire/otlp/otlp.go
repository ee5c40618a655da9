// Package otlp decodes OpenTelemetry's export requests for metrics.
//
// Each metric is unmarshalled by itself, and only if it is wanted, so that a bad one costs no other.
package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/protofield"
)

// A resource is the metrics of one process or host, still encoded.
type resource struct {
	Resource     json.RawMessage
	ScopeMetrics []scope
}

type scope struct {
	Scope   struct{ Name string }
	Metrics []json.RawMessage
}

// An encoding reads the parts of a resource.
type encoding struct {
	unmarshal func([]byte, proto.Message) error
	// head reads no more of a metric than its name and unit.
	head func([]byte) (name, unit string)
}

var (
	protoEncoding = encoding{proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal, protoHead}
	// OTLP's hex trace IDs pass for the base64 that protojson expects, and are not used.
	jsonEncoding = encoding{protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal, jsonHead}
)

// DecodeProto reads an ExportMetricsServiceRequest in protobuf. An error means that data is none.
func DecodeProto(data []byte, sink wire.Sink) error {
	err := eachField(data, 1, func(encoded []byte) error {
		if sink.Full() {
			return nil
		}
		r, err := splitResource(encoded)
		if err != nil {
			sink.Reject(encoded, fmt.Errorf("the metrics of a resource are damaged: %w", err))
		} else {
			protoEncoding.send(r, sink)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("not OTLP metrics in protobuf: %w", err)
	}
	return nil
}

func splitResource(encoded []byte) (r resource, err error) {
	r.Resource = lastField(encoded, 1)
	err = eachField(encoded, 2, func(encoded []byte) error {
		var s scope
		s.Scope.Name = string(lastField(lastField(encoded, 1), 1))
		err := eachField(encoded, 2, func(metric []byte) error {
			s.Metrics = append(s.Metrics, metric)
			return nil
		})
		r.ScopeMetrics = append(r.ScopeMetrics, s)
		return err
	})
	return r, err
}

func eachField(message []byte, number protowire.Number, visit func([]byte) error) error {
	fields := protofield.Read(message)
	for fields.Next() {
		if fields.Number == number && len(fields.Bytes) > 0 {
			if err := visit(fields.Bytes); err != nil {
				return err
			}
		}
	}
	return fields.Err()
}

// lastField returns nil for a field that is missing, or lies beyond damage.
func lastField(message []byte, number protowire.Number) (content []byte) {
	for fields := protofield.Read(message); fields.Next(); {
		if fields.Number == number {
			content = fields.Bytes
		}
	}
	return content
}

func protoHead(metric []byte) (name, unit string) {
	return string(lastField(metric, 1)), string(lastField(metric, 3))
}

// DecodeJSON reads an ExportMetricsServiceRequest in JSON, or several in a row. An error means that data is none.
func DecodeJSON(data []byte, sink wire.Sink) error {
	requests := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	for read := 0; ; read++ {
		var request map[string]json.RawMessage
		var resources []resource
		err := requests.Decode(&request)
		switch list := request["resourceMetrics"]; {
		case errors.Is(err, io.EOF) && read > 0:
			return nil
		case errors.Is(err, io.EOF):
			err = errors.New("it is empty")
		case list != nil:
			err = json.Unmarshal(list, &resources)
		case len(request) > 0:
			err = errors.New(`it has no "resourceMetrics"`)
		}
		if err != nil {
			return fmt.Errorf("not OTLP metrics in JSON: %w", err)
		}
		for _, r := range resources {
			jsonEncoding.send(r, sink)
		}
	}
}

func jsonHead(metric []byte) (name, unit string) {
	var head struct{ Name, Unit string }
	_ = json.Unmarshal(metric, &head) // a metric with no name is rejected
	return head.Name, head.Unit
}

func (e encoding) send(r resource, sink wire.Sink) {
	var described resourcepb.Resource
	var err error
	if len(r.Resource) > 0 && string(r.Resource) != "null" {
		err = e.unmarshal(r.Resource, &described)
	}
	if err == nil && len(described.GetAttributes()) > wire.MaxLabels {
		err = errTooManyAttributes
	}
	if err != nil {
		sink.Reject(r.Resource, fmt.Errorf("a resource cannot be read: %w", err))
		return
	}
	shared := resourceLabels(&described)
	for _, s := range r.ScopeMetrics {
		inherited := wire.AppendLabel(shared, "otel_scope_name", s.Scope.Name)
		for _, encoded := range s.Metrics {
			if sink.Full() {
				return
			}
			name, unit := e.head(encoded)
			if name == "" {
				sink.Reject(encoded, errors.New("a metric has no name"))
				continue
			}
			m := metric{sink: sink, name: name, unit: unitWords(unit), inherited: inherited}
			if !m.mayBeWanted() {
				continue
			}
			var decoded metricspb.Metric
			err := e.unmarshal(encoded, &decoded)
			if err == nil {
				err = m.send(&decoded)
			}
			if err != nil {
				sink.Reject(encoded, fmt.Errorf("the metric %.200q: %w", name, err))
			}
		}
	}
}
