package yamlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSyntaxErrors(t *testing.T) {
	// Each case is tried alone and in the middle of a file, since the parser's
	// own line is wrong in different ways.
	const above, below = "top:\n  list: [1,\n    2]\n", "\nend: 1\nlast: {a: b}\n"
	for _, tc := range []struct {
		text  string
		line  int
		cause string
	}{
		{"a:\n\tb: 1", 2, "the line is indented with a tab"},
		{"a:\n  b: 1\n\tc: 2", 3, "the line is indented with a tab"},
		{"a:\n  b: 1\n  c: 2\n d: 3", 4, "this line does not fit"},
		{"a:\n  - b: 1\n  - b: 2\n   c: 3", 4, "this line does not fit"},
		{"a:\n  b: 1\n   c: 2", 3, `unexpected ": "`},
		{"a: b: c", 1, `unexpected ": "`},
		{"a:\n  b:1\n\n  c: 2", 2, `the key "b" needs a space after the colon`},
		{"a:\n  b: 1\n  c:2\n  d: 3", 3, `the key "c" needs a space after the colon`},
		{"a: 1\nb = 2", 2, "write key: value"},
		{"a: 1\nb 2", 2, "expected key: value"},
		{"a: 1\nb: {c: 1\nd: 2", 2, "a { is not closed"},
		{"a: [1, 2", 1, "a [ is not closed"},
		{"a: 1\nb: \"open\nc: 2", 2, "a quote is not closed"},
		{`a: "C:\data"`, 1, "a backslash"},
		{`a: "C:\Users"`, 1, "a backslash"},
		{"a: {url: ${X}}", 1, "between { } or [ ], a value with a variable needs quotes"},
		{"a: [\n  b,\n  \"${X}\",\n  c/${X}/d,\n]", 4, "between { } or [ ], a value with a variable needs quotes"},
		{"a: “b”", 1, "curly quotes"},
		{"a: “b: c”", 1, "curly quotes"},
		{"a:\n\u00a0\u00a0b: 1", 2, "there is a non-breaking"},
		{"a: 1\nb:\u00a02\nc: 3", 2, "there is a non-breaking"},
		{"a: b\u200b", 1, "there is an invisible character"},
		{"a: 1\nb: caf\xe9 noir", 2, "the text is not UTF-8"},
		{"a: 1\nb: \x00", 2, "there is a control character"},
		{"a: [::1]:80", 1, "an address in brackets needs quotes"},
		{"```yaml\na: 1\n```", 1, "the ``` lines of a Markdown block"},
		{"a: @daily", 1, "a value that starts with @"},
		{"a: */5 * * * *", 1, "a value that starts with * or &"},
		{"a: >=5", 1, "a value that starts with > or |"},
		{"a: 1\nb: *c", 2, "*c has no &c above it"},
		{"a: &a\n  b: *a", 2, "the alias *a is inside"},
		{"a:\n  <<: b", 2, "<< needs a block of keys"},
		{"a: !secret b", 1, `the tag "!secret" is not supported`},
		{"a: {{ .Values.b }}", 1, "a key must be a single word"},
	} {
		t.Run(tc.text, func(t *testing.T) {
			_, err := Parse("f", []byte(tc.text), nil)
			wantErrors(t, err, fmt.Sprintf("f:%d: %s", tc.line, tc.cause))
			_, err = Parse("f", []byte(above+tc.text+below), nil)
			wantErrors(t, err, fmt.Sprintf("f:%d: %s", tc.line+strings.Count(above, "\n"), tc.cause))
		})
	}
}

func TestEncodingsReadTheSame(t *testing.T) {
	const clean = "# comment\nname: |\n  café\n  two\nport: 80\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := decodeService(t, parseOne(t, "f", clean))
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": windows, "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	} {
		path := writeFile(t, text)
		roots, err := Read(path, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := decodeService(t, roots[0]); !reflect.DeepEqual(got, want) || roots[0].Get("port").Place() != path+":5" {
			t.Errorf("%s: got %+v, with port at %s", name, got, roots[0].Get("port").Place())
		}
	}
}

func TestEmptyDocumentsAreSkipped(t *testing.T) {
	for text, want := range map[string]int{"": 0, "# only this\n": 0, "---\n---\na: 1\n---\n# none\n---\nb: 2\n...\n": 2} {
		if roots, err := Parse("f", []byte(text), nil); err != nil || len(roots) != want {
			t.Errorf("%q: got %d documents, and error %v", text, len(roots), err)
		}
	}
}

func TestAliasBombsAreRefused(t *testing.T) {
	for _, form := range []string{"[%s]", "{<<: [%s]}"} {
		var text strings.Builder
		text.WriteString("a0: &a0 {x: 1, x: 2}\n")
		for i := range 40 {
			fmt.Fprintf(&text, "a%d: &a%d "+form+"\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
		}
		_, err := Parse("f", []byte(text.String()), nil)
		wantErrors(t, err, "f:8: the aliases expand to millions of values")
	}
}

func TestUnreadableFiles(t *testing.T) {
	path := writeFile(t, "")
	if err := os.Truncate(path, MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	_, err := Read(path, nil)
	wantErrors(t, err, path+": the file is over 16 MiB")
	if _, err := Read(path+".missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
