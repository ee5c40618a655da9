package actuator

import (
	"context"
	"sync"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	// A supervisor's counts are repeated every heartbeat, and hold for three, so
	// that the core stops trusting them soon after the agent dies.
	heartbeat    = 10 * time.Second
	watchedValid = 3 * heartbeat
	// maxWaiting bounds the results kept through an outage of NATS.
	maxWaiting = 16
)

// An outbox sends one target's reports in order, so that nothing else waits for NATS.
type outbox struct {
	agent *Agent
	owner stream.Owner
	wake  chan struct{}

	mu      sync.Mutex
	results []stream.Report
	actual  *stream.Actual // a supervisor's latest
	changed bool
}

func newOutbox(agent *Agent, target string) *outbox {
	return &outbox{agent: agent, owner: stream.TargetOwner(target), wake: make(chan struct{}, 1)}
}

func (o *outbox) post(result *stream.Result, actual stream.Actual) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.results = append(o.results[max(0, len(o.results)+1-maxWaiting):], stream.Report{Time: time.Now().UTC(), Result: result, Actual: actual})
	signal(o.wake)
}

// watched takes the state that a supervisor sees, in place of any that is still unsent.
func (o *outbox) watched(actual stream.Actual) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.actual, o.changed = &actual, true
	signal(o.wake)
}

// unwatched stops the heartbeat of a supervisor that has ended.
func (o *outbox) unwatched() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.actual = nil
}

func (o *outbox) run(ctx context.Context) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		repeat := false
		select {
		case <-ctx.Done():
			return
		case <-o.wake:
		case <-beat.C:
			repeat = true
		}
		for _, report := range o.drain(repeat) {
			if err := o.agent.Bus.SendReport(ctx, o.agent.Name, o.owner, report); err != nil && ctx.Err() == nil {
				o.agent.Log.Error("could not send a report", "target", o.owner.Name(), "error", err)
			}
		}
	}
}

func (o *outbox) drain(repeat bool) []stream.Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	reports := o.results
	if now := time.Now().UTC(); o.actual != nil && (o.changed || repeat) {
		reports = append(reports, stream.Report{Time: now, Actual: *o.actual, Until: now.Add(watchedValid)})
	}
	o.results, o.changed = nil, false
	return reports
}
