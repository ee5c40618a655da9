package policy_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

func TestOneMinuteWithoutHistory(t *testing.T) {
	for seed := range uint64(20) {
		l := newLoop(t, policy.Config{
			Interval: time.Second, Startup: 3 * time.Second, Latency: 600 * time.Millisecond, Objective: 0.99, Min: 1, Max: 20,
		})
		start, low := l.now, 30+40*float64(seed%2)
		l.rng, l.capacity, l.ready = rand.New(rand.NewPCG(seed, 0)), 40, 2+int(seed%2)
		l.load = func(now time.Time) float64 { return low * (3 - 2*math.Cos(now.Sub(start).Minutes()*2*math.Pi)) }
		r := l.run(time.Minute)
		l.expect(r.late < 0.05 && r.most >= 2*r.fewest && 4*l.last.Replicas <= 3*r.most, "a rise and a fall in time", r)
	}
}

func TestFirstLoadAfterSilenceIsNoRunaway(t *testing.T) {
	for silence := time.Second; silence < 5*time.Minute; silence *= 2 {
		l := newLoop(t, policy.Config{Interval: time.Second, Startup: 3 * time.Second, Latency: 600 * time.Millisecond, Objective: 0.99, Max: 100})
		l.capacity, l.ready, l.load = 40, 1, steady(0)
		l.run(silence)
		l.load = steady(34)
		r := l.run(2 * time.Minute)
		l.expect(r.most <= 4, "at most four replicas for the load of one", r)
	}
}

func TestNoShrinkingInHaste(t *testing.T) {
	l := newLoop(t, usualConfig())
	l.ready = 100
	r := l.run(2 * time.Minute)
	l.expect(r.fewest == 100 && strings.Contains(l.last.Reason, "history"), "a hold", r)
	r = l.run(time.Hour)
	l.expect(l.last.Replicas <= 20 && r.late < 0.01, "the right size within the hour", r)
}

func TestNoFlapping(t *testing.T) {
	for _, centre := range []float64{120, 130, 140, 150} {
		l := newLoop(t, usualConfig())
		l.load = func(now time.Time) float64 { return centre * (1 + 0.05*math.Sin(float64(now.Unix())/400)) }
		l.run(24 * time.Hour)
		r := l.run(6 * time.Hour)
		l.expect(r.changes <= 4, "at most four changes", r)
	}
}

func TestSurgeIsMetInOneStep(t *testing.T) {
	l, usual := settled(t)
	l.load = steady(800)
	for l.last.Replicas >= usual {
		l.run(l.cfg.Interval)
	}
	l.load = steady(2400)
	l.run(l.cfg.Interval)
	r := l.run(time.Hour)
	l.expect(r.fewest >= 32 && r.most <= 50, "30 replicas' worth of load covered at once", r)
}

func TestVanishedTrafficMayReturn(t *testing.T) {
	l, _ := settled(t)
	l.load = steady(0)
	r := l.run(15 * time.Minute)
	l.expect(r.fewest >= 13 && strings.Contains(l.last.Reason, "vanished"), "a hold", r)
	l.load = steady(1000)
	r = l.run(time.Hour)
	l.expect(r.late < 0.02 && r.most <= 30, "the return served", r)
	l.load = steady(0)
	r = l.run(2 * time.Hour)
	l.expect(l.last.Replicas == 1, "an end to the hold", r)
}

func TestSlowDependency(t *testing.T) {
	l, usual := settled(t)
	l.distort = func(o *policy.Observation) { o.Latency.Value, o.Late.Value = 2, 1 }
	r := l.run(time.Hour)
	l.expect(r.most < 2*usual && l.last.Replicas <= usual+3 && r.warned("not-capacity"), "a trial that is taken back", r)
	l.distort = truthful
	r = l.run(30 * time.Minute)
	l.expect(l.last.Replicas <= usual+3, "the usual size", r)
}

func TestBottleneckThatUtilizationHides(t *testing.T) {
	l := newLoop(t, usualConfig())
	l.distort = func(o *policy.Observation) { o.Utilization.Value *= 0.6 }
	l.run(6 * time.Hour)
	r := l.run(24 * time.Hour)
	l.expect(r.late <= 0.01 && r.most <= 22, "the SLO held", r)
}

func TestBottleneckThatEndsIsUnlearned(t *testing.T) {
	l, usual := settled(t)
	l.capacity = 50
	l.distort = func(o *policy.Observation) { o.Utilization.Value *= 50.0 / 80 }
	l.run(6 * time.Hour)
	l.expect(l.last.Replicas >= 21, "replicas for the bottleneck", usual)
	l.capacity, l.distort = 80, truthful
	l.run(24 * time.Hour)
	l.expect(l.last.Replicas <= usual+1, "the usual size", usual)
}

func TestBacklogIsNotCapacity(t *testing.T) {
	cfg := usualConfig()
	cfg.Latency = time.Minute
	l := newLoop(t, cfg)
	l.run(6 * time.Hour)
	l.quota, l.load = l.ready, steady(1500)
	l.distort = func(o *policy.Observation) { o.Latency.Value, o.Late.Value = 10, 0 }
	l.run(2 * time.Minute)
	l.expect(l.last.Model.Capacity < 85, "a capacity of 80", l.last.Model)
}

func TestReadyBeforeTheRush(t *testing.T) {
	cfg := usualConfig()
	cfg.Startup, cfg.Location = 8*time.Minute, time.FixedZone("east", 2*3600)
	l := newLoop(t, cfg)
	l.load = func(now time.Time) float64 {
		local := now.In(cfg.Location)
		minutes := float64(local.Hour()*60+local.Minute()) + float64(local.Second())/60
		return 1000 + 2000*max(0, min(1, (minutes-530)/10, (1080-minutes)/60))
	}
	r := l.run(14*24*time.Hour + 5*time.Hour)
	l.expect(l.ready <= 25, "no more than 25 at 07:00", r)
	r = l.run(2 * time.Hour)
	l.expect(l.ready >= 40 && r.late < 0.02, "at least 40 at 09:00", r)
}

func TestBurstsAreMetWithAReserve(t *testing.T) {
	cfg := usualConfig()
	cfg.Startup, cfg.Max = 3*time.Minute, 10000
	l := newLoop(t, cfg)
	// Busy spells come and go at random, and within them each minute is a draw from a heavy tail.
	rng, level, load := rand.New(rand.NewPCG(3, 4)), 0.0, 0.0
	l.load = func(now time.Time) float64 {
		if now.Second() == 0 {
			level = 0.995*level + 0.07*rng.NormFloat64()
			load = 500 * math.Exp(level+0.6*rng.NormFloat64())
		}
		return load
	}
	l.run(3 * 24 * time.Hour)
	r := l.run(7 * 24 * time.Hour)
	l.expect(r.late <= 0.01 && r.changes <= 2000, "the SLO held without flapping", r)
}

func TestResizedReplicas(t *testing.T) {
	l, usual := settled(t)
	l.capacity = 40
	l.run(10 * time.Minute)
	r := l.run(110 * time.Minute)
	l.expect(r.late <= 0.01 && r.most <= 50 && r.changes <= 15, "the SLO met without oscillation", r)
	l.capacity = 80
	r = l.run(time.Hour)
	l.expect(l.last.Replicas <= usual+3, "the usual size", r)
}

func TestAnotherWriter(t *testing.T) {
	l, usual := settled(t)
	for range 10 {
		l.resize(2)
		r := l.run(3 * time.Minute)
		l.expect(r.fewest >= usual-1 && r.most <= usual+5, "the count restored at once", r)
	}
}

func TestRolloutIsNotDemand(t *testing.T) {
	l := newLoop(t, usualConfig())
	l.load, l.ready = steady(6800), 100
	l.run(24 * time.Hour)
	usual := l.last.Replicas
	l.distort = func(o *policy.Observation) {
		o.Ready.Value, o.Starting = o.Ready.Value*1.1, policy.Known(15)
		o.Utilization.Value /= 1.1
	}
	r := l.run(10 * time.Minute)
	l.expect(r.fewest >= usual-5 && r.most <= usual+5, "no change", r)
}

func TestShadowDoesNotClimb(t *testing.T) {
	cfg := usualConfig()
	cfg.Shadow = true
	l := newLoop(t, cfg)
	l.run(24 * time.Hour)
	l.load = steady(2000)
	l.run(l.cfg.Interval)
	r := l.run(6 * time.Hour)
	l.expect(r.fewest >= 28 && r.most <= 42 && !r.warned("not-arriving"), "about twice the count", r)
}

func TestReplicasThatNeverArrive(t *testing.T) {
	l, usual := settled(t)
	l.quota, l.load = usual, steady(2000)
	r := l.run(2 * time.Hour)
	l.expect(r.fewest >= 27 && r.most <= 45 && r.warned("not-arriving") && r.warned("budget-burning"), "a warning and no runaway", r)
}

func TestLimits(t *testing.T) {
	l, usual := settled(t)
	l.cfg.Min, l.cfg.Max, l.cfg.MaxStepUp, l.cfg.MaxStepDown = 10, 25, 3, 1
	l.mpc.Reconfigure(l.cfg)
	l.load = steady(3000)
	r := l.run(l.cfg.Interval)
	l.expect(r.most == usual+3 && strings.Contains(l.last.Reason, "add only 3"), "one step up", r)
	r = l.run(10 * time.Minute)
	l.expect(r.most == 25 && r.warned("at-max"), "the maximum", r)
	l.load = steady(300)
	r = l.run(2 * time.Hour)
	l.expect(r.changes == 15 && strings.Contains(l.last.Reason, "minimum is 10"), "single steps down to the minimum", r)
}

func TestLearnsTheModel(t *testing.T) {
	l := newLoop(t, usualConfig())
	l.startup = 150 * time.Second
	l.load = func(now time.Time) float64 { return 1000 + 500*math.Sin(float64(now.Unix())/2000) }
	l.run(24 * time.Hour)
	m := l.last.Model
	l.expect(math.Abs(m.Capacity-80) < 4 && math.Abs(m.Concurrency-workers) < 1 && (m.Startup-l.startup).Abs() < 20*time.Second,
		"80 a second, 4 workers and 150 s", m)
}
