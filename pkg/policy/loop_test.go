package policy_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

// A loop closes a controller around a fluid model of a service, which is quick
// enough to run for weeks. The request-level model is in internal/sim.
type loop struct {
	t   testing.TB
	cfg policy.Config
	mpc *policy.MPC
	rng *rand.Rand
	now time.Time

	load     func(time.Time) float64
	capacity float64       // of one replica
	startup  time.Duration // the real one
	quota    int           // the most replicas that can run
	// distort changes what the controller is told.
	distort func(*policy.Observation)

	ready    int
	starting []time.Time
	wanted   policy.Reading
	last     policy.Decision
}

const workers = 4

func steady(load float64) func(time.Time) float64 { return func(time.Time) float64 { return load } }

func usualConfig() policy.Config {
	return policy.Config{
		Interval: 15 * time.Second, Startup: time.Minute,
		Latency: 450 * time.Millisecond, Objective: 0.99, Min: 1, Max: 200,
	}
}

// newLoop starts at midnight, with 1,000 requests a second on 18 replicas that are full at 80 each.
func newLoop(t testing.TB, cfg policy.Config) *loop {
	return &loop{
		t: t, cfg: cfg, mpc: policy.NewMPC(cfg), rng: rand.New(rand.NewPCG(1, 2)),
		now:  time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC),
		load: steady(1000), capacity: 80, startup: cfg.Startup, quota: math.MaxInt, ready: 18,
		distort: func(*policy.Observation) {},
	}
}

// settled returns a loop that has run for a day, and its count.
func settled(t testing.TB) (*loop, int) {
	l := newLoop(t, usualConfig())
	l.run(24 * time.Hour)
	return l, l.last.Replicas
}

// A record sums up a stretch of time.
type record struct {
	fewest, most, changes, rejected int
	late                            float64
	warnings                        []string
}

func (r record) warned(code string) bool { return slices.Contains(r.warnings, code) }

func (l *loop) run(d time.Duration) record {
	l.t.Helper()
	r := record{fewest: math.MaxInt}
	var requests float64
	for range d / l.cfg.Interval {
		obs := l.serve()
		requests += obs.Load.Value
		if obs.Load.Value > 0 {
			r.late += obs.Late.Value * obs.Load.Value
		}
		l.distort(&obs)
		decision := l.mpc.Step(obs)
		if decision.Reason == "" || decision.Undecided {
			l.t.Fatalf("at %v: got %+v, want a count and a reason", l.now, decision)
		}
		if decision.Replicas != l.last.Replicas {
			r.changes++
		}
		r.fewest, r.most = min(r.fewest, decision.Replicas), max(r.most, decision.Replicas)
		r.rejected += decision.Rejected
		for _, w := range decision.Warnings {
			if !r.warned(w.Code) {
				r.warnings = append(r.warnings, w.Code)
			}
		}
		l.last, l.wanted = decision, policy.Known(float64(decision.Replicas))
		if !l.cfg.Shadow {
			l.resize(decision.Replicas)
		}
	}
	r.late /= max(requests, 1)
	return r
}

func (l *loop) resize(replicas int) {
	replicas = min(replicas, l.quota)
	l.ready = min(l.ready, replicas)
	for l.ready+len(l.starting) < replicas {
		l.starting = append(l.starting, l.now.Add(l.startup))
	}
	l.starting = l.starting[:replicas-l.ready]
}

func (l *loop) serve() policy.Observation {
	for len(l.starting) > 0 && !l.starting[0].After(l.now) {
		l.starting, l.ready = l.starting[1:], l.ready+1
	}
	l.now = l.now.Add(l.cfg.Interval)
	load := l.load(l.now)
	load = max(0, load+math.Sqrt(load/l.cfg.Interval.Seconds())*l.rng.NormFloat64())
	busy := load / (l.capacity * float64(l.ready))
	obs := policy.Observation{
		Time: l.now, Load: policy.Known(load), Ready: policy.Known(float64(l.ready)), Wanted: l.wanted,
		Utilization: policy.Known(min(1, busy*(1+0.02*l.rng.NormFloat64()))),
		Latency:     policy.Known(4 * l.cfg.Latency.Seconds()), Late: policy.Known(1),
	}
	if busy < 0.99 {
		work, queued, drain := workers/l.capacity, busy*busy, l.capacity*(1-busy)
		obs.Latency.Value = work + queued/drain
		obs.Late.Value = queued * math.Exp(-drain*(l.cfg.Latency.Seconds()-1.5*work))
	}
	if load == 0 {
		obs.Latency.Value, obs.Late.Value = math.NaN(), math.NaN()
	}
	return obs
}

func (l *loop) expect(ok bool, want string, got any) {
	l.t.Helper()
	if !ok {
		l.t.Errorf("want %s, got %+v\nlast decision: %d: %s", want, got, l.last.Replicas, l.last.Reason)
	}
}
