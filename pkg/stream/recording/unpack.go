package recording

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"reflect"
	"time"
	"unsafe"

	"github.com/headroom-project/headroom/pkg/stream"
)

// unpack fills the zero value of the layout's type that into points to.
//
// It writes through pointers since reflection's checks cost a fifth of decoding. That is safe for
// any file: forms and offsets come from layoutOf a real type, and never straight from the file.
func (l *layout) unpack(from *source, into unsafe.Pointer) {
	switch l.Form {
	case boolForm:
		*(*bool)(into) = from.flag()
	case intForm:
		if l.wide {
			*(*int64)(into) = from.varint()
		} else {
			l.valueAt(into).SetInt(from.varint())
		}
	case uintForm:
		if l.wide {
			*(*uint64)(into) = from.uvarint()
		} else {
			l.valueAt(into).SetUint(from.uvarint())
		}
	case floatForm, valueForm:
		*(*float64)(into) = from.float()
	case stringForm:
		*(*string)(into) = string(from.take(from.uvarint()))
	case timeForm:
		*(*time.Time)(into) = from.time()
	case pointerForm:
		if from.flag() {
			*(*unsafe.Pointer)(into) = l.Parts[0].unpackNew(from)
		}
	case sliceForm:
		if from.flag() {
			l.unpackItems(from, l.valueAt(into))
		}
	case structForm:
		for present := from.uvarint() & (1<<len(l.Parts) - 1); present != 0; present &= present - 1 {
			part := &l.Parts[bits.TrailingZeros64(present)]
			part.unpack(from, unsafe.Add(into, part.offset))
		}
	case jsonForm:
		if text := from.take(from.uvarint()); len(text) > 0 && json.Unmarshal(text, reflect.NewAt(l.of, into).Interface()) != nil {
			from.bad = true
		}
	}
}

func (l *layout) valueAt(p unsafe.Pointer) reflect.Value { return reflect.NewAt(l.of, p).Elem() }

func (l *layout) unpackNew(from *source) unsafe.Pointer {
	if l.Form == valueForm { // the commonest, at half the cost
		return unsafe.Pointer(from.value())
	}
	made := reflect.New(l.of).UnsafePointer()
	l.unpack(from, made)
	return made
}

func (l *layout) unpackItems(from *source, v reflect.Value) {
	n := from.uvarint()
	if n > uint64(len(from.rest())) { // each takes a byte at least
		from.bad = true
		return
	}
	v.Grow(max(int(n), 1)) // so that an empty one is not nil
	v.SetLen(int(n))
	for i := 0; i < int(n) && !from.bad; i++ {
		l.Parts[0].unpack(from, unsafe.Pointer(v.Index(i).UnsafeAddr()))
	}
}

// A source is packed bytes. Reading past its end gives zeros, and makes it bad.
type source struct {
	data []byte
	at   int
	bad  bool
	// values are allocated a few at a time, and used counts those handed out.
	values []stream.Value
	used   int
}

func (s *source) rest() []byte { return s.data[s.at:] }

func (s *source) take(n uint64) []byte {
	rest := s.rest()
	if n > uint64(len(rest)) {
		s.at, s.bad = len(s.data), true
		return nil
	}
	s.at += int(n)
	return rest[:n]
}

func (s *source) float() float64 {
	if taken := s.take(8); !s.bad {
		return math.Float64frombits(binary.LittleEndian.Uint64(taken))
	}
	return 0
}

func (s *source) value() *stream.Value {
	if s.used == len(s.values) {
		s.values, s.used = make([]stream.Value, 32), 0
	}
	v := &s.values[s.used]
	*v, s.used = stream.Value(s.float()), s.used+1
	return v
}

func (s *source) time() time.Time {
	at := time.Unix(s.varint(), int64(s.uvarint())).UTC()
	if zone := s.varint(); zone != 0 {
		return at.In(time.FixedZone("", int(zone)))
	}
	return at
}

func (s *source) flag() bool {
	taken := s.take(1)
	return len(taken) == 1 && taken[0] != 0
}

func (s *source) uvarint() uint64 {
	n, size := binary.Uvarint(s.rest())
	if size <= 0 {
		s.at, s.bad = len(s.data), true
		return 0
	}
	s.at += size
	return n
}

func (s *source) varint() int64 {
	n := s.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}
