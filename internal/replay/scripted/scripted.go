// Package scripted makes a recording with no brokers and no waiting, for examples, tests and benchmarks.
package scripted

import (
	"bytes"
	"errors"
	"time"

	"github.com/headroom-project/headroom/internal/core"
	"github.com/headroom-project/headroom/internal/version"
	"github.com/headroom-project/headroom/pkg/stream"
	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// A Log is one partition, with its controller.
type Log struct {
	state core.Partition
	next  int64
	file  bytes.Buffer
	out   *recording.Writer // nil until Record
	err   error
}

// Record starts the recording, from the state that the events so far have left.
func (l *Log) Record() {
	here := recording.Decider{Core: core.Version, Platform: version.Platform}
	state, err := l.state.MarshalBinary()
	l.out, l.err = recording.NewWriter(&l.file, recording.Header{Decider: here, Build: "scripted", Made: l.state.Clock()})
	l.err = errors.Join(l.err, err, l.out.Start(0, l.next, recording.Start{Decider: here, Specs: l.state.Specs(), State: state}))
}

// Append adds an event, and returns what it caused.
func (l *Log) Append(e stream.Event) core.Output {
	l.write(recording.EventKind, e)
	out := l.state.Apply(l.next, e)
	for _, d := range out.Decisions {
		l.write(recording.DecisionKind, d.Event())
	}
	l.next++
	return out
}

// Tick appends a tick.
func (l *Log) Tick(at time.Time) core.Output {
	return l.Append(stream.Event{Tick: &stream.Tick{Epoch: l.state.Epoch(), Time: at}})
}

func (l *Log) write(kind recording.Kind, e stream.Event) {
	if l.out == nil || l.err != nil {
		return
	}
	var data []byte
	if data, l.err = stream.EncodeEvent(e); l.err == nil {
		l.err = l.out.Write(recording.NewRecord(kind, 0, l.next, data))
	}
}

// Finish ends the recording, and returns it.
func (l *Log) Finish() ([]byte, error) {
	err := errors.Join(l.err, l.out.End(recording.End{}))
	return l.file.Bytes(), err
}
