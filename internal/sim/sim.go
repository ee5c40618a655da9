// Package sim simulates a replicated service request by request, to test a policy
// on queues that its own model does not describe. A seed fixes the whole run.
package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/headroom-project/headroom/pkg/policy"
)

// A Service describes the replicas, which stand behind a balancer that picks one at random.
type Service struct {
	Work    Work
	Workers int
	// Sharing serves all of a replica's requests at once, at a speed that falls when
	// they outnumber the workers. Otherwise they wait in line for a worker.
	Sharing bool
	Startup time.Duration
	// A new replica's requests take 1+ColdPenalty times the work, and the penalty
	// falls by a factor of e in each WarmUp.
	ColdPenalty float64
	WarmUp      time.Duration
	// Latency is the limit beyond which a request is late.
	Latency time.Duration
	// Backlog is the number of requests that a replica holds before it refuses
	// more, which then count as late. 0 is no limit.
	Backlog int
}

// A Cluster is a running Service.
type Cluster struct {
	service  Service
	rng      *rand.Rand
	start    time.Time
	now      float64 // seconds since start
	ready    []*replica
	draining []*replica // removed, and finishing their requests
	starting []float64  // when each will be ready, soonest first
	wanted   policy.Reading
}

// NewCluster returns a cluster of warm replicas.
func NewCluster(service Service, replicas int, start time.Time, seed uint64) *Cluster {
	c := &Cluster{service: service, rng: rand.New(rand.NewPCG(seed, 0)), start: start}
	for range max(replicas, 1) {
		c.ready = append(c.ready, &replica{service: &c.service, born: math.Inf(-1)})
	}
	return c
}

// Resize sets the number of ready and starting replicas, to at least 1. The youngest go first.
func (c *Cluster) Resize(replicas int) {
	replicas = max(replicas, 1)
	c.wanted = policy.Known(float64(replicas))
	if replicas < len(c.ready) {
		c.draining = append(c.draining, c.ready[replicas:]...)
		c.ready = c.ready[:replicas]
	}
	for len(c.ready)+len(c.starting) < replicas {
		c.starting = append(c.starting, c.now+c.service.Startup.Seconds())
	}
	c.starting = c.starting[:replicas-len(c.ready)]
}

// Serve runs one interval of Poisson arrivals at load a second, and returns what
// monitoring would report. A replica joins at the first interval after its start-up.
func (c *Cluster) Serve(interval time.Duration, load float64) policy.Observation {
	for len(c.starting) > 0 && c.starting[0] <= c.now {
		c.ready = append(c.ready, &replica{service: &c.service, now: c.now, born: c.now})
		c.starting = c.starting[1:]
	}
	var serving, leaving tally
	span, each := interval.Seconds(), load/float64(len(c.ready))
	end := c.now + span
	// Poisson arrivals that are split at random are Poisson at each replica.
	for _, r := range c.ready {
		for at := c.now + c.rng.ExpFloat64()/each; at < end; at += c.rng.ExpFloat64() / each {
			r.advance(at, &serving)
			r.admit(c.service.Work(c.rng), &serving)
		}
		r.advance(end, &serving)
	}
	busy := c.draining[:0]
	for _, r := range c.draining {
		if r.advance(end, &leaving); len(r.requests) > 0 {
			busy = append(busy, r)
		}
	}
	c.draining, c.now = busy, end

	obs := policy.Observation{
		Time:        c.start.Add(time.Duration(math.Round(end * float64(time.Second)))),
		Load:        policy.Known(serving.arrived / span),
		Utilization: policy.Known(serving.busy / span / float64(len(c.ready)*c.service.Workers)),
		Ready:       policy.Known(float64(len(c.ready))),
		Starting:    policy.Known(float64(len(c.starting))),
		Wanted:      c.wanted,
	}
	if done := serving.done + leaving.done; done > 0 {
		obs.Latency = policy.Known((serving.latency + leaving.latency) / done)
		obs.Late = policy.Known((serving.late + leaving.late + serving.refused) / (done + serving.refused))
	}
	return obs
}
