// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the work spent on input that is no name at all.
const longestName = 256

// Nearest returns the valid name that is closest to name, or "" if none is close.
// Case, hyphens and underscores do not count.
func Nearest(name string, valid []string) string {
	if len(name) > longestName {
		return ""
	}
	folded := fold(name)
	// Two swapped letters are two edits. In a very short name, two edits would make anything near.
	allowed := min(max(len(folded)/3, 2), len(folded)/2, 4)
	nearest, least := "", allowed+1
	for _, candidate := range valid {
		if distance := levenshtein.ComputeDistance(folded, fold(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// DidYouMean is Nearest as the end of a sentence, or "".
func DidYouMean(name string, valid []string) string {
	if nearest := Nearest(name, valid); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }
