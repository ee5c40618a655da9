// Package demo runs the whole loop on one machine, with a sample service and traffic for it.
package demo

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/client"
	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/demo/service"
	"github.com/headroom-project/headroom/internal/node"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	target       = "shop"
	startTimeout = time.Minute
	// settleTimeout bounds the wait for the result of the last command.
	settleTimeout = 4 * time.Second
)

// configTemplate takes the balancer's address and the service's command line.
//
//go:embed config.yaml
var configTemplate string

// Replica describes one replica of the sample service: it is full at 40 requests a second.
func Replica(listen string) service.Options {
	return service.Options{Listen: listen, Startup: 3 * time.Second, Work: 100 * time.Millisecond, Workers: 4}
}

// Options describe a run.
type Options struct {
	Duration time.Duration
	// Service is the command line that runs a Replica on the port in $PORT.
	Service []string
	// Screen gets a line a second, and Log the stack's errors.
	Screen, Log io.Writer
}

// A Result sums up a run. The counts of replicas are those that really served.
type Result struct {
	Requests int `json:"requests"`
	// Late is the share of requests that were slower than the SLO or Dropped.
	Late          float64 `json:"late"`
	Dropped       int     `json:"dropped"`
	Samples       int64   `json:"samples"`
	Commands      int64   `json:"commands"`
	Applied       int64   `json:"applied"`
	MinReplicas   int     `json:"min_replicas"`
	MaxReplicas   int     `json:"max_replicas"`
	FinalReplicas int     `json:"final_replicas"`
}

// Run returns once everything that it started is gone. When ctx ends early, it returns the result so far.
func Run(ctx context.Context, opts Options) (Result, error) {
	dir, err := os.MkdirTemp("", "headroom-demo-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	balancer, err := freeAddress()
	if err != nil {
		return Result{}, err
	}
	command, err := json.Marshal(opts.Service)
	if err != nil {
		return Result{}, err
	}
	cfg, err := config.Parse("the demo's config", fmt.Appendf(nil, configTemplate, balancer, command), config.Everything)
	if err != nil {
		return Result{}, err
	}
	listener, err := node.Listen(":0")
	if err != nil {
		return Result{}, err
	}

	r := run{Options: opts, server: listener.Addr().String(), balancer: "http://" + balancer, slo: cfg.Targets[0].Spec.SLO}
	stack, stopStack := context.WithCancel(context.WithoutCancel(ctx)) // it must outlast the requests in flight
	running, watching := errgroup.WithContext(ctx)
	running.Go(func() error {
		log := slog.New(slog.NewTextHandler(opts.Log, &slog.HandlerOptions{Level: slog.LevelError}))
		return node.Run(stack, node.Options{Roles: node.All, Config: cfg, Data: dir, Listener: listener, Agent: config.DefaultAgent, Log: log})
	})
	running.Go(func() error {
		defer stopStack()
		return r.watch(watching)
	})
	err = running.Wait()
	return r.result, err
}

func freeAddress() (string, error) {
	listener, err := node.Listen(":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

type run struct {
	Options
	server, balancer string
	slo              stream.SLO
	result           Result
}

func (r *run) watch(ctx context.Context) error {
	printIntroduction(r.Screen, r.server, r.slo)
	if !r.await(ctx, startTimeout, func(d stream.Decision) bool { return ready(d) > 0 && d.Observed.Load != nil }) {
		if ctx.Err() != nil {
			return nil
		}
		return errors.Join(errors.New("the demo did not start within a minute"), client.New(r.server).Ready(ctx))
	}

	sending, stop := context.WithTimeout(ctx, r.Duration)
	defer stop()
	load := startTraffic(sending, r.balancer, r.Duration, r.slo.Latency)
	printHeading(r.Screen)
	var shown string
	for start := time.Now(); sending.Err() == nil; {
		r.await(sending, r.Duration, func(d stream.Decision) bool {
			if d.ID == shown {
				return false
			}
			shown = d.ID
			r.note(d)
			printSecond(r.Screen, time.Since(start), d, load.recent())
			return true
		})
	}
	total := load.wait()
	r.result.Requests, r.result.Dropped = total.requests, total.dropped
	r.result.Late = float64(total.late) / float64(max(total.requests, 1))

	r.await(ctx, settleTimeout, func(d stream.Decision) bool {
		r.result.Samples, r.result.Commands, r.result.Applied = d.Totals.Samples, d.Totals.Commands, d.Totals.Applied
		return d.Totals.Applied == d.Totals.Commands
	})
	return nil
}

// await polls the target's latest decision, as `headroom explain` would, until one satisfies done.
func (r *run) await(ctx context.Context, timeout time.Duration, done func(stream.Decision) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if status, err := client.New(r.server).Target(ctx, target); err == nil && done(status.Decision) {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (r *run) note(d stream.Decision) {
	r.result.Samples, r.result.Commands, r.result.Applied = d.Totals.Samples, d.Totals.Commands, d.Totals.Applied
	if d.Observed.Ready == nil {
		return
	}
	n := ready(d)
	if r.result.MaxReplicas == 0 || n < r.result.MinReplicas {
		r.result.MinReplicas = n
	}
	r.result.MaxReplicas, r.result.FinalReplicas = max(r.result.MaxReplicas, n), n
}

func ready(d stream.Decision) int {
	if d.Observed.Ready == nil {
		return 0
	}
	return int(*d.Observed.Ready)
}
