package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/headroom-project/headroom/internal/suggest"
)

// unknownKey suggests the valid key that is nearest, or lists them all.
func unknownKey(key string, valid []string) string {
	cause := "unknown key " + quote(key)
	if nearest := suggest.Nearest(key, valid); nearest != "" {
		return fmt.Sprintf("%s; did you mean %q?", cause, nearest)
	}
	if len(valid) == 0 {
		return cause + "; no keys belong here"
	}
	return cause + "; the keys here are " + strings.Join(valid, ", ")
}

// gluedKey matches key:value, but not a URL or a time of day.
var gluedKey = regexp.MustCompile(`^[A-Za-z_][\w-]*:([^\s/]|/[^/])`)

func missingSpace(text string) string {
	return fmt.Sprintf("%s needs a space after the colon: %s", quote(text), quote(strings.Replace(text, ":", ": ", 1)))
}

var (
	numberWithComma = regexp.MustCompile(`^[-+]?\d+,\d`)
	groupedNumber   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\D|$)`)
)

func commaInNumber(text string) string {
	if groupedNumber.MatchString(text) {
		return fmt.Sprintf("%s has a comma; write %s, or use a point for decimals", quote(text), quote(strings.ReplaceAll(text, ",", "")))
	}
	return fmt.Sprintf("%s has a decimal comma; write %s", quote(text), quote(strings.Replace(text, ",", ".", 1)))
}

// curlyQuote matches one where a straight quote would have opened a value.
var curlyQuote = regexp.MustCompile(`(^\s*|[:-]\s+|[\[{,]\s*)[“”„‘’]`)

// pastedCharacter explains what a word processor or a web page left in
// unquoted text. YAML takes these for letters, and so misreads in silence.
func pastedCharacter(text string) string {
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII && unicode.Is(unicode.Zs, r):
			return fmt.Sprintf("there is a non-breaking or other special space (%U); replace it with a plain space", r)
		case r == '\u200b' || r == '\ufeff':
			return fmt.Sprintf("there is an invisible character (%U); remove it", r)
		}
	}
	if curlyQuote.MatchString(text) {
		return `curly quotes do not work as quotes; use straight ones (")`
	}
	return ""
}
