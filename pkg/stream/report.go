package stream

import "time"

// A Report is what an actuator says about a target: the result of a command,
// a change in its actual state, or both.
type Report struct {
	Time   time.Time `json:"time"`
	Result *Result   `json:"result,omitempty"`
	Actual Actual    `json:"actual,omitzero"`
	// Until is how long Actual holds if no other report follows. Only an actuator
	// that watches its replicas sets it; otherwise Actual holds for one interval.
	Until time.Time `json:"until,omitzero"`
}

// An Outcome is how a command ended.
type Outcome string

// The outcomes of a command.
const (
	Applied Outcome = "applied"
	// Failed means that the target's system did not take the command. The actuator
	// tries again until the command expires, unless the error is final.
	Failed Outcome = "failed"
	// Refused means that the actuator did not try: the command was stale or not its own.
	Refused Outcome = "refused"
)

// A Result answers one command.
type Result struct {
	Command string `json:"command"`
	Fence
	Replicas int     `json:"replicas"`
	Outcome  Outcome `json:"outcome"`
	Error    string  `json:"error,omitempty"`
}

// Actual is a target's state as its actuator sees it. A nil count is not known.
type Actual struct {
	Ready    *int `json:"ready,omitempty"`
	Starting *int `json:"starting,omitempty"`
	// Problem says why replicas are not arriving, when the actuator knows.
	Problem string `json:"problem,omitempty"`
}
