package actuator

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/retry"
	"github.com/headroom-project/headroom/pkg/stream"
	"github.com/headroom-project/headroom/pkg/stream/natsbus"
)

// A Target is one that an agent's local config lets it change.
type Target struct {
	Name   string
	Driver Driver
	// Bounds holds whatever the controller asks. A Supervisor starts at its Min.
	Bounds stream.Bounds
}

// Options are an Agent's settings and connections.
type Options struct {
	// Name picks the commands that this process takes.
	Name    string
	Targets []Target
	// Dir keeps the last command for each target across restarts.
	Dir string

	Bus     *natsbus.Bus
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// An Agent is the actuator role. Each target has a goroutine of its own, so none can hold up another.
type Agent struct {
	Options
	lanes   map[string]*lane
	started atomic.Bool

	commands *prometheus.CounterVec
	delay    prometheus.Histogram
}

// New returns an Agent. Nothing happens until Run.
func New(opts Options) *Agent {
	with := promauto.With(opts.Metrics)
	return &Agent{
		Options: opts, lanes: map[string]*lane{},
		commands: with.NewCounterVec(prometheus.CounterOpts{
			Name: "headroom_actuator_commands_total", Help: "Commands, by outcome: applied, failed, refused or unreadable.",
		}, []string{"outcome"}),
		delay: with.NewHistogram(prometheus.HistogramOpts{
			Name: "headroom_actuator_command_delay_seconds", Help: "Time from a decision to its command being applied.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2.5, 12),
		}),
	}
}

// Run works until ctx ends, and returns once the supervisors have drained their replicas.
func (a *Agent) Run(ctx context.Context) error {
	store, err := openStore(a.Dir)
	if err != nil {
		return err
	}
	defer store.close()
	for _, t := range a.Targets {
		if a.lanes[t.Name], err = newLane(a, t, store); err != nil {
			return err
		}
	}
	a.started.Store(true)

	running, ctx := errgroup.WithContext(ctx)
	for _, l := range a.lanes {
		l.start(ctx, running)
	}
	retry.Forever(ctx, a.Log, "receive commands", func(ctx context.Context) error {
		return a.Bus.ReceiveCommands(ctx, a.Name, func(bodies [][]byte) error { return a.take(ctx, bodies) })
	})
	return running.Wait()
}

// Ready returns nil while commands can arrive.
func (a *Agent) Ready(context.Context) error {
	if !a.started.Load() {
		return fmt.Errorf("the state in %s has not been read yet", a.Dir)
	}
	return a.Bus.Connected()
}

// take returns once the commands are on disk, so that NATS may forget them.
func (a *Agent) take(ctx context.Context, bodies [][]byte) error {
	// Of a backlog only the newest command counts, or a restart would act out the history.
	newest := map[string]stream.Command{}
	for _, body := range bodies {
		cmd, err := stream.DecodeCommand(body)
		if err != nil {
			a.Log.Error("dropped a message", "error", err)
			a.commands.WithLabelValues("unreadable").Inc()
		} else if other, ok := newest[cmd.Target]; !ok || cmd.Compare(other.Fence) > 0 {
			newest[cmd.Target] = cmd
		}
	}
	var accepting errgroup.Group
	for name, cmd := range newest {
		accepting.Go(func() error {
			if l := a.lanes[name]; l != nil {
				return l.accept(cmd)
			}
			a.refuseUnknown(ctx, cmd)
			return nil
		})
	}
	return accepting.Wait()
}

func (a *Agent) refuseUnknown(ctx context.Context, cmd stream.Command) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	cause := fmt.Errorf("the config of the agent %q has no active actuator for this target", a.Name)
	report := stream.Report{Time: time.Now().UTC(), Result: a.result(cmd, stream.Refused, cause)}
	_ = a.Bus.SendReport(ctx, a.Name, stream.TargetOwner(cmd.Target), report) // unheard, the controller warns of silence
}

// result counts and logs how a command ended.
func (a *Agent) result(cmd stream.Command, outcome stream.Outcome, cause error) *stream.Result {
	a.commands.WithLabelValues(string(outcome)).Inc()
	result := &stream.Result{Command: cmd.ID, Fence: cmd.Fence, Replicas: cmd.Replicas, Outcome: outcome}
	if cause != nil {
		result.Error = cause.Error()
		a.Log.Warn("command "+string(outcome), "target", cmd.Target, "replicas", cmd.Replicas, "error", cause)
	} else {
		a.delay.Observe(time.Since(cmd.Time).Seconds())
		a.Log.Info("command applied", "target", cmd.Target, "replicas", cmd.Replicas)
	}
	return result
}
