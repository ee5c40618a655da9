package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A progressBar draws itself on one line of a terminal, and nowhere else.
type progressBar struct{ out io.Writer }

func newProgressBar(w io.Writer) progressBar {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return progressBar{w}
	}
	return progressBar{io.Discard}
}

// of returns what draws the share done of some work.
func (b progressBar) of(work string) func(done float64) {
	const width = 30
	return func(done float64) {
		fmt.Fprintf(b.out, "\r%-10s [%-*s] %3.0f%%", work, width, strings.Repeat("=", int(done*width)), 100*done)
	}
}

func (b progressBar) erase() { fmt.Fprint(b.out, "\r\x1b[K") }
