package otlp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

var (
	units = map[string]string{
		"ns": "nanoseconds", "us": "microseconds", "μs": "microseconds", "µs": "microseconds", "ms": "milliseconds",
		"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "%": "percent", "1": "ratio",
		"By": "bytes", "KiBy": "kibibytes", "MiBy": "mebibytes", "GiBy": "gibibytes",
		"Hz": "hertz", "W": "watts", "J": "joules", "Cel": "celsius",
	}
	perUnits = map[string]string{"s": "second", "m": "minute", "min": "minute", "h": "hour", "d": "day"}
)

// unitWords spells a UCUM unit as Prometheus does: "By/s" is "bytes_per_second", and "{request}" is nothing.
func unitWords(unit string) string {
	unit, per, _ := strings.Cut(unit, "/")
	var words []string
	if unit != "" && !strings.Contains(unit, "{") && (unit != "1" || per == "") {
		words = append(words, cmp.Or(units[unit], unit))
	}
	if per != "" && !strings.Contains(per, "{") {
		words = append(words, "per", cmp.Or(perUnits[per], per))
	}
	return wire.Underscored(strings.Join(words, "_"))
}

type kind int

const (
	gauge kind = iota
	counter
	distribution // a histogram or a summary
)

// names returns what a signal may call the metric: its name as sent, that with underscores, and Prometheus's name for it.
func (m *metric) names(of kind) []string {
	plain := wire.Underscored(m.name)
	full := plain
	if of == counter {
		full = strings.TrimSuffix(full, "_total")
	}
	if m.unit != "" && (m.unit != "ratio" || of == gauge) && !strings.Contains(full+"_", "_"+m.unit+"_") {
		full += "_" + m.unit
	}
	if of == counter {
		full += "_total"
	}
	return slices.Compact([]string{m.name, plain, full})
}

func (m *metric) mayBeWanted() bool {
	return slices.ContainsFunc(m.names(gauge), m.sink.Wants) || slices.ContainsFunc(m.names(counter), m.sink.Wants) ||
		slices.ContainsFunc(m.names(distribution), func(name string) bool {
			return m.sink.Wants(name+"_count") || m.sink.Wants(name+"_sum") || m.sink.Wants(name+"_bucket")
		})
}

// resourceLabels has every attribute, since any may be what tells two replicas apart, and Prometheus's job and instance.
func resourceLabels(r *resourcepb.Resource) []selector.Label {
	labels := appendAttributes(nil, r.GetAttributes())
	job := selector.Value(labels, "service.name")
	if namespace := selector.Value(labels, "service.namespace"); namespace != "" && job != "" {
		job = namespace + "/" + job
	}
	labels = wire.AppendLabel(labels, "job", job)
	return wire.AppendLabel(labels, "instance", selector.Value(labels, "service.instance.id"))
}

func appendAttributes(labels []selector.Label, attributes []*commonpb.KeyValue) []selector.Label {
	for _, a := range attributes {
		labels = wire.AppendLabel(labels, a.GetKey(), text(a.GetValue()))
	}
	return labels
}

func text(value *commonpb.AnyValue) string {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *commonpb.AnyValue_DoubleValue:
		return strconv.FormatFloat(v.DoubleValue, 'f', -1, 64)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	default: // a list, a map or bytes serves only to tell series apart
		encoded, _ := proto.Marshal(value) // it has just been unmarshalled
		return string(encoded)
	}
}
