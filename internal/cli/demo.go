package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/demo"
	"github.com/headroom-project/headroom/internal/demo/service"
	"github.com/headroom-project/headroom/internal/display"
)

const demoService = "demo-service"

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole loop scale real processes under real traffic",
		Long: `Watch the whole loop scale real processes under real traffic.

It starts the embedded Kafka and NATS and a sample HTTP service, sends requests
that rise and fall, scrapes the replicas and scales them. Everything stays on
loopback and in a temporary folder, and is gone when it ends or on Ctrl-C.`,
		Example: "  headroom demo\n  headroom demo --duration 60s --json",
		Args:    cobra.NoArgs,
	}
	length := durationFlag(cmd, "duration", time.Minute, "how long to send traffic")
	out := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *length < time.Second {
			return errors.New("--duration must be 1s or more")
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		opts := demo.Options{Duration: *length, Service: []string{self, demoService}, Screen: cmd.OutOrStdout(), Log: cmd.ErrOrStderr()}
		if *out.json {
			opts.Screen = io.Discard
		}
		result, err := demo.Run(cmd.Context(), opts)
		if err != nil {
			return err
		}
		return show(out, result, func(w io.Writer, r demo.Result) {
			fmt.Fprintf(w, "\n%d requests, %.1f%% late, %d dropped. From %d to %d replicas, and %d at the end. %d samples led to %s, %d applied.\n",
				r.Requests, 100*r.Late, r.Dropped, r.MinReplicas, r.MaxReplicas, r.FinalReplicas, r.Samples, display.Count(int(r.Commands), "command"), r.Applied)
		})
	}
	return cmd
}

func demoServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use:    demoService,
		Short:  "Run one replica of the demo's sample service, on the port in $PORT",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return service.Run(cmd.Context(), demo.Replica("127.0.0.1:"+os.Getenv("PORT")))
		},
	}
}
