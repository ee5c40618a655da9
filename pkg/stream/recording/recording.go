// Package recording reads and writes Headroom's recordings.
//
// A recording is gzipped text. Its first line is "headroom-recording 1", and
// each further line is a record:
//
//	CRC KIND PARTITION OFFSET JSON
//
// CRC is the CRC-32C of the rest of the line, in hex. Events and decisions are
// the log's own bytes, so a recording holds whatever fields and kinds they have.
package recording

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// Version is the version of the format that this package writes.
const Version = 1

// ContentType is the media type of a recording, and Extension the usual end of its name.
const (
	ContentType = "application/vnd.headroom.recording"
	Extension   = ".recording"
)

// MaxRecordBytes is the size of the largest record, which is a partition's state.
const MaxRecordBytes = 1 << 30

const (
	magic = "headroom-recording "
	// crcBytes is the length of a line's checksum, with the space after it.
	crcBytes = 9
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Kind says what a record holds.
type Kind byte

// The kinds of record. A Header comes first, then each partition's Start, and an End last.
const (
	HeaderKind Kind = 'H'
	StartKind  Kind = 'S'
	// EventKind is a record of the events topic.
	EventKind Kind = 'E'
	// DecisionKind is a record of the decisions topic. It has the place of the event that caused it, and follows that.
	DecisionKind Kind = 'D'
	// MarkKind says that the recording has caught up with the log, and goes on.
	MarkKind Kind = 'M'
	EndKind  Kind = 'Z'
)

// A Record is one line of a recording.
type Record struct {
	Kind      Kind
	Partition int
	Offset    int64
	// Data is JSON. For an event or a decision, stream.DecodeEvent reads it.
	Data []byte
}

// A Decider is what turns events into decisions. Replay is exact only on the same one.
type Decider struct {
	Core     string `json:"core"`
	Platform string `json:"platform"`
}

func (d Decider) String() string { return fmt.Sprintf("core version %s on %s", d.Core, d.Platform) }

// A Header describes a recording.
type Header struct {
	// Decider and Build are those of the server that made the recording.
	Decider
	Build string    `json:"build"`
	Made  time.Time `json:"made"`
	// DecisionsFrom is set if retention had removed decisions: those up to this time may be missing.
	DecisionsFrom time.Time `json:"decisions_from,omitzero"`
	// Notes say where the recording is not what was asked for.
	Notes []string `json:"notes,omitempty"`
}

// A Start is a partition before its first recorded event. At the very start of a log it is empty.
type Start struct {
	// Decider is that of the controller which held the partition then.
	Decider Decider `json:"decider,omitzero"`
	// Specs repeats the config that is in State, for readers other than Headroom.
	Specs map[stream.Owner]stream.TargetSpec `json:"specs,omitempty"`
	State []byte                             `json:"state,omitempty"`
}

// An End closes a whole recording.
type End struct {
	// Error says why the recording ends before it was meant to, if it does.
	Error string `json:"error,omitempty"`
}

// Decode reads the data of a header, a start or an end.
func Decode[T Header | Start | End](r Record) (value T, err error) {
	if err = json.Unmarshal(r.Data, &value); err != nil {
		err = fmt.Errorf("a record of kind %c cannot be read: %w", r.Kind, err)
	}
	return value, err
}
