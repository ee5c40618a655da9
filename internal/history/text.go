package history

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/width"
)

// plainText undoes the line ends, spaces and minus signs that systems and locales write.
var plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2212", "-", "\ufeff", "")

// readText returns a file as UTF-8 with plain line ends.
func readText(file io.Reader) (string, error) {
	buffered := bufio.NewReader(file)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // a failure comes again below
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return "", err
		}
		file = unzipped
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("the file is over the limit of %d MiB; export fewer series, a shorter range or a longer step", maxBytes>>20)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
		return "", err
	}
	text := width.Fold.String(plainText.Replace(string(data)))
	switch {
	case strings.HasPrefix(text, "PK\x03\x04"):
		return "", errors.New("the file is a workbook or a zip archive; save the sheet as CSV")
	case strings.ContainsRune(text, 0):
		return "", errors.New("the file is not text in UTF-8, or in UTF-16 with a byte order mark; save it as CSV in UTF-8")
	case strings.TrimSpace(text) == "":
		return "", errors.New("the file is empty")
	}
	return text, nil
}
