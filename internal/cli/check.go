package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/pkg/stream"
)

type checked struct {
	OK       bool            `json:"ok"`
	Problems []string        `json:"problems,omitempty"`
	Targets  []checkedTarget `json:"targets,omitempty"`
}

type checkedTarget struct {
	Name string `json:"name"`
	stream.TargetSpec
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check a config, and name each problem by file and line",
		Long: `Check a config, and name each problem by file and line.

With --json it also prints each target with its defaults and profile resolved.`,
		Example: "  headroom check --config headroom.yaml\n  headroom check --config conf.d --json",
		Args:    cobra.NoArgs,
	}
	path, out := configFlag(cmd), outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		cfg, problems := config.Load(*path, config.Everything)
		if problems != nil {
			_ = show(out, checked{Problems: strings.Split(problems.Error(), "\n")}, func(io.Writer, checked) {}) // the problems matter more
			return problems
		}
		result, shadow := checked{OK: true}, 0
		for _, t := range cfg.Targets {
			result.Targets = append(result.Targets, checkedTarget{t.Name, t.Spec})
			if t.Spec.Mode == stream.Shadow {
				shadow++
			}
		}
		return show(out, result, func(w io.Writer, c checked) {
			fmt.Fprintf(w, "%s is valid: %s (%d in shadow mode), %s\n", *path, plural(len(c.Targets), "target"), shadow, plural(len(cfg.Scrapes), "scrape"))
		})
	}
	return cmd
}
