package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/headroom-project/headroom/internal/promql"
)

// DefaultQueryStep is the step of a Fetch whose Options give none.
const DefaultQueryStep = time.Minute

// Fetch reads the result of a query from start to end, at whole steps.
func Fetch(ctx context.Context, client *promql.Client, query string, start, end time.Time, opts Options) (Series, error) {
	r := &reader{Options: opts}
	r.Step = cmp.Or(r.Step, DefaultQueryStep)
	switch span := end.Sub(start); {
	case r.Step < minStep:
		return Series{}, fmt.Errorf("--step must be %s or more", minStep)
	case span < r.Step:
		return Series{}, errors.New("--since must be at least one step before --until")
	case span > maxSpan || span/r.Step >= maxPoints:
		return Series{}, fmt.Errorf("%s at a step of %s is over the limit of %d steps or 10 years; give a shorter --since or a longer --step", Span(span), Span(r.Step), maxPoints)
	}
	start, end = start.Add(r.Step-1).Truncate(r.Step), end.Truncate(r.Step)
	result, err := client.Range(ctx, query, start, end, r.Step)
	if errors.Is(err, promql.ErrEmpty) {
		return Series{}, fmt.Errorf("%w from %s to %s; check its names and labels, and --since", err, start.UTC().Format(time.RFC3339), end.UTC().Format(time.RFC3339))
	}
	if err != nil {
		return Series{}, err
	}
	series, err := r.series(r.prometheusSources(result, query))
	if err != nil {
		return Series{}, err
	}
	// A rate has no value at its first step.
	if last := series.Time(len(series.Values) - 1); series.Start.Sub(start) > r.Step || end.Sub(last) > r.Step {
		series.Notes = append(series.Notes, fmt.Sprintf("Of the %s asked for, Prometheus has data only from %s to %s.",
			Span(end.Sub(start)), series.Start.Format(time.RFC3339), last.Format(time.RFC3339)))
	}
	return series, nil
}

// prometheusSources offers each series of a result. One that has no labels is called unnamed.
func (r *reader) prometheusSources(result promql.Result, unnamed string) []source {
	if len(result.Warnings) > 0 {
		r.note("Prometheus warns: %s.", strings.Join(result.Warnings, "; "))
	}
	var sources []source
	for _, series := range result.Series {
		sources = append(sources, source{cmp.Or(series.Labels.String(), unnamed), func() ([]sample, string, error) {
			samples := make([]sample, len(series.Points))
			for i, p := range series.Points {
				samples[i] = sample{p.Time, p.Value, place{i + 1, true}}
				if year := p.Time.Year(); year < firstYear || year >= lastYear {
					return nil, "", notATime(samples[i].place, fmt.Sprint(p.Time.Unix()))
				}
				if math.IsInf(p.Value, 0) {
					samples[i].value = math.NaN()
				}
			}
			return samples, "", nil
		}})
	}
	return sources
}
