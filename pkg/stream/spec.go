package stream

import "time"

// A Spec is one revision of what an operator has stated about an owner, with
// all defaults resolved. It holds no secret, command line or URL.
type Spec struct {
	// Revision rises with each change. An owner ignores one that is not higher than its own.
	Revision int64 `json:"revision"`
	// Target is nil when the owner has been removed.
	Target *TargetSpec `json:"target,omitempty"`
}

// A Mode says whether decisions are acted on.
type Mode string

// The modes of a target.
const (
	Active Mode = "active"
	// Shadow decides and explains, and sends no command.
	Shadow Mode = "shadow"
)

// A TargetSpec describes a scalable service.
type TargetSpec struct {
	Mode Mode `json:"mode"`
	// Agent names the actuator process that takes the commands. With none, none are sent.
	Agent string `json:"agent,omitempty"`

	// Intervals end at Phase past each multiple of Interval since the Unix
	// epoch, and are decided on once Grace has passed too.
	Interval time.Duration `json:"interval_ns"`
	Phase    time.Duration `json:"phase_ns"`
	Grace    time.Duration `json:"grace_ns"`

	Startup  time.Duration `json:"startup_ns"`
	SLO      SLO           `json:"slo"`
	Replicas Bounds        `json:"replicas"`
	// Capacity is the load at which one replica is full, if it is stated.
	Capacity float64  `json:"capacity,omitempty"`
	TimeZone string   `json:"time_zone,omitempty"`
	Signals  []Signal `json:"signals,omitempty"`
}

// An SLO asks that the share Objective of all requests take no longer than Latency.
type SLO struct {
	Latency   time.Duration `json:"latency_ns"`
	Objective float64       `json:"objective"`
}

// Bounds limit a count of replicas and its change in one decision. A step of 0 is no limit.
type Bounds struct {
	Min      int `json:"min"`
	Max      int `json:"max"`
	StepUp   int `json:"step_up,omitempty"`
	StepDown int `json:"step_down,omitempty"`
}

// A SignalName says what a signal measures.
type SignalName string

// The signals of a target. Observation describes each.
const (
	Load        SignalName = "load"
	Utilization SignalName = "utilization"
	Latency     SignalName = "latency"
	Late        SignalName = "late"
	Errors      SignalName = "errors"
	Ready       SignalName = "ready"
	Starting    SignalName = "starting"
)

// A MetricKind says how a series' values are to be read.
type MetricKind string

// The kinds of metric.
const (
	CounterMetric   MetricKind = "counter"
	GaugeMetric     MetricKind = "gauge"
	HistogramMetric MetricKind = "histogram"
)

// A Combine says how the values of a signal's series become one.
type Combine string

// The ways to combine series.
const (
	Sum  Combine = "sum"
	Mean Combine = "mean"
	Max  Combine = "max"
)

// A Signal selects the series that measure one thing about a target.
type Signal struct {
	Name     SignalName `json:"name"`
	Kind     MetricKind `json:"kind"`
	Metric   string     `json:"metric"`
	Matchers []Matcher  `json:"matchers,omitempty"`
	Combine  Combine    `json:"combine"`
	// Scale multiplies the values into the signal's unit: 0.001 for milliseconds.
	Scale float64 `json:"scale"`
}

// A Matcher tests one label as Prometheus does. Op is "=", "!=", "=~" or "!~".
type Matcher struct {
	Label string `json:"label"`
	Op    string `json:"op"`
	Value string `json:"value"`
}
