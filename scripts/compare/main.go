// Command compare runs `headroom backtest` on folders of traces, for three
// kinds of service, and prints the tables of docs/benchmarks.md as Markdown.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/headroom-project/headroom/internal/backtest"
)

var services = []struct{ name, flags string }{
	{"web", "--work 50ms --workers 4 --startup 1m --slo-latency 500ms --slo-objective 0.99"},
	{"jvm", "--work 25ms --workers 12 --startup 3m --slo-latency 250ms --slo-objective 0.999"},
	{"llm", "--work 3s --workers 16 --startup 8m --slo-latency 30s --slo-objective 0.99"},
}

// The generated part of a page lies between these lines.
const (
	beginMark = "<!-- begin: scripts/compare.sh -->\n"
	endMark   = "<!-- end: scripts/compare.sh -->\n"
)

// A run is one trace under one service, and a set all the runs of one folder.
type (
	run struct {
		trace, service string
		*backtest.Result
	}
	set struct {
		name string
		runs []run
	}
)

func main() {
	binary := flag.String("headroom", "headroom", "the `binary` to run")
	page := flag.String("update", "", "put the tables between the marks of this `page`, in place of printing them")
	flag.Parse()
	if err := compare(*binary, *page, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func compare(binary, page string, folders []string) error {
	if len(folders) == 0 {
		return errors.New("name one or more folders of CSV files")
	}
	var sets []set
	for _, folder := range folders {
		s, err := runFolder(binary, folder)
		if err != nil {
			return err
		}
		sets = append(sets, s)
	}
	if page == "" {
		_, err := fmt.Print(tables(sets))
		return err
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", page, beginMark, endMark)
	}
	return os.WriteFile(page, []byte(before+beginMark+tables(sets)+endMark+after), 0o644)
}

func runFolder(binary, folder string) (set, error) {
	s := set{name: filepath.Base(folder)}
	files, err := filepath.Glob(filepath.Join(folder, "*.csv"))
	if err != nil || len(files) == 0 {
		return s, errors.Join(err, fmt.Errorf("%s has no CSV file", folder))
	}
	for _, file := range files {
		for _, service := range services {
			fmt.Fprintln(os.Stderr, file, service.name)
			cmd := exec.Command(binary, append([]string{"backtest", file, "--json", "--busy-replicas", "20"}, strings.Fields(service.flags)...)...)
			cmd.Stderr = os.Stderr
			r := run{trace: strings.TrimSuffix(filepath.Base(file), ".csv"), service: service.name}
			out, err := cmd.Output()
			if err == nil {
				err = json.Unmarshal(out, &r.Result)
			}
			if err != nil {
				return s, fmt.Errorf("%s: %w", cmd, err)
			}
			s.runs = append(s.runs, r)
		}
	}
	return s, nil
}
