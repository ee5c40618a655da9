package policy

import "math"

// capacity is the messages a second that one consumer handles, or 0 when that is not known.
func (w *Worker) capacity() float64 {
	if w.state.Measured {
		return w.state.Capacity
	}
	return max(w.state.Capacity, w.cfg.Capacity)
}

// learn works out the arrivals and what a consumer handles, from how the backlog moves.
func (w *Worker) learn(s *step) (rejected int) {
	st, before := &w.state, w.state
	st.At, st.Backlog, st.Ready = s.now, s.Backlog.Value, s.ready
	st.Steps++
	s.load, s.hasLoad, st.HadLoad = s.Load.Value, s.Load.Known, st.HadLoad || s.Load.Known
	if elapsed := s.now - before.At; before.Steps > 0 && elapsed > 0 {
		growth, consumers := (st.Backlog-before.Backlog)/elapsed, w.useful(s.ready)
		// With more than an interval's work waiting all along, no consumer was idle.
		handled := max(s.load-growth, 1)
		if !s.hasLoad {
			handled = max(w.capacity()*consumers, 1)
		}
		full := min(st.Backlog, before.Backlog) > handled*w.cfg.Interval.Seconds() && !w.skewed(s)
		switch {
		case s.hasLoad && w.doubts(handled, consumers):
			// Either the queue was purged, or the load is not true, since the backlog would show it.
			if s.load > 2*w.capacity()*max(consumers, 1) {
				s.load, s.hasLoad, rejected = 0, false, 1
			}
		case s.hasLoad && consumers > 0 && s.ready == before.Ready && !s.failing && !s.Partial && !s.Excluded:
			if !w.stalls(handled, consumers, full) {
				w.measure(s, (s.load-growth)/consumers, full)
			}
		case s.hasLoad:
		case full:
			s.load, s.hasLoad = max(0, growth+consumers*w.capacity()), true
		case s.Utilization.Known:
			s.load, s.hasLoad = max(0, growth+consumers*w.capacity()*min(s.Utilization.Value, 1)), true
		}
	}
	switch {
	case !s.hasLoad:
	case s.Excluded || s.failing || s.Partial:
		w.forecaster.Track(s.Time, s.load)
	default:
		w.forecaster.Observe(s.Time, s.load)
	}
	return rejected
}

// doubts says that far more was handled than the consumers can. If that lasts, they can.
func (w *Worker) doubts(handled, consumers float64) bool {
	const patience = 3
	st := &w.state
	if st.Doubted++; w.capacity() == 0 || handled <= 2*w.capacity()*max(consumers, 1) {
		st.Doubted = 0
	}
	return st.Doubted > 0 && st.Doubted <= patience
}

func (w *Worker) stalls(handled, consumers float64, full bool) bool {
	st := &w.state
	if !full {
		st.BusyConsumers = 0
	} else if st.BusyConsumers == 0 || consumers <= st.BusyConsumers || handled > 1.1*st.BusyRate {
		st.BusyConsumers, st.BusyRate = consumers, handled
	}
	st.Stalled = full && consumers >= 1.5*st.BusyConsumers
	return st.Stalled
}

func (w *Worker) measure(s *step, each float64, full bool) {
	st := &w.state
	if u := s.Utilization.Value; u > idle && !full {
		each, full = each/min(u, 1), true
	}
	switch known := w.capacity(); {
	case each <= 0: // stuck consumers say nothing of what working ones do
	case !full:
		st.Capacity = max(st.Capacity, each)
	case known == 0:
		st.Capacity, st.Measured = each, true
	default:
		st.Capacity, st.Measured = known*math.Pow(clamp(each/known, 0.5, 2), capacityGain), true
	}
}

// useful returns how many of some consumers have a partition to read.
func (w *Worker) useful(consumers float64) float64 {
	if w.cfg.Partitions > 0 {
		return min(consumers, float64(w.cfg.Partitions))
	}
	return consumers
}

// skewed says that most of the backlog is in one partition, which only one consumer can read.
func (w *Worker) skewed(s *step) bool {
	return w.cfg.Partitions > 1 && s.LargestBacklog.Value > s.Backlog.Value*max(0.5, 1.5/float64(w.cfg.Partitions))
}
