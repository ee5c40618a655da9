package recording

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"reflect"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// pack appends v, which is addressable and has been read from JSON or can be written as it.
func (l *layout) pack(to []byte, v reflect.Value) []byte {
	switch l.Form {
	case boolForm:
		return appendFlag(to, v.Bool())
	case intForm:
		return binary.AppendVarint(to, v.Int())
	case uintForm:
		return binary.AppendUvarint(to, v.Uint())
	case floatForm, valueForm:
		return binary.LittleEndian.AppendUint64(to, math.Float64bits(v.Float()))
	case stringForm:
		return append(binary.AppendUvarint(to, uint64(v.Len())), v.String()...)
	case timeForm:
		at := v.Addr().Interface().(*time.Time)
		_, zone := at.Zone()
		return binary.AppendVarint(binary.AppendUvarint(binary.AppendVarint(to, at.Unix()), uint64(at.Nanosecond())), int64(zone))
	case pointerForm:
		if to = appendFlag(to, !v.IsNil()); !v.IsNil() {
			to = l.Parts[0].pack(to, v.Elem())
		}
	case sliceForm:
		if to = appendFlag(to, !v.IsNil()); !v.IsNil() {
			to = binary.AppendUvarint(to, uint64(v.Len()))
		}
		for i := range v.Len() {
			to = l.Parts[0].pack(to, v.Index(i))
		}
	case structForm:
		return l.packFields(to, v)
	case jsonForm:
		var text []byte
		if !v.IsZero() {
			text, _ = json.Marshal(v.Addr().Interface()) // see above
		}
		return append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}

// packFields leaves out the fields that are nil, after a bit for each that is there.
func (l *layout) packFields(to []byte, v reflect.Value) []byte {
	var present uint64
	for i := range l.Parts {
		if part := &l.Parts[i]; part.Form != pointerForm && part.Form != sliceForm || !part.field(v).IsNil() {
			present |= 1 << i
		}
	}
	for to = binary.AppendUvarint(to, present); present != 0; present &= present - 1 {
		part := &l.Parts[bits.TrailingZeros64(present)]
		to = part.pack(to, part.field(v))
	}
	return to
}

func (l *layout) field(of reflect.Value) reflect.Value {
	for _, i := range l.index {
		of = of.Field(i)
	}
	return of
}

func appendFlag(to []byte, set bool) []byte {
	if set {
		return append(to, 1)
	}
	return append(to, 0)
}

// unpack fills v, which is zero.
func (l *layout) unpack(from *source, v reflect.Value) {
	switch l.Form {
	case boolForm:
		v.SetBool(from.flag())
	case intForm:
		v.SetInt(from.varint())
	case uintForm:
		v.SetUint(from.uvarint())
	case floatForm, valueForm:
		v.SetFloat(from.float())
	case stringForm:
		v.SetString(string(from.take(from.uvarint())))
	case timeForm:
		at := time.Unix(from.varint(), int64(from.uvarint())).UTC()
		if zone := from.varint(); zone != 0 {
			at = at.In(time.FixedZone("", int(zone)))
		}
		*v.Addr().Interface().(*time.Time) = at
	case pointerForm:
		switch {
		case !from.flag():
		case l.Parts[0].Form == valueForm: // the commonest, at half the cost
			v.Set(reflect.ValueOf(from.value()))
		default:
			target := reflect.New(v.Type().Elem())
			l.Parts[0].unpack(from, target.Elem())
			v.Set(target)
		}
	case sliceForm:
		if from.flag() {
			l.unpackItems(from, v)
		}
	case structForm:
		for present := from.uvarint() & (1<<len(l.Parts) - 1); present != 0; present &= present - 1 {
			part := &l.Parts[bits.TrailingZeros64(present)]
			part.unpack(from, part.field(v))
		}
	case jsonForm:
		if text := from.take(from.uvarint()); len(text) > 0 && json.Unmarshal(text, v.Addr().Interface()) != nil {
			from.bad = true
		}
	}
}

func (l *layout) unpackItems(from *source, v reflect.Value) {
	n := from.uvarint()
	if n > uint64(len(from.rest)) { // each takes a byte at least
		from.bad = true
		return
	}
	v.Grow(max(int(n), 1)) // so that an empty one is not nil
	v.SetLen(int(n))
	for i := 0; i < int(n) && !from.bad; i++ {
		l.Parts[0].unpack(from, v.Index(i))
	}
}

// A source is packed bytes. Reading past its end gives zeros, and makes it bad.
type source struct {
	rest []byte
	bad  bool
	// values are allocated a few at a time.
	values []stream.Value
}

func (s *source) take(n uint64) (taken []byte) {
	if n > uint64(len(s.rest)) {
		s.rest, s.bad = nil, true
		return nil
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *source) float() float64 {
	if taken := s.take(8); !s.bad {
		return math.Float64frombits(binary.LittleEndian.Uint64(taken))
	}
	return 0
}

func (s *source) value() *stream.Value {
	if len(s.values) == 0 {
		s.values = make([]stream.Value, 32)
	}
	v := &s.values[0]
	*v, s.values = stream.Value(s.float()), s.values[1:]
	return v
}

func (s *source) flag() bool {
	taken := s.take(1)
	return len(taken) == 1 && taken[0] != 0
}

func (s *source) uvarint() uint64 {
	n, size := binary.Uvarint(s.rest)
	if size <= 0 {
		s.rest, s.bad = nil, true
		return 0
	}
	s.rest = s.rest[size:]
	return n
}

func (s *source) varint() int64 {
	n := s.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}
