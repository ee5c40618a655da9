// Package policy decides how many replicas a service needs. It is pure: it has
// no clock, I/O or goroutine, so the same observations give the same decisions.
package policy

import "time"

// Config is what an operator states about a service. The rest is learned.
type Config struct {
	// Interval is the usual time between two observations: a second or more.
	Interval time.Duration
	// Startup is a first guess at the time from asking for a replica to its serving.
	Startup time.Duration
	// Latency and Objective are the SLO: the share Objective of all requests
	// must take no longer than Latency.
	Latency   time.Duration
	Objective float64
	// Min and Max bound the count.
	Min, Max int
	// MaxStepUp and MaxStepDown bound the change in one decision; 0 is no bound.
	MaxStepUp, MaxStepDown int
	// Capacity is the load at which one replica is full; 0 when it is not stated.
	Capacity float64
	// Location is the time zone in which days and weeks repeat; nil is UTC.
	Location *time.Location
	// Shadow says that decisions are not applied, so that what is observed is
	// the work of another autoscaler.
	Shadow bool
}

// withDefaults replaces what is unset or impossible.
func (c Config) withDefaults() Config {
	c.Interval = max(c.Interval, time.Second)
	c.Startup = max(c.Startup, 0)
	if !(c.Objective > 0 && c.Objective < 1) {
		c.Objective = 0.99
	}
	if !(c.Capacity > 0 && c.Capacity <= maxLoad) {
		c.Capacity = 0
	}
	if c.Max <= 0 {
		c.Max = maxReplicas
	}
	c.Min = max(c.Min, 1)
	c.Max = max(c.Max, c.Min)
	return c
}

// allowance is the share of requests that may be late.
func (c *Config) allowance() float64 { return 1 - c.Objective }
