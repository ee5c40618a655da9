package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/headroom-project/headroom/internal/backtest"
)

func backtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest FILE",
		Short: "Show what Headroom would have saved on a history of load",
		Long: `Show what Headroom would have saved on a history of load.

The history is replayed on a simulated service under Headroom, a fixed size, HPA
as you have it set, HPA tuned in hindsight, and Q-learning. No config is needed:
whatever is not stated is assumed, and printed with the flag that changes it.`,
		Example: `  headroom backtest requests.csv
  headroom backtest requests.csv --capacity 120 --startup 3m --hpa-target 0.6 --report out.html
  headroom backtest requests.csv --config headroom.yaml --target checkout --json`,
	}
	cmd.Flags().SortFlags = false
	out := outputFlag(cmd)
	report := cmd.Flags().String("report", "", "write a page of charts to this HTML `file`")
	readOptions := backtestFlags(cmd)
	readHistory := historyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := readOptions()
		if err != nil {
			return err
		}
		if len(args) == 1 && sameFile(args[0], *report) {
			return errors.New("--report names the history itself, and would overwrite it")
		}
		series, err := readHistory(args)
		if err != nil {
			return err
		}
		if len(args) == 1 && args[0] != "-" { // a column's name is often just "value"
			series.Name = strings.TrimSuffix(filepath.Base(args[0])+": "+series.Name, ": ")
		}
		bar := newProgressBar(cmd.ErrOrStderr())
		options.Progress = bar.draw
		result, err := backtest.Run(cmd.Context(), series, options)
		bar.erase()
		if err != nil {
			return err
		}
		if *out.json {
			err = jsonLines(cmd.OutOrStdout()).Encode(result)
		} else {
			err = result.WriteText(cmd.OutOrStdout())
		}
		if err != nil || *report == "" {
			return err
		}
		return writeBacktestReport(result, *report, cmd.ErrOrStderr())
	}
	return cmd
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func writeBacktestReport(result *backtest.Result, path string, messages io.Writer) error {
	var page bytes.Buffer
	if err := result.WriteReport(&page); err != nil {
		return fmt.Errorf("draw the report: %w", err)
	}
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	fmt.Fprintln(messages, "The report is in", path)
	return nil
}

// A progressBar draws itself on one line of a terminal, and nowhere else.
type progressBar struct{ out io.Writer }

func newProgressBar(w io.Writer) progressBar {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return progressBar{w}
	}
	return progressBar{io.Discard}
}

func (b progressBar) draw(done float64) {
	const width = 30
	fmt.Fprintf(b.out, "\rSimulating [%-*s] %3.0f%%", width, strings.Repeat("=", int(done*width)), 100*done)
}

func (b progressBar) erase() { fmt.Fprint(b.out, "\r\x1b[K") }
