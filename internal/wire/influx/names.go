package influx

import (
	"slices"
	"strconv"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

// send gives a sink each field under those of its names that it wants. Beside measurement_field,
// these are the names that the metric had before Telegraf's Prometheus input read it.
func (l *line) send(sink wire.Sink) {
	histogram := slices.ContainsFunc(l.fields, func(f field) bool { return f.name == "+Inf" })
	for _, f := range l.fields {
		add := func(metric string, labels []selector.Label) {
			for _, name := range slices.Compact([]string{metric, wire.Underscored(metric)}) {
				if sink.Wants(name) {
					sink.Add(wire.Point{Metric: name, Labels: labels, Time: l.time, Value: f.value})
				}
			}
		}
		if histogram && isNumber(f.name) {
			add(l.measurement+"_bucket", append(l.labels, selector.Label{Name: "le", Value: f.name}))
			continue
		}
		add(l.measurement+"_"+f.name, l.labels)
		switch {
		case l.measurement == "prometheus":
			add(f.name, l.labels)
		case f.name == "value" || f.name == "counter" || f.name == "gauge":
			add(l.measurement, l.labels)
		}
	}
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
