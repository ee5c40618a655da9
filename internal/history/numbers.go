package history

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Decimal is the mark before a number's fraction. The zero value finds it from the numbers.
type Decimal string

// The decimal marks.
const (
	Dot   Decimal = "."
	Comma Decimal = ","
)

var (
	// quantityPattern splits "1,234.5e3 req/s" into its digits, exponent and suffix.
	quantityPattern = regexp.MustCompile(`^([+-]?[.,]?\d(?:[\d.,'’_ ]*\d)?\.?)([eE][+-]?\d+)? *([\pL%/°][\pL%/°. ]*)?$`)
	// Thousands come in threes, or in India's twos before the last three.
	digitPatterns = map[Decimal]*regexp.Regexp{
		Dot:   regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([,'’_ ]\d{2,3})*[,'’_ ]\d{3})(\.\d*)?$`),
		Comma: regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([.'’_ ]\d{3})+)(,\d+)?$`),
	}
	withoutGroupMarks = strings.NewReplacer(",", "", ".", "", "'", "", "’", "", "_", "", " ", "")
	missingWords      = map[string]bool{
		"": true, "-": true, "--": true, "–": true, "—": true, "?": true, `\n`: true,
		"nan": true, "-nan": true, "na": true, "n/a": true, "<na>": true, "null": true, "nil": true, "none": true,
		"undefined": true, "missing": true, "no data": true,
		"inf": true, "+inf": true, "-inf": true, "infinity": true, "+infinity": true, "-infinity": true, "∞": true,
	}
)

// isMissing reports whether a cell stands for no value. A spreadsheet's errors, such as #DIV/0!, do.
func isMissing(cell string) bool {
	return missingWords[strings.ToLower(cell)] || strings.HasPrefix(cell, "#")
}

// isPlainNumber reports whether a cell is only digits and at most one dot, which needs no pattern to read.
func isPlainNumber(cell string) bool {
	return strings.Trim(cell, "0123456789.") == "" && strings.Count(cell, ".") <= 1
}

func isNumber(cell string) bool {
	_, withDot := parseQuantity(cell, Dot)
	if withDot {
		return true
	}
	_, withComma := parseQuantity(cell, Comma)
	return withComma
}

// A quantity is a number in its base unit: 1.5 KiB is 1536 and "B".
type quantity struct {
	value float64
	unit  string
}

func parseQuantity(cell string, mark Decimal) (quantity, bool) {
	if mark == Dot && isPlainNumber(cell) {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return quantity{value: value}, true
		}
	}
	parts := quantityPattern.FindStringSubmatch(cell)
	if parts == nil || !digitPatterns[mark].MatchString(parts[1]) {
		return quantity{}, false
	}
	whole, fraction, _ := strings.Cut(parts[1], string(mark))
	value, err := strconv.ParseFloat(withoutGroupMarks.Replace(whole)+"."+fraction+parts[2], 64)
	factor, unit := baseUnit(parts[3])
	return quantity{value * factor, unit}, err == nil
}

// quantities reads a column with one decimal mark, as far as it fits.
func quantities(rows []dated, column int, mark Decimal) []quantity {
	read := make([]quantity, 0, len(rows))
	for _, r := range rows {
		q, ok := quantity{value: math.NaN()}, true
		if cell := r.cell(column); !isMissing(cell) {
			q, ok = parseQuantity(cell, mark)
		}
		if !ok {
			break
		}
		read = append(read, q)
	}
	return read
}

// readNumbers returns a column's values, NaN where one is missing, and their common unit.
func (r *reader) readNumbers(rows []dated, column int, dotMayGroup bool) (values []float64, unit string, err error) {
	read, err := r.withOneMark(rows, column, dotMayGroup)
	if err != nil {
		return nil, "", err
	}
	values = make([]float64, len(read))
	model := -1 // the first row that must state its unit; zero need not
	for i, q := range read {
		if values[i] = q.value; q.value == 0 || math.IsNaN(q.value) {
			if model < 0 && q.unit != "" {
				unit = q.unit
			}
			continue
		}
		if model < 0 {
			model, unit = i, q.unit
		}
		if q.unit != unit {
			return nil, "", fmt.Errorf("%s: %.40q is not in the same unit as %.40q on %s; export the values unformatted",
				rows[i].place, rows[i].cell(column), rows[model].cell(column), rows[model].place)
		}
	}
	if model >= 0 && unit != "" {
		r.note("Values are in %s: %q is read as %s.", unit, rows[model].cell(column), number(values[model]))
	}
	return values, unit, nil
}

// withOneMark reads a column with the one decimal mark that fits all of it.
func (r *reader) withOneMark(rows []dated, column int, dotMayGroup bool) ([]quantity, error) {
	if r.Decimal != "" && digitPatterns[r.Decimal] == nil {
		return nil, errors.New("--decimal must be dot or comma")
	}
	holds := func(mark Decimal) int {
		for i, d := range rows {
			if cell := d.cell(column); strings.Contains(cell, string(mark)) && !isMissing(cell) {
				return i
			}
		}
		return -1
	}
	var withDot, withComma []quantity
	firstComma, firstDot := holds(Comma), holds(Dot)
	if r.Decimal != Comma {
		withDot = quantities(rows, column, Dot)
	}
	if r.Decimal == Comma || r.Decimal == "" && max(firstComma, firstDot) >= 0 {
		withComma = quantities(rows, column, Comma)
	}
	switch {
	case len(withDot) < len(rows) && len(withComma) < len(rows):
		bad := rows[max(len(withDot), len(withComma))]
		if isNumber(bad.cell(column)) {
			return nil, fmt.Errorf("%s: %.40q does not fit the decimal mark of the other rows, or of --decimal", bad.place, bad.cell(column))
		}
		return nil, fmt.Errorf("%s: %.40q is not a number; leave the cell empty for a gap", bad.place, bad.cell(column))
	case len(withComma) < len(rows):
		return withDot, nil
	case len(withDot) < len(rows):
		return withComma, nil
	}
	i := max(firstComma, firstDot)
	if firstComma < 0 && !dotMayGroup {
		r.note("The dot in %q is read as a decimal mark; if it marks thousands, pass --decimal comma.", rows[i].cell(column))
		return withDot, nil
	}
	return nil, fmt.Errorf("%s: %.40q may be %s or %s; say which with --decimal dot or --decimal comma",
		rows[i].place, rows[i].cell(column), number(withDot[i].value), number(withComma[i].value))
}

func number(value float64) string { return strconv.FormatFloat(value, 'g', 12, 64) }
