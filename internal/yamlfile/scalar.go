package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// scalarType reads one kind of Go value from text. The Go type alone decides
// how: YAML's own guesses (1.10 is 1.1, 010 is 8) are never used.
type scalarType struct {
	description string // completes "expected …"
	parse       func(text string, into reflect.Value) error
}

func scalarFor(t reflect.Type) (scalarType, bool) {
	zero := reflect.Zero(t)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return scalarType{`a duration, such as "15s"`, setDuration}, true
	case t == reflect.TypeFor[time.Time]():
		return scalarType{timeDescription, setTime}, true
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return scalarType{"a single valid value", setFromText}, true
	case t.Kind() == reflect.String:
		return scalarType{"text", setString}, true
	case t.Kind() == reflect.Bool:
		return scalarType{"true or false", setBool}, true
	case zero.CanInt() || zero.CanUint():
		return scalarType{"a whole number", setInteger}, true
	case zero.CanFloat():
		return scalarType{"a number", setFloat}, true
	}
	return scalarType{}, false
}

func setString(text string, into reflect.Value) error {
	into.SetString(text)
	return nil
}

func setFromText(text string, into reflect.Value) error {
	fresh := reflect.New(into.Type())
	if err := fresh.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
		return err
	}
	into.Set(fresh.Elem())
	return nil
}

const timeDescription = `a time with its zone, such as "2030-01-31T09:00:00Z"`

// setTime exists because the errors of time.Time speak in Go's layouts.
func setTime(text string, into reflect.Value) error {
	if setFromText(strings.Replace(strings.TrimSpace(text), " ", "T", 1), into) != nil {
		return fmt.Errorf("%s is not %s", quote(text), timeDescription)
	}
	return nil
}

func setBool(text string, into reflect.Value) error {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		into.SetBool(true)
	case "false", "no", "off":
		into.SetBool(false)
	default:
		return fmt.Errorf("%s is not true or false", quote(text))
	}
	return nil
}

var (
	decimal   = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	notFinite = regexp.MustCompile(`(?i)^[-+]?\.?(nan|inf|infinity)$`)
	// In much of the world, 1.000 is a thousand.
	pointedThousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.000$`)
)

// cleanNumber checks that text is a decimal number, and drops its underscores.
func cleanNumber(text string) (string, error) {
	const longest = 100
	text = strings.TrimSpace(text)
	switch {
	case len(text) <= longest && decimal.MatchString(text):
		return strings.ReplaceAll(text, "_", ""), nil
	case notFinite.MatchString(text):
		return "", fmt.Errorf("%s is not a finite number", quote(text))
	case numberWithComma.MatchString(text):
		return "", errors.New(commaInNumber(text))
	case strings.HasSuffix(text, "%"):
		return "", fmt.Errorf("%s is not a number; write a share as a fraction, such as 0.99 for 99%%", quote(text))
	}
	return "", fmt.Errorf("%s is not a number", quote(text))
}

func setFloat(text string, into reflect.Value) error {
	number, err := cleanNumber(text)
	if err != nil {
		return err
	}
	value, err := strconv.ParseFloat(number, into.Type().Bits())
	if err != nil {
		return fmt.Errorf("%s is too large", quote(text))
	}
	into.SetFloat(value)
	return nil
}

func setInteger(text string, into reflect.Value) error {
	number, err := cleanNumber(text)
	if err != nil {
		return err
	}
	if pointedThousands.MatchString(number) {
		return fmt.Errorf("%s is ambiguous; write %s or %s", quote(text), strings.TrimSuffix(number, ".000"), strings.Replace(number, ".", "", 1))
	}
	// Exact arithmetic accepts 2.0 and 1e6 without rounding a large number.
	exact, ok := new(big.Rat).SetString(number)
	if !ok || !exact.IsInt() {
		return fmt.Errorf("%s is not a whole number", quote(text))
	}
	switch value := exact.Num(); {
	case into.CanInt() && value.IsInt64() && !into.OverflowInt(value.Int64()):
		into.SetInt(value.Int64())
	case into.CanUint() && value.IsUint64() && !into.OverflowUint(value.Uint64()):
		into.SetUint(value.Uint64())
	case into.CanUint() && value.Sign() < 0:
		return fmt.Errorf("%s must not be negative", quote(text))
	default:
		return fmt.Errorf("%s is out of range", quote(text))
	}
	return nil
}
