package history

import (
	"fmt"
	"math"
	"regexp"
	"slices"
)

// A Kind says whether values are a level, or a running total.
type Kind int

// The kinds of value.
const (
	// Unstated values are read as a level, unless they look like a counter.
	Unstated Kind = iota
	// Gauge values are read as a level whatever they look like.
	Gauge
	// Counter values are turned into their rate a second.
	Counter
)

// counterName is how Prometheus names a bare counter.
var counterName = regexp.MustCompile(`^[\w:]+_(total|count|sum|bucket)(\{.*\})?$`)

// rates returns a counter's increase a second up to each sample. A fall is a restart from zero.
func rates(samples []sample) []sample {
	var previous *sample
	out := slices.Clone(samples)
	for i, s := range samples {
		if out[i].value = math.NaN(); isGap(s) {
			continue
		}
		if previous != nil {
			increase := s.value - previous.value
			if increase < 0 {
				increase = s.value
			}
			out[i].value = increase / s.time.Sub(previous.time).Seconds()
		}
		previous = &samples[i]
	}
	return out
}

// checkNotCounter refuses values that only rise, but for rare restarts. A short
// or even rise may as well be a ramp in a load test, and gets only a note.
func (r *reader) checkNotCounter(name string, samples []sample) error {
	if r.Kind == Gauge {
		return nil
	}
	const (
		fewestRises     = 8
		convincingRises = 50
		risesPerRestart = 20
	)
	var rises, restarts int
	var first, previous sample
	slowest, fastest := math.Inf(1), 0.0
	for _, s := range samples {
		switch {
		case isGap(s):
			continue
		case first.time.IsZero():
			first = s
		case s.value > previous.value:
			rate := (s.value - previous.value) / s.time.Sub(previous.time).Seconds()
			rises, slowest, fastest = rises+1, min(slowest, rate), max(fastest, rate)
		case s.value < previous.value/2:
			restarts++
		case s.value < previous.value:
			return nil
		}
		previous = s
	}
	named := counterName.MatchString(name)
	if rises == 0 || restarts*risesPerRestart > rises || rises < fewestRises && !named {
		return nil
	}
	if named || rises >= convincingRises && fastest > 1.5*slowest {
		return fmt.Errorf("%q only rises from %s to %s, restarts aside, so it looks like a cumulative counter and not a load; "+
			"pass --counter to take its rate a second, or --counter=false to read it as it is", name, first.place, previous.place)
	}
	r.note("The values only rise, and are read as a load; if they are a cumulative counter, --counter takes its rate.")
	return nil
}
