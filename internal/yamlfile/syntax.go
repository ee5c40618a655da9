package yamlfile

import (
	"regexp"
	"sort"
	"strings"
)

// explainSyntax turns the parser's error into one with the right line and a
// plain cause.
func explainSyntax(file, text string, parseErr error) error {
	complaint := parserPrefix.ReplaceAllString(parseErr.Error(), "")
	lines := strings.SplitAfter(text, "\n")
	first, last := faultyLines(lines)
	for i := first; i <= last; i++ {
		if cause := lineMistake(lines[i], complaint); cause != "" {
			return errorAt(file, i+1, "%s", cause)
		}
	}
	// key:value reads as the start of a text of several lines, so the parser
	// stumbles only on the next one.
	if strings.Contains(complaint, "mapping values are not allowed") {
		if i := previousContent(lines, first); i >= 0 {
			if cause := lineMistake(lines[i], complaint); cause != "" {
				return errorAt(file, i+1, "%s", cause)
			}
		}
	}
	return errorAt(file, first+1, "%s", plainCause(complaint))
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// faultyLines returns the indexes of the lines between which the mistake lies.
// They differ only inside brackets that span lines.
//
// The parser often names the start of the enclosing block, or no line at all.
// So this finds the shortest start of the file that fails as the whole does.
func faultyLines(lines []string) (first, last int) {
	failure := func(count int, suffix string) string {
		// The parser words an error differently if its block starts on line 1.
		if _, err := parseDocuments("\n" + strings.Join(lines[:count], "") + suffix); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines), "")
	first = sort.Search(len(lines)-1, func(i int) bool { return failure(i+1, "") == whole })
	if !strings.Contains(whole, bracketComplaint) {
		return first, first
	}
	// Cutting the file inside brackets gives the same complaint as a mistake
	// there, but one that a comma changes.
	return first, first + sort.Search(len(lines)-1-first, func(i int) bool { return failure(first+i+1, "\n,") == whole })
}

func previousContent(lines []string, before int) int {
	for i := before - 1; i >= 0; i-- {
		if line := strings.TrimSpace(lines[i]); line != "" && line[0] != '#' {
			return i
		}
	}
	return -1
}

const bracketComplaint = "did not find expected ',' or"

var (
	quotedOrComment = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|(^|\s)#.*`)
	tabbedIndent    = regexp.MustCompile(`^[ -]*\t`)
	bareIPv6        = regexp.MustCompile(`\[[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*\]`)
	equalsForColon  = regexp.MustCompile(`^[\w-]+\s*=`)
)

// lineMistake looks for a common slip on a line that the parser refused.
func lineMistake(line, complaint string) string {
	if tabbedIndent.MatchString(line) {
		return tabbed
	}
	bare := quotedOrComment.ReplaceAllString(line, `""`)
	if cause := pastedCharacter(bare); cause != "" {
		return cause
	}
	if strings.Contains(complaint, bracketComplaint) && strings.Contains(bare, "${") {
		return `between { } or [ ], a value with a variable needs quotes, as in "${NAME}"`
	}
	if bareIPv6.MatchString(bare) {
		return `an address in brackets needs quotes, as in "[::1]:8080"`
	}
	content := strings.TrimSpace(strings.TrimLeft(line, " -"))
	if gluedKey.MatchString(content) && !strings.Contains(complaint, bracketComplaint) {
		key, _, _ := strings.Cut(content, ":")
		return "the key " + quote(key) + " needs a space after the colon"
	}
	if strings.HasPrefix(content, "```") {
		return "the ``` lines of a Markdown block were copied too; remove them"
	}
	if equalsForColon.MatchString(content) {
		return "write key: value, with a colon instead of ="
	}
	return ""
}

const (
	misaligned = "this line does not fit with those above; check its indentation, and that nothing follows a closing quote or bracket"
	tabbed     = "the line is indented with a tab; YAML allows only spaces"
	badEscape  = `a backslash between double quotes starts an escape; write \\, or use single quotes`
)

// plainCauses rewords the parser's complaints. The first match counts.
var plainCauses = []struct{ complaint, cause string }{
	{bracketComplaint + " '}'", "a { is not closed, or a comma is missing inside it"},
	{bracketComplaint + " ']'", "a [ is not closed, or a comma is missing inside it"},
	{"did not find expected key", misaligned},
	{"did not find expected '-' indicator", misaligned},
	{"did not find expected <document start>", misaligned},
	{"did not find expected node content", "a value is missing; look for a stray comma or bracket, or one that is not closed"},
	{"could not find expected ':'", "expected key: value; a colon is missing, or the line is not indented enough"},
	{"mapping values are not allowed", `unexpected ": "; check the indentation and the colon on the line above, or put the value in quotes`},
	{"block sequence entries are not allowed", "a list item must start its own line; put a lone - in quotes"},
	{"found unexpected end of stream", "a quote is not closed"},
	{"found unexpected document indicator", "a quote is not closed"},
	{"escape", badEscape},
	{"hexdecimal number", badEscape},
	{"cannot start any token", "a value that starts with @, ` or % needs quotes"},
	{"alphabetic or numeric character", "a value that starts with * or & needs quotes"},
	{"did not find expected comment or line break", "a value that starts with > or | needs quotes"},
	{"tab character", tabbed},
	{"UTF-8", "the text is not UTF-8; save the file as UTF-8"},
	{"invalid Unicode character", "the text is not UTF-8; save the file as UTF-8"},
	{"control characters", "there is a control character; save the file as plain UTF-8 text"},
	{"exceeded max depth", "the values are nested too deeply"},
}

func plainCause(complaint string) string {
	if name, found := strings.CutPrefix(complaint, "unknown anchor '"); found {
		name = strings.TrimSuffix(name, "' referenced")
		return "*" + name + " has no &" + name + " above it; put a value that starts with * in quotes if it is text"
	}
	for _, known := range plainCauses {
		if strings.Contains(complaint, known.complaint) {
			return known.cause
		}
	}
	return "not valid YAML: " + complaint
}
