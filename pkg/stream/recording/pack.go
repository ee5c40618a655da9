package recording

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"reflect"
	"time"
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
