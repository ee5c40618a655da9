package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/promql"
	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

// serverLabel keeps apart the series of two servers that answer with the same labels.
const serverLabel = "__source__"

func queries(s config.Prometheus) Polled {
	metrics := slices.Sorted(maps.Keys(s.Queries))
	return Polled{Name: "prometheus/" + s.Name, Interval: s.Interval, Metrics: metrics, Open: func() ([]Question, func(), error) {
		client, err := s.Client()
		var questions []Question
		for _, metric := range metrics {
			questions = append(questions, Question{metric, []string{metric}, func(ctx context.Context) ([]wire.Point, error) {
				return query(ctx, client, s, metric)
			}})
		}
		return questions, func() {}, err
	}}
}

// query does not end a series that has left the answer: it may be a replica that still works, so the core must miss it.
func query(ctx context.Context, client *promql.Client, s config.Prometheus, metric string) ([]wire.Point, error) {
	result, err := client.Current(ctx, s.Queries[metric], s.Lookback)
	var doubt error
	if result.Incomplete {
		doubt = fmt.Errorf("%w: %.400s", ErrIncomplete, strings.Join(result.Warnings, "; "))
	}
	switch {
	case errors.Is(err, promql.ErrEmpty):
		return nil, cmp.Or(doubt, fmt.Errorf("the query matches no current series, so %w", ErrEmpty))
	case err != nil:
		return nil, err
	}
	var points []wire.Point
	for _, series := range result.Series {
		if len(series.Points) != 1 {
			return nil, errors.New("the query gives a range of samples; make one value of them, as rate() does")
		}
		p := wire.Point{Metric: metric, Value: series.Points[0].Value, Partial: result.Incomplete, Labels: []selector.Label{{Name: serverLabel, Value: s.Name}}}
		for _, name := range slices.Sorted(maps.Keys(series.Labels)) {
			p.Labels = append(p.Labels, selector.Label{Name: name, Value: series.Labels[name]})
		}
		points = append(points, p)
	}
	return points, doubt
}
