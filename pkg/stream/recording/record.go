package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A Record is one item of a recording.
type Record struct {
	Kind      Kind
	Partition int
	Offset    int64
	// Sum is the checksum of a record that has been read.
	Sum uint32

	// data is JSON, unless there is a packer.
	data   []byte
	packer *packer
}

// NewRecord returns a record of an event or a decision, which data holds as the log does.
func NewRecord(kind Kind, partition int, offset int64, data []byte) Record {
	return Record{Kind: kind, Partition: partition, Offset: offset, data: data}
}

// JSON returns the record's data. For an event or a decision it is the log's own bytes, whichever build reads it.
func (r Record) JSON() ([]byte, error) {
	if r.packer == nil {
		return r.data, nil
	}
	v := reflect.New(r.packer.standIn)
	if err := r.packer.unpack(r.data, v.UnsafePointer()); err != nil {
		return nil, err
	}
	return json.Marshal(v.Interface())
}

// Event returns an event or a decision. If the record has something that this
// build does not know, the error says what, and the event has the rest.
func (r Record) Event() (stream.Event, error) {
	if p := r.packer; p != nil && p.own() {
		p.event = logged{}
		err := p.unpack(r.data, unsafe.Pointer(&p.event))
		return p.event.Event, err
	}
	data, err := r.JSON()
	if err != nil {
		return stream.Event{}, err
	}
	e, err := stream.DecodeKnownEvent(data)
	if err != nil {
		e, _ = stream.DecodeEvent(data) // empty if that fails too
	}
	return e, err
}

// Is says whether the log would hold e as the very bytes that were recorded.
func (r Record) Is(e stream.Event) bool {
	if p := r.packer; p != nil && p.own() && bytes.Equal(p.pack(e), r.data) {
		return true // the same fields give the same JSON, at several times the cost
	}
	recorded, err := r.JSON()
	if err != nil {
		return false
	}
	made, err := stream.EncodeEvent(e)
	return err == nil && bytes.Equal(made, recorded)
}

// Start returns what a record of StartKind holds.
func (r Record) Start() (Start, error) { return decode[Start](r) }

func decode[T Header | Start | End](r Record) (value T, err error) {
	if err = json.Unmarshal(r.data, &value); err != nil {
		err = fmt.Errorf("a record of kind %c cannot be read: %w", r.Kind, err)
	}
	return value, err
}

// logged is what stream.EncodeEvent writes.
type logged struct {
	Version int `json:"v"`
	stream.Event
}

var (
	ownType      = reflect.TypeFor[logged]()
	ownLayout    = layoutOf(ownType)
	ownLayoutDoc = mustJSON(ownLayout)
)

func mustJSON(l layout) []byte {
	data, err := json.Marshal(l)
	if err != nil {
		panic(err)
	}
	return data
}

// A packer packs and unpacks the events of one recording.
type packer struct {
	layout layout
	// standIn is ownType, unless the recording is from a build with other fields.
	standIn reflect.Type

	// These are used again for each record.
	event  logged
	from   source
	packed []byte
}

func newPacker(layoutDoc []byte) (*packer, error) {
	if bytes.Equal(layoutDoc, ownLayoutDoc) {
		return &packer{layout: ownLayout, standIn: ownType}, nil
	}
	var l layout
	if err := json.Unmarshal(layoutDoc, &l); err != nil {
		return nil, err
	}
	t, err := l.standIn(0)
	if err != nil {
		return nil, err
	}
	return &packer{layout: layoutOf(t), standIn: t}, nil
}

func (p *packer) own() bool { return p.standIn == ownType }

// pack's result is good until the next call.
func (p *packer) pack(e stream.Event) []byte {
	p.event = logged{stream.Version, e}
	p.packed = p.layout.pack(p.packed[:0], reflect.ValueOf(&p.event).Elem())
	return p.packed
}

// unpack fills the zero value of p.standIn that into points to.
func (p *packer) unpack(data []byte, into unsafe.Pointer) error {
	p.from.data, p.from.at, p.from.bad = data, 0, false
	if p.layout.unpack(&p.from, into); p.from.bad || len(p.from.rest()) > 0 {
		p.layout.valueAt(into).SetZero()
		return errors.New("the record does not fit the recording's layout")
	}
	return nil
}
