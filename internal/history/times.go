package history

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// dottedDate is 31.01.2024, which no locale writes with the month first.
var dottedDate = regexp.MustCompile(`^\d{1,2}\.\d{1,2}\.\d{4}`)

// ParseTime reads one time in any spelling that a file may use.
func ParseTime(text string, opts Options) (time.Time, error) {
	r := &reader{Options: opts}
	rows, err := r.readTimes(&table{rows: []row{{cells: []string{text}}}})
	if err != nil {
		return time.Time{}, err
	}
	times, err := r.instants(rows)
	if err != nil {
		return time.Time{}, err
	}
	return times[0], nil
}

func notATime(at place, text string) error {
	return fmt.Errorf("%s: %.60q is not a time from %d to %d; write it like 2026-03-01T09:00:00Z, or as an epoch", at, text, firstYear, lastYear-1)
}

// A reading is a table's times in one date order, as far as they fit it.
type reading struct {
	order DateOrder
	rows  []dated
}

func (t *table) reading(order DateOrder) reading {
	rows := make([]dated, 0, len(t.rows))
	for _, r := range t.rows {
		s, ok := parseStamp(r.cell(t.timeColumn), order)
		if !ok {
			break
		}
		rows = append(rows, dated{r, s})
	}
	return reading{order, rows}
}

func (r reading) span() time.Duration {
	byTime := func(a, b dated) int { return a.stamp.time.Compare(b.stamp.time) }
	return slices.MaxFunc(r.rows, byTime).stamp.time.Sub(slices.MinFunc(r.rows, byTime).stamp.time)
}

// readTimes reads the time column in the one date order that fits all of it.
func (r *reader) readTimes(t *table) ([]dated, error) {
	orders := dateOrders
	switch {
	case slices.Contains(dateOrders, r.DateOrder):
		orders = []DateOrder{r.DateOrder}
	case r.DateOrder != "":
		return nil, errors.New("--date-order must be dmy, mdy or ymd")
	case dottedDate.MatchString(t.rows[0].cell(t.timeColumn)):
		orders = []DateOrder{DayFirst}
	}
	var fits []reading
	furthest := 0
	for _, order := range orders {
		attempt := t.reading(order)
		if furthest = max(furthest, len(attempt.rows)); len(attempt.rows) < len(t.rows) {
			continue
		}
		if !slices.ContainsFunc(attempt.rows, func(d dated) bool { return d.stamp.ordered }) {
			return t.unpackHours(attempt.rows), nil
		}
		fits = append(fits, attempt)
	}
	if len(fits) == 0 {
		bad := t.rows[furthest]
		if text := bad.cell(t.timeColumn); isTime(text) {
			return nil, fmt.Errorf("%s: %q does not fit the order of day and month in the other rows, or in --date-order", bad.place, text)
		}
		return nil, notATime(bad.place, bad.cell(t.timeColumn))
	}
	return r.onlyReading(fits, t.timeColumn)
}

// onlyReading returns the rows if the date orders that fit them agree.
func (r *reader) onlyReading(fits []reading, timeColumn int) ([]dated, error) {
	slices.SortStableFunc(fits, func(a, b reading) int { return cmp.Compare(a.span(), b.span()) })
	best := fits[0]
	for _, other := range fits[1:] {
		if other.span()-best.span() >= 364*day {
			break // it takes days for years
		}
		for i, d := range best.rows {
			if rival := other.rows[i].stamp.time; !rival.Equal(d.stamp.time) {
				const date = "2 January 2006"
				return nil, fmt.Errorf("%s: %q may be %s or %s; say which with --date-order %s or --date-order %s",
					d.place, d.cell(timeColumn), d.stamp.time.Format(date), rival.Format(date), best.order, other.order)
			}
		}
	}
	if r.DateOrder == "" {
		first := best.rows[0]
		r.note("The date in %q is read as %s; --date-order sets another order.", first.cell(timeColumn), first.stamp.time.Format("2 January 2006"))
	}
	return best.rows, nil
}

// unpackHours reads 2024010109 as a date and an hour if every row allows it. One such cell alone is also an epoch.
func (t *table) unpackHours(rows []dated) []dated {
	var unpacked []dated
	for _, d := range rows {
		hour, err := time.Parse("2006010215", d.cell(t.timeColumn))
		if err != nil || !d.stamp.epoch || hour.Year() < firstYear || hour.Year() >= lastYear {
			return rows
		}
		unpacked = append(unpacked, dated{d.row, stamp{time: hour, local: true}})
	}
	return unpacked
}

// instants places the wall-clock times of one series in the zone. Where the clocks
// went back, the order of the rows tells the first 02:30 from the second.
func (r *reader) instants(rows []dated) ([]time.Time, error) {
	inTimeOrder := slices.All(rows)
	if rows[0].stamp.time.After(rows[len(rows)-1].stamp.time) {
		inTimeOrder = slices.Backward(rows)
	}
	times := make([]time.Time, len(rows))
	var previous time.Time
	for i, d := range inTimeOrder {
		switch s := d.stamp; {
		case !s.local:
			times[i] = s.time
		case r.Zone == nil && s.abbreviation != "":
			return nil, fmt.Errorf("%s: an abbreviation such as %s does not fix an offset; name the zone with --time-zone, as in America/Chicago", d.place, s.abbreviation)
		case r.Zone == nil:
			times[i] = s.time
		default:
			options := s.instantsIn(r.Zone)
			if len(options) == 0 {
				return nil, fmt.Errorf("%s: clocks in %s never showed %s; check --time-zone", d.place, r.Zone, s.time.Format(time.DateTime)+" "+s.abbreviation)
			}
			if times[i] = options[0]; !times[i].After(previous) {
				times[i] = options[len(options)-1]
			}
		}
		previous = times[i]
	}
	if r.Zone == nil && slices.ContainsFunc(rows, func(d dated) bool { return d.stamp.local }) {
		r.note("Times that state no zone are read as UTC; --time-zone names another.")
	}
	return times, nil
}

// instantsIn returns when a zone's clocks showed a local stamp, earliest first: never in a skipped hour, twice in a repeated one.
func (s stamp) instantsIn(zone *time.Location) []time.Time {
	var instants []time.Time
	for _, near := range []time.Duration{-day, day} {
		_, offset := s.time.Add(near).In(zone).Zone()
		instant := s.time.Add(-time.Duration(offset) * time.Second)
		if name, actual := instant.In(zone).Zone(); actual == offset && (s.abbreviation == "" || s.abbreviation == name) {
			instants = append(instants, instant)
		}
	}
	return instants
}
