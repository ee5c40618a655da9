package history

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A DateOrder says how to read a date such as 01/02/2024. The zero value finds it from the dates.
type DateOrder string

// The date orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var dateOrders = []DateOrder{DayFirst, MonthFirst, YearFirst}

// A stamp is a time as a file writes it.
type stamp struct {
	// time is the instant or, if local is set, the reading of a wall clock as though it were in UTC.
	time  time.Time
	local bool
	// abbreviation is a zone's, such as CST, which alone does not fix an offset.
	abbreviation string
	epoch        bool
	// ordered is set if the reading depends on the DateOrder.
	ordered bool
}

// Times outside these years are not taken for times. That keeps the ranges of
// epochs in seconds, milliseconds, microseconds and nanoseconds apart.
const firstYear, lastYear = 1980, 2100

var (
	clockPattern = regexp.MustCompile(`(?i)(?:^|[T\s,_:])(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?` + // 15:04:05.000
		`(?:\s*([ap])\.?m\b\.?)?` + // PM
		`\s*(Z\b|[A-Z]{3,5}\b)?\s*(?:([+-]\d{1,2}):?(\d\d)?\b(?: [A-Z]{3,5}\b| [+-]\d+| \(.*\)|\[.*\])?)?`) // GMT+01:00 (CET)
	dateWord     = regexp.MustCompile(`\d+|[a-z]+`)
	groupedEpoch = regexp.MustCompile(`^\d{1,3}([,.' ]\d{3}){3,}$`)
	compactForms = []string{"20060102", "200601021504", "20060102150405", "20060102T150405", "20060102T150405Z0700"}
	fillerWords  = []string{"at", "of", "st", "nd", "rd", "th"}
)

func isTime(text string) bool {
	_, ok := anyStamp(text)
	return ok
}

// anyStamp reads a time in the first date order that fits.
func anyStamp(text string) (stamp, bool) {
	for _, order := range dateOrders {
		if s, ok := parseStamp(text, order); ok {
			return s, true
		}
	}
	return stamp{}, false
}

func parseStamp(text string, order DateOrder) (stamp, bool) {
	const shortest, longest = len("1/2/24"), 100
	if len(text) < shortest || len(text) > longest || isComment(text) {
		return stamp{}, false
	}
	s, ok := parseFixedForm(text)
	if !ok {
		s, ok = parseEpoch(text)
	}
	if !ok && !isPlainNumber(text) {
		s, ok = parseWritten(text, order)
	}
	return s, ok && s.time.Year() >= firstYear && s.time.Year() < lastYear
}

// parseFixedForm reads the two commonest forms quickly, and those that have no separators.
func parseFixedForm(text string) (stamp, bool) {
	layouts := compactForms
	if text[4] == '-' {
		layouts = []string{time.RFC3339, time.DateTime}
	} else if text[:2] != "19" && text[:2] != "20" {
		return stamp{}, false
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= firstYear {
			return stamp{time: t.UTC(), local: !strings.Contains(layout, "Z")}, true
		}
	}
	return stamp{}, false
}

func parseEpoch(text string) (stamp, bool) {
	if !startsWithDigit(text) {
		return stamp{}, false
	}
	if !isPlainNumber(text) && groupedEpoch.MatchString(text) {
		text = withoutGroupMarks.Replace(text)
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return stamp{}, false
	}
	const earliest, latest = (firstYear - 1970) * 365 * 86400, (lastYear - 1970) * 365 * 86400
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		if seconds := number / perSecond; earliest <= seconds && seconds <= latest {
			return stamp{time: time.UnixMilli(int64(math.Round(seconds * 1000))).UTC(), epoch: true}, true
		}
	}
	return stamp{}, false
}

// parseWritten reads a date with separators or a month's name, and the time of day wherever it stands.
func parseWritten(text string, order DateOrder) (stamp, bool) {
	clock := clockPattern.FindStringSubmatch(text)
	if clock == nil {
		return parseDate(text, order)
	}
	s, ok := parseDate(strings.Replace(text, clock[0], " ", 1), order)
	hour, minute, second := integer(clock[1]), integer(clock[2]), integer(clock[3])
	fraction, half, zone, offsetHours, offsetMinutes := clock[4], strings.ToLower(clock[5]), strings.ToUpper(clock[6]), clock[7], clock[8]
	if half != "" {
		ok = ok && hour <= 12
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	// 24:00 ends a day, and :60 is a leap second.
	if !ok || hour > 24 || hour == 24 && minute+second > 0 || minute > 59 || second > 60 || len(offsetHours) == 3 && offsetHours[1:] > "14" {
		return stamp{}, false
	}
	if fraction != "" {
		s.time = s.time.Add(time.Duration(integer((fraction + "00")[1:4])) * time.Millisecond)
	}
	offset := integer(offsetHours)*60 + integer(offsetHours[:min(1, len(offsetHours))]+offsetMinutes)
	s.time = s.time.Add(time.Duration(hour*60+minute-offset)*time.Minute + time.Duration(second)*time.Second)
	if s.local = offsetHours == "" && zone != "Z" && zone != "UTC" && zone != "GMT"; s.local {
		s.abbreviation = zone
	}
	return s, true
}

func parseDate(text string, order DateOrder) (stamp, bool) {
	var numbers []string
	var namedMonth time.Month
	for _, word := range dateWord.FindAllString(strings.ToLower(text), -1) {
		switch month := monthNamed(word); {
		case startsWithDigit(word):
			numbers = append(numbers, word)
		case month != 0 && namedMonth == 0:
			namedMonth = month
		case !isWeekday(word) && !slices.Contains(fillerWords, word):
			return stamp{}, false
		}
	}
	if len(numbers) == 1 && len(numbers[0]) == len("20060102") {
		numbers = []string{numbers[0][:4], numbers[0][4:6], numbers[0][6:]}
	}
	s := stamp{local: true}
	switch {
	case namedMonth != 0 && len(numbers) == 2:
		numbers, order = []string{numbers[0], strconv.Itoa(int(namedMonth)), numbers[1]}, DayFirst
	case namedMonth != 0 || len(numbers) != 3:
		return stamp{}, false
	default:
		s.ordered = len(numbers[0]) != 4
	}
	if len(numbers[0]) == 4 {
		order = YearFirst
	}
	part := func(letter string) string { return numbers[strings.Index(string(order), letter)] }
	year, month, dayOfMonth := integer(part("y")), time.Month(integer(part("m"))), integer(part("d"))
	if len(part("y")) == 2 {
		year = firstYear + (year+100-firstYear%100)%100
	}
	s.time = time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	return s, len(part("m")) <= 2 && len(part("d")) <= 2 && s.time.Month() == month && s.time.Day() == dayOfMonth
}

func monthNamed(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return month
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if abbreviates(word, weekday.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// integer reads digits that a pattern has matched. A part that is absent is 0.
func integer(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 0
	}
	return n
}
