package promql

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Result is the answer to a query.
type Result struct {
	// Series are in the order of their labels.
	Series []Series
	// Warnings are the server's warnings and hints. With one, the data may be incomplete.
	Warnings []string
	// Incomplete says that one of them is no mere hint.
	Incomplete bool
}

// A Series is the points of one set of labels, oldest first. A step with no sample has no point.
type Series struct {
	Labels Labels
	Points []Point
}

// Labels identify a series. The metric's name, if it has one, is under "__name__".
type Labels map[string]string

// String returns the labels as a selector, such as up{job="api"}.
func (l Labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if name != "__name__" {
			pairs = append(pairs, name+"="+strconv.Quote(l[name]))
		}
	}
	if len(pairs) == 0 {
		return l["__name__"]
	}
	return l["__name__"] + "{" + strings.Join(pairs, ",") + "}"
}

// A Point is one sample. Its value may be NaN or infinite.
type Point struct {
	Time  time.Time
	Value float64
}

// UnmarshalJSON reads the API's [seconds, "value"].
func (p *Point) UnmarshalJSON(data []byte) error {
	number := func(text []byte) (float64, error) {
		if text = bytes.Trim(text, "[]\" \t\r\n"); string(text) == "null" {
			return math.NaN(), nil
		}
		return strconv.ParseFloat(string(text), 64)
	}
	const year10000 = 253402300800
	first, second, _ := bytes.Cut(data, []byte(","))
	seconds, timeErr := number(first)
	value, valueErr := number(second)
	if timeErr != nil || valueErr != nil || !(math.Abs(seconds) < year10000) {
		return fmt.Errorf(`%.60s is not a point of the form [seconds, "number"]`, bytes.Join(bytes.Fields(data), nil))
	}
	*p = Point{time.UnixMilli(int64(math.Round(seconds * 1000))).UTC(), value}
	return nil
}

type reply struct {
	Error           string
	Warnings, Infos []string
	IsPartial       bool // VictoriaMetrics's word for a warning
	Data            struct {
		ResultType string
		Result     json.RawMessage
	}
}

// Decode reads the body of a reply to a query or a range query. It may hold no series.
func Decode(body []byte) (Result, error) {
	var r reply
	if json.Unmarshal(body, &r) != nil || r.Error == "" && r.Data.ResultType == "" {
		return Result{}, errors.New("it is not a reply of the Prometheus query API")
	}
	if r.Error != "" {
		return Result{}, fmt.Errorf("the query failed: %.400s", r.Error)
	}
	series, err := decodeSeries(r.Data.ResultType, r.Data.Result)
	if err != nil {
		return Result{}, err
	}
	if r.IsPartial {
		r.Warnings = append(r.Warnings, "some storage nodes did not answer")
	}
	// Prometheus 2 and Thanos send their hints among the warnings.
	incomplete := slices.ContainsFunc(r.Warnings, func(w string) bool { return !strings.HasPrefix(w, "PromQL info:") })
	var result Result
	result.join(Result{series, append(r.Warnings, r.Infos...), incomplete})
	return result, nil
}

func decodeSeries(resultType string, data []byte) ([]Series, error) {
	if resultType == "scalar" {
		var p Point
		err := json.Unmarshal(data, &p)
		return []Series{{Points: []Point{p}}}, err
	}
	if resultType != "vector" && resultType != "matrix" {
		return nil, fmt.Errorf("the result is of type %.20q, not numbers", resultType)
	}
	var entries []struct {
		Metric                Labels
		Value                 *Point
		Values                []Point
		Histogram, Histograms json.RawMessage
	}
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, err
	}
	series := make([]Series, len(entries))
	for i, e := range entries {
		if e.Histogram != nil || e.Histograms != nil {
			return nil, errors.New("the result holds native histograms; make numbers of them, as histogram_count() does")
		}
		if e.Value != nil {
			e.Values = append(e.Values, *e.Value)
		}
		series[i] = Series{e.Metric, e.Values}
	}
	return series, nil
}

// join adds a later part of the same range.
func (r *Result) join(later Result) {
	byLabels := map[string]Series{}
	for _, s := range slices.Concat(r.Series, later.Series) {
		key := s.Labels.String()
		if earlier, ok := byLabels[key]; ok {
			s.Points = append(earlier.Points, s.Points...)
		}
		byLabels[key] = s
	}
	r.Series = r.Series[:0]
	for _, key := range slices.Sorted(maps.Keys(byLabels)) {
		r.Series = append(r.Series, byLabels[key])
	}
	r.Incomplete = r.Incomplete || later.Incomplete
	r.Warnings = append(r.Warnings, later.Warnings...)
	slices.Sort(r.Warnings)
	r.Warnings = slices.Compact(r.Warnings)
}

func (r *Result) points() (n int) {
	for _, s := range r.Series {
		n += len(s.Points)
	}
	return n
}

func (r *Result) orEmpty() error {
	switch {
	case len(r.Series) > 0:
		return nil
	case len(r.Warnings) > 0:
		return fmt.Errorf("%w (Prometheus warns: %s)", ErrEmpty, strings.Join(r.Warnings, "; "))
	}
	return ErrEmpty
}
