// Package exposition decodes Prometheus's text format.
package exposition

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

// Decode reads an endpoint's page. Samples with no time of their own get at. After an error, sink has been given nothing.
func Decode(page io.Reader, endpoint []selector.Label, at int64, sink wire.Sink) error {
	wanted, err := wantedLines(page, sink.Wants)
	if err != nil {
		return err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(wanted)
	if err != nil {
		return fmt.Errorf("the answer is not in Prometheus's text format: %w", err)
	}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			when := at
			if m.TimestampMs != nil {
				when = m.GetTimestampMs()
			}
			sink.Add(wire.Point{Metric: name, Labels: withEndpoint(m.GetLabel(), endpoint), Time: when, Value: m.GetUntyped().GetValue()})
		}
	}
	return nil
}

// wantedLines blanks every line but the samples of the metrics that some signal
// reads. That spares parsing most of a page, and with the TYPE comments gone, a
// histogram stays the plain series that every other source sends too.
func wantedLines(page io.Reader, wants func(metric string) bool) (*bytes.Buffer, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		switch end := bytes.IndexAny(line, "{ \t"); {
		case bytes.HasPrefix(line, []byte("<")):
			return nil, errors.New("the answer is a web page, not metrics; is the path right?")
		case end == 0 || end > 0 && wants(string(line[:end])): // a name in quotes stands inside the braces
			wanted.Write(line)
		}
		wanted.WriteByte('\n') // errors keep their line numbers
	}
	return &wanted, lines.Err()
}

// withEndpoint adds the endpoint's labels. As in Prometheus, a series' own label of the same name gets the prefix "exported_".
func withEndpoint(own []*dto.LabelPair, endpoint []selector.Label) []selector.Label {
	labels := slices.Grow(slices.Clone(endpoint), len(own))
	for _, pair := range own {
		l := selector.Label{Name: pair.GetName(), Value: pair.GetValue()}
		if selector.Value(endpoint, l.Name) != "" {
			l.Name = "exported_" + l.Name
		}
		labels = append(labels, l)
	}
	return labels
}
