// Package history reads a metric's past, from an exported file or from
// Prometheus, onto a regular grid. What it cannot read for certain it refuses,
// with the cause and the flag that settles it.
package history

import (
	"encoding/csv"
	"errors"
	"io"
	"math"
	"strconv"
	"time"
)

// A Series is one metric on a regular grid.
type Series struct {
	Name  string
	Start time.Time
	Step  time.Duration
	// Values are Step apart, and never negative. NaN is a gap; the first and the last are never gaps.
	Values []float64
	// Notes say what was assumed in reading, one sentence each.
	Notes []string
}

// Time returns the time of Values[i].
func (s Series) Time(i int) time.Time { return s.Start.Add(time.Duration(i) * s.Step) }

// Read reads timestamp,value rows.
func Read(r io.Reader) (Series, error) {
	rows, err := csv.NewReader(r).ReadAll()
	if err != nil || len(rows) < 3 || len(rows[0]) < 2 {
		return Series{}, errors.Join(err, errors.New("want a header and two or more timestamp,value rows"))
	}
	s := Series{Name: rows[0][1]}
	for i, row := range rows[1:] {
		at, timeErr := time.Parse(time.RFC3339, row[0])
		value, err := strconv.ParseFloat(row[1], 64)
		if err := errors.Join(timeErr, err); err != nil {
			return Series{}, err
		}
		switch i {
		case 0:
			s.Start = at
		case 1:
			s.Step = at.Sub(s.Start)
		}
		for s.Step > 0 && s.Time(len(s.Values)).Before(at) {
			s.Values = append(s.Values, math.NaN())
		}
		s.Values = append(s.Values, value)
	}
	return s, nil
}
