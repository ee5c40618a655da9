package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// An Action says which way a decision or a command goes.
type Action string

// The actions on a target. No command is a Hold.
const (
	Hold     Action = "hold"
	ScaleOut Action = "scale-out"
	ScaleIn  Action = "scale-in"
	// FrequencyChange leaves the count as it is.
	FrequencyChange Action = "frequency-change"
)

// A Fence orders the commands for one owner. An actuator applies none that
// comes before the latest one that it has applied.
type Fence struct {
	// Epoch rises each time that a controller takes over the owner's partition.
	Epoch int64 `json:"epoch"`
	// Sequence is the log offset of the event that caused the command.
	Sequence int64 `json:"sequence"`
}

// Compare returns -1, 0 or 1 as f comes before, with or after other.
func (f Fence) Compare(other Fence) int {
	return cmp.Or(cmp.Compare(f.Epoch, other.Epoch), cmp.Compare(f.Sequence, other.Sequence))
}

// A Command is an absolute desired state, so applying it twice is harmless.
type Command struct {
	ID     string    `json:"-"`
	Action Action    `json:"-"`
	Time   time.Time `json:"-"`

	Target string `json:"target"`
	// Agent names the actuator process that is to apply the command.
	Agent    string `json:"agent"`
	Replicas int    `json:"replicas"`
	// Frequency is the clock in MHz; 0 leaves it to the device.
	Frequency int    `json:"frequency,omitempty"`
	Reason    string `json:"reason"`
	Fence
	// Expires is the time after which the command must not be applied.
	Expires time.Time `json:"expires"`
}

// CloudEventContentType is the media type of an encoded Command.
const CloudEventContentType = "application/cloudevents+json"

// The "v1" is the version of the command format.
const commandTypePrefix = "headroom.command.v1."

type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            Command   `json:"data"`
}

// EncodeCommand writes c as a CloudEvent 1.0 in structured mode.
func EncodeCommand(c Command) ([]byte, error) {
	return json.Marshal(cloudEvent{
		SpecVersion:     "1.0",
		ID:              c.ID,
		Source:          "/headroom/targets/" + url.PathEscape(c.Target),
		Type:            commandTypePrefix + string(c.Action),
		Subject:         c.Target,
		Time:            c.Time,
		DataContentType: "application/json",
		Data:            c,
	})
}

// DecodeCommand reads what EncodeCommand wrote.
func DecodeCommand(data []byte) (Command, error) {
	// A count that is left out must not pass for a count of zero.
	event := cloudEvent{Data: Command{Replicas: -1}}
	if err := json.Unmarshal(data, &event); err != nil {
		return Command{}, fmt.Errorf("command is not a CloudEvent: %w", err)
	}
	action, known := strings.CutPrefix(event.Type, commandTypePrefix)
	if !known {
		return Command{}, fmt.Errorf("command has the unknown type %q", event.Type)
	}
	c := event.Data
	if c.Target == "" || c.Replicas < 0 {
		return Command{}, fmt.Errorf("command %q lacks a target or a count of replicas", event.ID)
	}
	c.ID, c.Action, c.Time = event.ID, Action(action), event.Time
	return c, nil
}
