// Package protofield walks a protobuf message without allocating.
package protofield

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Reader gives one message's fields in turn, as a bufio.Scanner gives lines.
type Reader struct {
	Number protowire.Number
	Type   protowire.Type
	// Bytes is a length-prefixed field's content, and Uint any other's value.
	Bytes []byte
	Uint  uint64

	rest []byte
	err  error
}

// Read starts on a message.
func Read(message []byte) Reader { return Reader{rest: message} }

// Next moves to the next field. It returns false at the end, or where the message is damaged.
func (r *Reader) Next() bool {
	// Most fields are short strings, whose tag and length take a byte each.
	if b := r.rest; len(b) >= 2 && b[0] >= 1<<3 && b[0]|b[1] < 0x80 && protowire.Type(b[0]&7) == protowire.BytesType {
		if end := 2 + int(b[1]); end <= len(b) {
			r.Number, r.Type, r.Bytes, r.Uint, r.rest = protowire.Number(b[0]>>3), protowire.BytesType, b[2:end], 0, b[end:]
			return true
		}
	}
	return len(r.rest) > 0 && r.nextOfAnyForm()
}

func (r *Reader) nextOfAnyForm() bool {
	var n int
	if r.Number, r.Type, n = protowire.ConsumeTag(r.rest); n >= 0 {
		r.rest, r.Bytes, r.Uint = r.rest[n:], nil, 0
		switch r.Type {
		case protowire.BytesType:
			r.Bytes, n = protowire.ConsumeBytes(r.rest)
		case protowire.VarintType:
			r.Uint, n = protowire.ConsumeVarint(r.rest)
		case protowire.Fixed64Type:
			r.Uint, n = protowire.ConsumeFixed64(r.rest)
		default:
			n = protowire.ConsumeFieldValue(r.Number, r.Type, r.rest)
		}
	}
	if n < 0 {
		r.rest, r.err = nil, protowire.ParseError(n)
		return false
	}
	r.rest = r.rest[n:]
	return true
}

// Err says why Next stopped before the end, if it did.
func (r *Reader) Err() error { return r.err }

// Float returns the value of a double.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Uint) }

// Each calls visit for each number of a repeated field, packed or not. Their type is VarintType or Fixed64Type.
func (r *Reader) Each(of protowire.Type, visit func(uint64)) {
	if r.Type != protowire.BytesType {
		visit(r.Uint)
		return
	}
	consume := protowire.ConsumeVarint
	if of == protowire.Fixed64Type {
		consume = protowire.ConsumeFixed64
	}
	for packed := r.Bytes; len(packed) > 0; {
		value, n := consume(packed)
		if n < 0 {
			r.rest, r.err = nil, protowire.ParseError(n)
			return
		}
		visit(value)
		packed = packed[n:]
	}
}
