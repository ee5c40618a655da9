package history

import (
	"math"
	"regexp"
	"strings"
)

var (
	// countWords shorten a count, as in "3.2K req/s" and "1.5 Mil".
	countWords = map[string]float64{
		"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "Bil": 1e9, "T": 1e12, "Tri": 1e12,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
	}
	inSeconds = map[string]float64{
		"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1,
		"min": 60, "mins": 60, "h": 3600, "hour": 3600, "hours": 3600, "day": 86400, "days": 86400,
	}
	prefixedUnit = regexp.MustCompile(`^([kKMGTP])(i?)((?:B|b|bit|p|W|Hz|req|ops)(?:/s|ps)?)$`)
)

// baseUnit returns what a suffix multiplies its number by, and the unit that is
// left. An unknown suffix is its own unit, which is safe while every row has the same.
func baseUnit(suffix string) (factor float64, unit string) {
	word, rest, _ := strings.Cut(suffix, " ")
	if factor, ok := countWords[word]; ok {
		return factor, rest
	}
	if word == "B" && rest != "" { // alone it is bytes
		return 1e9, rest
	}
	if factor, ok := inSeconds[suffix]; ok {
		return factor, "s"
	}
	parts := prefixedUnit.FindStringSubmatch(suffix)
	if parts == nil {
		return 1, suffix
	}
	base := 1000.0
	if parts[2] == "i" {
		base = 1024
	}
	return math.Pow(base, float64(1+strings.Index("KMGTP", strings.ToUpper(parts[1])))), parts[3]
}
