package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/core"
	"github.com/headroom-project/headroom/internal/version"
)

type build struct {
	Version  string `json:"version"`
	Core     string `json:"core"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := outputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return show(out, build{version.String(), core.Version, runtime.Version(), version.Platform}, func(w io.Writer, b build) {
			fmt.Fprintf(w, "headroom %s (core %s, %s, %s)\n", b.Version, b.Core, b.Go, b.Platform)
		})
	}
	return cmd
}
