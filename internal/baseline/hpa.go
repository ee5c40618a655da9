package baseline

import (
	"fmt"
	"math"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

// By default Kubernetes adds at most 4 pods or 100%, whichever is more, in 15 s.
const (
	scaleUpPeriod = 15 * time.Second
	scaleUpPods   = 4
)

// HPAConfig is how a Horizontal Pod Autoscaler is set.
type HPAConfig struct {
	// Utilization is the target, as a share. Tolerance is how far the ratio of
	// the measured utilisation to it may be from 1 with nothing done.
	Utilization, Tolerance float64
	// Window is the stabilisation window for scaling in.
	Window time.Duration
}

// DefaultHPA returns Kubernetes' defaults, with a usual target of 70%.
func DefaultHPA() HPAConfig {
	return HPAConfig{Utilization: 0.7, Tolerance: 0.1, Window: 5 * time.Minute}
}

// An HPA follows the algorithm of the Kubernetes Horizontal Pod Autoscaler.
type HPA struct {
	cfg   policy.Config
	hpa   HPAConfig
	state hpaState
	// The reasons are worded once, since tuning takes millions of steps.
	above, below, near, recent string
}

type hpaState struct {
	// Peaks are the window's recommendations that no later one has matched, so the first is the highest.
	Peaks []countAt
	// Rises are the counts before each scale-out of the last scaleUpPeriod.
	Rises []countAt
	// Last is the time of the last step, like every time here in Unix nanoseconds.
	Last int64
}

type countAt struct {
	Time     int64
	Replicas int
}

// NewHPA returns an HPA with no history. A target that is not above 0 is the default one.
func NewHPA(cfg policy.Config, hpa HPAConfig) *HPA {
	if !(hpa.Utilization > 0) {
		hpa.Utilization = DefaultHPA().Utilization
	}
	target := fmt.Sprintf("the target of %.3g%%", 100*hpa.Utilization)
	return &HPA{
		cfg: cfg, hpa: hpa,
		above:  "utilisation is above " + target,
		below:  "utilisation is below " + target,
		near:   "utilisation is near " + target,
		recent: fmt.Sprintf("that many were needed in the last %v for %s", hpa.Window, target),
	}
}

// Reconfigure changes the configuration and keeps the history.
func (h *HPA) Reconfigure(cfg policy.Config) { h.cfg = cfg }

// Step takes the observation of one interval and returns the count wanted from now on.
func (h *HPA) Step(obs policy.Observation) policy.Decision {
	s := look(&obs, &h.cfg)
	if !s.counted || !s.measured {
		return s.blind(&h.cfg)
	}
	now := obs.Time.UnixNano()
	if len(h.state.Peaks) == 0 || now < h.state.Last {
		// As after a restart of Kubernetes' controller, the present count stands for one window.
		h.state = hpaState{Peaks: []countAt{{now, s.current}}}
	}
	h.state.Last = now

	wish, reason := h.recommend(&s)
	if peak := h.stabilize(now, wish); wish < s.current && peak > wish {
		wish, reason = min(peak, s.current), h.recent
	}
	if wish > s.current {
		if limit := h.scaleUpLimit(now, s.current); wish > limit {
			wish, reason = limit, "more are needed, but HPA at most doubles the count, or adds 4, in 15 s"
		}
	}
	d := s.decide(&h.cfg, wish, reason)
	if d.Replicas > s.current {
		h.state.Rises = append(since(h.state.Rises, now-int64(scaleUpPeriod)), countAt{now, s.current})
	}
	return d
}

func (h *HPA) recommend(s *sight) (replicas int, reason string) {
	ratio := s.utilization / h.hpa.Utilization
	if math.Abs(ratio-1) <= h.hpa.Tolerance {
		return s.current, h.near
	}
	if ratio < 1 {
		return s.replicasAt(h.hpa.Utilization), h.below
	}
	// On the way up, replicas that are not ready count as idle.
	if all := float64(s.current); all > s.ready && ratio*s.ready/all <= 1+h.hpa.Tolerance {
		return s.current, "the replicas that are starting will be enough"
	}
	return s.replicasAt(h.hpa.Utilization), h.above
}

// stabilize records a recommendation, and returns the highest in the window.
func (h *HPA) stabilize(now int64, replicas int) int {
	peaks := since(h.state.Peaks, now-int64(h.hpa.Window))
	for len(peaks) > 0 && peaks[len(peaks)-1].Replicas <= replicas {
		peaks = peaks[:len(peaks)-1]
	}
	peaks = append(peaks, countAt{now, replicas})
	h.state.Peaks = peaks
	return peaks[0].Replicas
}

func (h *HPA) scaleUpLimit(now int64, current int) int {
	h.state.Rises = since(h.state.Rises, now-int64(scaleUpPeriod))
	base := current
	if len(h.state.Rises) > 0 {
		base = h.state.Rises[0].Replicas
	}
	return max(2*base, base+scaleUpPods, current)
}

// since drops the counts that are not after cutoff, in place so that appending allocates nothing.
func since(counts []countAt, cutoff int64) []countAt {
	for len(counts) > 0 && counts[0].Time <= cutoff {
		counts = counts[:copy(counts, counts[1:])]
	}
	return counts
}

// MarshalBinary returns the history, without the configuration.
func (h *HPA) MarshalBinary() ([]byte, error) { return encode(hpaFormat, h.state) }

// UnmarshalBinary restores what MarshalBinary returned. After an error the HPA is unchanged.
func (h *HPA) UnmarshalBinary(data []byte) error { return decode(hpaFormat, data, &h.state) }
