package baseline

import (
	"encoding"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/pkg/policy"
)

type scaler interface {
	Step(policy.Observation) policy.Decision
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var usual = policy.Config{Interval: 15 * time.Second, Objective: 0.99, Min: 1, Max: 1000}

func forBoth(t *testing.T, test func(*testing.T, func(policy.Config) scaler)) {
	t.Run("hpa", func(t *testing.T) {
		test(t, func(cfg policy.Config) scaler { return NewHPA(cfg, DefaultHPA()) })
	})
	t.Run("q-learning", func(t *testing.T) {
		test(t, func(cfg policy.Config) scaler { return NewQLearning(cfg) })
	})
}

func seen(second int, utilization float64, ready, wanted int) policy.Observation {
	return policy.Observation{
		Time: time.Unix(1e9+int64(second), 0), Utilization: policy.Known(utilization),
		Ready: policy.Known(float64(ready)), Wanted: policy.Known(float64(wanted)),
	}
}

func TestHPAFollowsKubernetes(t *testing.T) {
	type step struct {
		second              int
		utilization         float64
		ready, wanted, want int
	}
	for name, steps := range map[string][]step{
		"within the tolerance":     {{0, 0.54, 10, 10, 10}, {600, 0.46, 10, 10, 10}},
		"in proportion":            {{0, 0.8, 10, 10, 16}},
		"unready count as idle":    {{0, 0.8, 10, 15, 15}, {15, 1, 10, 15, 20}},
		"the window's highest":     {{0, 0.1, 10, 10, 10}, {100, 0.3, 10, 10, 10}, {300, 0.1, 10, 10, 6}, {400, 0.1, 6, 6, 2}},
		"doubles once in 15 s":     {{0, 5, 10, 10, 20}, {5, 5, 10, 20, 20}, {15, 5, 10, 20, 40}},
		"adds four to a small one": {{0, 5, 1, 1, 5}},
		"a clock set back":         {{9000, 0.5, 10, 10, 10}, {0, 0.1, 10, 10, 10}, {300, 0.1, 10, 10, 2}},
	} {
		h := NewHPA(usual, HPAConfig{Utilization: 0.5, Tolerance: 0.1, Window: 5 * time.Minute})
		for _, s := range steps {
			if d := h.Step(seen(s.second, s.utilization, s.ready, s.wanted)); d.Replicas != s.want {
				t.Errorf("%s: at %d s got %d (%s), want %d", name, s.second, d.Replicas, d.Reason, s.want)
			}
		}
	}
}

func TestBadDataHolds(t *testing.T) {
	forBoth(t, func(t *testing.T, create func(policy.Config) scaler) {
		p := create(usual)
		for i, bad := range []float64{math.NaN(), math.Inf(1), -1, 1e6} {
			d := p.Step(seen(1000*i, bad, 10, 10))
			if d.Replicas != 10 || d.Undecided || d.Rejected != 1 || len(d.Warnings) != 1 || d.Warnings[0].Code != "blind" {
				t.Errorf("a utilisation of %v gave %+v", bad, d)
			}
		}
		if d := p.Step(policy.Observation{Utilization: policy.Known(0.9)}); !d.Undecided {
			t.Errorf("with no count it decided on %d", d.Replicas)
		}
	})
}

func TestLimitsAndShadow(t *testing.T) {
	forBoth(t, func(t *testing.T, create func(policy.Config) scaler) {
		for name, c := range map[string]struct {
			cfg         policy.Config
			utilization float64
			want        int
		}{
			"max": {policy.Config{Max: 12}, 1, 12}, "step up": {policy.Config{MaxStepUp: 1}, 1, 11},
			"min": {policy.Config{Min: 4}, 0, 4}, "step down": {policy.Config{MaxStepDown: 2}, 0, 8},
		} {
			p := create(c.cfg)
			p.Step(seen(0, c.utilization, 10, 10))
			if d := p.Step(seen(600, c.utilization, 10, 10)); d.Replicas != c.want {
				t.Errorf("%s: got %d, want %d", name, d.Replicas, c.want)
			}
		}
		p, advice := create(policy.Config{Shadow: true, MaxStepUp: 2}), 10
		for i := range 100 {
			advice = p.Step(seen(15*i, 1, 10, advice)).Replicas
		}
		if advice != 12 {
			t.Errorf("in shadow mode the advice came to %d, want 12", advice)
		}
	})
}

func TestLoadStandsInForUtilization(t *testing.T) {
	forBoth(t, func(t *testing.T, create func(policy.Config) scaler) {
		p := create(policy.Config{Capacity: 100})
		obs := seen(0, 0, 10, 10)
		obs.Utilization, obs.Load = policy.Reading{}, policy.Known(1000)
		if d := p.Step(obs); d.Replicas < 15 {
			t.Errorf("full replicas gave %d", d.Replicas)
		}
		obs.Time, obs.Load, obs.Partial = obs.Time.Add(time.Hour), policy.Known(10), true
		if d := p.Step(obs); d.Replicas != 10 {
			t.Errorf("a partial load gave %d", d.Replicas)
		}
	})
}

// drive runs steps of a waving load on a service that is late above a utilisation of knee.
func drive(p scaler, from, to, replicas int, knee float64) (counts []int) {
	for i := from; i < to; i++ {
		utilization := min((40+20*math.Sin(float64(i)/40))/float64(replicas), 1)
		obs := seen(15*i, utilization, replicas, replicas)
		obs.Late = policy.Known(min(max(10*(utilization-knee), 0), 1))
		replicas = p.Step(obs).Replicas
		counts = append(counts, replicas)
	}
	return counts
}

func TestQLearningAdaptsToTheService(t *testing.T) {
	meanCount := func(knee float64) (mean float64) {
		for _, n := range drive(NewQLearning(usual), 0, 120_000, 60, knee)[100_000:] {
			mean += float64(n) / 20_000
		}
		return mean
	}
	if fragile, sturdy := meanCount(0.5), meanCount(0.95); fragile < 85 || sturdy > 62 {
		t.Errorf("40 replicas' work got %.0f on a fragile service and %.0f on a sturdy one", fragile, sturdy)
	}
}

func TestStateSurvivesEncoding(t *testing.T) {
	forBoth(t, func(t *testing.T, create func(policy.Config) scaler) {
		original, restored := create(usual), create(usual)
		count := drive(original, 0, 2111, 60, 0.7)[2110]
		data, err := original.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		if err := restored.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		for i := range data {
			if restored.UnmarshalBinary(data[:i]) == nil {
				t.Fatalf("%d of %d bytes were accepted", i, len(data))
			}
		}
		if diff := cmp.Diff(drive(original, 2111, 6000, count, 0.7), drive(restored, 2111, 6000, count, 0.7)); diff != "" {
			t.Error(diff)
		}
	})
}
