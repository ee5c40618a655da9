package policy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/headroom-project/headroom/pkg/forecast"
)

// A Worker sizes the consumers of a queue, so that no message waits longer than
// Config.Latency. A queue can borrow from the future as a service cannot, so it
// needs little margin: enough to keep up with the forecast arrivals, and to clear
// the backlog in time. It is not safe for concurrent use.
type Worker struct {
	cfg        Config
	forecaster *forecast.Forecaster
	state      workerState
}

// workerState has a fixed size, and exported fields for encoding/binary. Times are Unix seconds.
type workerState struct {
	At, Backlog, Ready float64 // at the last step with a backlog
	Steps              float64
	// Capacity is the messages a second that one consumer handles. Until it is
	// Measured, it is only the most that one has been seen to handle.
	Capacity float64
	Measured bool
	// Doubted counts the intervals in a row that showed far more than Capacity.
	Doubted float64
	// BusyConsumers handled BusyRate between them when last they were all busy. Stalled
	// says that half as many again handle no more, so the limit lies elsewhere.
	BusyConsumers, BusyRate float64
	Stalled                 bool
	HadLoad                 bool
	// Peak is the highest need since PeakAt, and Since the highest after that.
	Peak, PeakAt, Since float64
}

const (
	workerVersion = 1
	// workerUtilization leaves room to work off the bursts between decisions.
	workerUtilization = 0.9
	// calmIntervals is how long a surplus must last, since each change rebalances the consumers.
	calmIntervals = 20
)

// NewWorker returns a Worker that has learned nothing.
func NewWorker(cfg Config) *Worker {
	w := &Worker{forecaster: forecast.New(forecast.Config{})}
	w.Reconfigure(cfg)
	return w
}

// Reconfigure changes the configuration and keeps what was learned.
func (w *Worker) Reconfigure(cfg Config) {
	w.cfg = cfg.withDefaults()
	w.forecaster.Reconfigure(forecast.Config{Step: w.cfg.Interval, Horizon: w.horizon(), Location: w.cfg.Location})
}

func (w *Worker) horizon() time.Duration { return w.cfg.Startup + w.cfg.Interval }

// Outlook returns the arrivals expected a time after the last observation.
func (w *Worker) Outlook(ahead time.Duration) Outlook { return outlookOf(w.forecaster, ahead) }

// Forget drops what a past range has taught about the arrivals.
func (w *Worker) Forget(from, to time.Time) { w.forecaster.Forget(from, to) }

// Step takes the observation of one interval and returns the count wanted from now on.
func (w *Worker) Step(obs Observation) Decision {
	s := step{Observation: obs, now: float64(obs.Time.UnixMilli()) / 1000}
	d := Decision{Rejected: s.screen()}
	s.current, s.ready = int(math.Round(s.Ready.Value+s.Starting.Value)), s.Ready.Value
	if s.Wanted.Known {
		s.current = int(s.Wanted.Value)
	}
	if !s.Ready.Known {
		s.ready = float64(s.current)
	}
	s.failing = s.Errors.Value > failingShare
	counted := s.Wanted.Known || s.Ready.Known

	if s.Backlog.Known {
		d.Rejected += w.learn(&s)
	}
	d.Replicas, d.Model = s.current, Model{Capacity: w.capacity(), Startup: w.cfg.Startup}
	var doubt Warning
	switch {
	case !s.Backlog.Known:
		doubt = Warning{"blind", "there is no usable reading of the backlog"}
	case w.capacity() == 0 && s.Backlog.Value > 0:
		doubt = Warning{"no-capacity", "what a consumer can handle is not known; send load and ready, or state its capacity"}
	case w.capacity() == 0:
		d.Reason = "there has been no message from which to learn what a consumer can handle"
	default:
		w.plan(&s, &d)
		counted = true
	}
	if doubt.Code != "" {
		d.Reason, d.Warnings = doubt.Message, []Warning{doubt}
	}
	if w.state.HadLoad && !s.Load.Known && s.Backlog.Known {
		d.Warnings = append(d.Warnings, Warning{"no-load", "the arrivals are not reported, so no consumer is taken away"})
	}
	d.Undecided, d.Held = !counted, d.Held || !s.Backlog.Known || w.capacity() == 0
	if limit := w.cfg.limit(s.current, &d); limit != "" {
		d.Reason += "; " + limit
	}
	return d
}

func (w *Worker) plan(s *step, d *Decision) {
	cfg, capacity, backlog := &w.cfg, w.capacity(), s.Backlog.Value
	arrivals := max(s.load, s.Expected.Value)
	if s.hasLoad {
		d.Outlook = w.Outlook(w.horizon())
		arrivals = max(arrivals, d.Outlook.Median)
	}
	// New consumers are of no use while they start.
	age := cfg.Latency.Seconds()
	deadline := max(age-cfg.Startup.Seconds(), age/2)
	draining := backlog / deadline
	if largest := min(s.LargestBacklog.Value, backlog); cfg.Partitions > 0 {
		spare := max(0, capacity-arrivals/float64(cfg.Partitions))
		draining += min(0, spare-largest/deadline)
		if w.skewed(s) && largest/age > spare {
			d.Warnings = append(d.Warnings, Warning{"hot-partition", fmt.Sprintf(
				"one partition holds %s of the backlog, and more consumers cannot help it; look at its keys and its consumer", percent(largest/backlog))})
		}
	}
	needed := max(arrivals/workerUtilization, arrivals+draining) / capacity
	if !s.hasLoad && s.current > 0 {
		// The arrivals are hidden by consumers that keep up, so look for them by taking away a tenth.
		needed = max(needed, math.Floor(workerUtilization*float64(s.current)))
	}
	needed = math.Ceil(min(cfg.withSpare(needed), maxReplicas))

	d.Reason = fmt.Sprintf("%s messages wait", amount(backlog))
	if s.hasLoad {
		d.Reason += fmt.Sprintf(" and %s/s arrive", amount(arrivals))
	}
	d.Reason += fmt.Sprintf("; at %s/s each, %.0f keep a message's wait under %s", amount(capacity), max(needed, 1), span(age))
	if useful := w.useful(needed); useful < needed {
		capped := fmt.Sprintf("%.0f are wanted, but there are only %d partitions", needed, cfg.Partitions)
		d.Reason, d.Warnings, needed = d.Reason+"; "+capped, append(d.Warnings, Warning{"at-partitions", capped}), useful
	}
	if w.state.Stalled && needed > float64(s.current) {
		stalled := "more consumers did not handle more, so they are not the limit; look at dependencies, and state the partitions"
		d.Reason, d.Warnings, needed = d.Reason+"; "+stalled, append(d.Warnings, Warning{"not-capacity", stalled}), float64(s.current)
	}
	d.Replicas = int(w.calm(s, needed))
	if why := w.restraint(s, needed); why != "" && d.Replicas <= s.current && int(needed) < s.current {
		d.Replicas, d.Held = max(d.Replicas, int(w.useful(float64(s.current)))), true
		d.Reason += "; not scaling in, because " + why
	} else if d.Replicas > int(max(needed, 1)) {
		d.Reason += "; the surplus is too recent to be worth a rebalance"
	}
}

// calm returns the highest need of about the last calmIntervals.
func (w *Worker) calm(s *step, needed float64) float64 {
	st := &w.state
	st.Since = max(st.Since, needed)
	switch {
	case needed >= st.Peak:
		st.Peak, st.PeakAt, st.Since = needed, s.now, 0
	case math.Abs(s.now-st.PeakAt) >= calmIntervals*w.cfg.Interval.Seconds()+w.cfg.Startup.Seconds():
		st.Peak, st.PeakAt, st.Since = st.Since, s.now, 0
	}
	return max(needed, min(st.Peak, float64(s.current)))
}

func (w *Worker) restraint(s *step, needed float64) string {
	switch {
	case s.failing:
		return percent(s.Errors.Value) + " of messages fail, which can look like spare capacity"
	case s.Partial:
		return "some series did not report"
	case w.state.HadLoad && (!s.Load.Known || !s.hasLoad):
		return "the arrivals are not known"
	case w.state.Steps < calmIntervals && needed < float64(s.current):
		return "there is too little history yet"
	}
	return ""
}

// MarshalBinary returns all that has been learned, without the Config.
func (w *Worker) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte{workerVersion}, binary.LittleEndian, &w.state)
	history, unsaved := w.forecaster.MarshalBinary()
	return append(data, history...), errors.Join(err, unsaved)
}

// UnmarshalBinary restores what MarshalBinary returned into a Worker made by NewWorker.
func (w *Worker) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != workerVersion {
		return fmt.Errorf("the worker's state is not of version %d", workerVersion)
	}
	var restored workerState
	n, err := binary.Decode(data[1:], binary.LittleEndian, &restored)
	if err != nil {
		return fmt.Errorf("decode the worker: %w", err)
	}
	if err := w.forecaster.UnmarshalBinary(data[1+n:]); err != nil {
		return err
	}
	w.state = restored
	return nil
}
