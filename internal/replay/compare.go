package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A Comparison sets the replayed decisions against the recorded ones.
type Comparison struct {
	// Same came out byte for byte. Different did not, or is on one side only.
	Same      int `json:"same"`
	Different int `json:"different"`
	// Repeated were recorded a second time, unchanged, as happens after a takeover.
	Repeated int `json:"repeated,omitempty"`
	// Expired and Unwritten are not compared: they are from before the first
	// decision that retention had left, and from after the last one written.
	Expired   int `json:"expired,omitempty"`
	Unwritten int `json:"unwritten,omitempty"`
	// Actions are the differences that change what is done, in order of time.
	Actions []Difference `json:"actions,omitempty"`
	// First is the earliest difference of any kind.
	First *Difference `json:"first,omitempty"`
}

// A Difference is a decision that did not come out as recorded. A side that has none is nil.
type Difference struct {
	Time     time.Time `json:"time"`
	Target   string    `json:"target"`
	Recorded *Step     `json:"recorded"`
	Replayed *Step     `json:"replayed"`
	// Fields are those that differ. Only the first difference has them.
	Fields []Field `json:"fields,omitempty"`
}

// A Field is one field of a decision, as JSON. A side that lacks it is empty.
type Field struct {
	Name     string `json:"name"`
	Recorded string `json:"recorded"`
	Replayed string `json:"replayed"`
}

// Verify returns nil only if there were decisions to compare, and all came out as recorded.
func (c Comparison) Verify() error {
	switch {
	case c.Different > 0:
		return fmt.Errorf("%d of %d decisions did not come out as recorded", c.Different, c.Different+c.Same)
	case c.Same == 0:
		return errors.New("the recording has no decision to compare, so nothing is verified")
	}
	return nil
}

// A place is that of the event which caused a decision.
type place struct {
	partition int
	offset    int64
}

type encoded struct {
	*Step
	data []byte
}

type comparer struct {
	Comparison
	// waiting holds the replayed decisions whose recorded twins have not come yet.
	waiting map[place][]encoded
	// seen has a hash of each recorded decision.
	seen map[uint64]struct{}
}

func newComparer() comparer {
	return comparer{waiting: map[place][]encoded{}, seen: map[uint64]struct{}{}}
}

func (c *comparer) made(at place, step *Step, data []byte) {
	c.waiting[at] = append(c.waiting[at], encoded{step, data})
}

// recorded takes a recorded decision. It returns nil for one that it has had before.
func (c *comparer) recorded(at place, data []byte) (*Step, error) {
	hash := xxhash.Sum64(data)
	_, repeated := c.seen[hash]
	c.seen[hash] = struct{}{}
	if twin := c.claim(at, func(e encoded) bool { return bytes.Equal(e.data, data) }); twin.Step != nil {
		c.Same++
		return twin.Step, nil
	}
	if repeated {
		c.Repeated++
		return nil, nil
	}
	e, err := stream.DecodeEvent(data)
	if err != nil || e.Decision == nil {
		c.Different++
		return nil, fmt.Errorf("the decision of partition %d, offset %d: %w", at.partition, at.offset, cmp.Or(err, errors.New("it is no decision")))
	}
	step := stepOf(e.Decision)
	c.differ(encoded{step, data}, c.claim(at, func(e encoded) bool { return e.Target == step.Target }))
	return step, nil
}

// claim takes the first waiting decision that fits, if there is one.
func (c *comparer) claim(at place, fits func(encoded) bool) encoded {
	waiting := c.waiting[at]
	i := slices.IndexFunc(waiting, fits)
	if i < 0 {
		return encoded{}
	}
	found := waiting[i]
	if copy(waiting[1:], waiting[:i]); len(waiting) == 1 { // they come in order, so i is nearly always 0
		delete(c.waiting, at)
	} else {
		c.waiting[at] = waiting[1:]
	}
	return found
}

func (c *comparer) differ(recorded, replayed encoded) {
	c.Different++
	either := cmp.Or(recorded.Step, replayed.Step)
	d := Difference{Time: either.Time, Target: either.Target, Recorded: recorded.Step, Replayed: replayed.Step}
	if recorded.act() != replayed.act() {
		c.Actions = append(c.Actions, d)
	}
	if c.First == nil || d.Time.Before(c.First.Time) {
		d.Fields = differingFields(recorded.data, replayed.data)
		c.First = &d
	}
}

// act says what a decision does; it is empty if it does nothing.
func (s *Step) act() string {
	if s == nil || s.Action == stream.Hold {
		return ""
	}
	return s.String()
}

func differingFields(recorded, replayed []byte) (fields []Field) {
	var was, is struct{ Decision map[string]json.RawMessage }
	if json.Unmarshal(recorded, &was) != nil || json.Unmarshal(replayed, &is) != nil {
		return nil // it is on one side only
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(was.Decision)), maps.Keys(is.Decision))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !bytes.Equal(was.Decision[name], is.Decision[name]) {
			fields = append(fields, Field{name, string(was.Decision[name]), string(is.Decision[name])})
		}
	}
	return fields
}

// finish accounts for the replayed decisions that were never recorded.
func (c *comparer) finish(decisionsFrom time.Time, afterLastWritten func(place) bool) Comparison {
	byPlace := func(a, b place) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	}
	for _, at := range slices.SortedFunc(maps.Keys(c.waiting), byPlace) {
		for _, e := range c.waiting[at] {
			switch {
			case !decisionsFrom.IsZero() && !e.Time.After(decisionsFrom):
				c.Expired++
			case afterLastWritten(at):
				c.Unwritten++
			default:
				c.differ(encoded{}, e)
			}
		}
	}
	slices.SortStableFunc(c.Actions, func(a, b Difference) int { return a.Time.Compare(b.Time) })
	return c.Comparison
}
