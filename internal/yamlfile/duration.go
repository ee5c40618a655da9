package yamlfile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"time"
)

const durationTermPattern = `(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h|d|w)`

var (
	durationTerm  = regexp.MustCompile(durationTermPattern)
	wholeDuration = regexp.MustCompile(`^[-+]?(` + durationTermPattern + `)+$`)
	hoursIn       = map[string]time.Duration{"d": 24, "w": 7 * 24}
)

func setDuration(text string, into reflect.Value) error {
	value, err := ParseDuration(text)
	if err != nil {
		return err
	}
	into.SetInt(int64(value))
	return nil
}

// ParseDuration reads a duration as Decode does: Go's form, with the added
// units d (24 hours) and w (7 days). Only 0 needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "0":
		return 0, nil
	case decimal.MatchString(text):
		return 0, fmt.Errorf("%s has no unit; write, for example, %s (the units are ms, s, m, h, d and w)", quote(text), quote(text+"s"))
	case numberWithComma.MatchString(text):
		return 0, errors.New(commaInNumber(text))
	case !wholeDuration.MatchString(text):
		return 0, fmt.Errorf(`%s is not a duration; write it like "15s" or "1h30m" (the units are ms, s, m, h, d and w)`, quote(text))
	}
	var total time.Duration
	for _, term := range durationTerm.FindAllStringSubmatch(text, -1) {
		number, unit, times := term[1], term[2], time.Duration(1)
		if hours, ok := hoursIn[unit]; ok {
			unit, times = "h", hours
		}
		value, err := time.ParseDuration(number + unit)
		if err != nil || value > (math.MaxInt64-total)/times {
			return 0, fmt.Errorf("%s is too long; the most is 292 years", quote(text))
		}
		total += value * times
	}
	if text[0] == '-' {
		return -total, nil
	}
	return total, nil
}
