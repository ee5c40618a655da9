package recording

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// A form is how a value is packed. The numbers are part of the format.
type form int

const (
	boolForm form = iota + 1
	intForm
	uintForm
	floatForm
	valueForm // a float that is a stream.Value
	stringForm
	timeForm
	pointerForm
	sliceForm
	structForm
	jsonForm // any other type, as its JSON
)

// mostFields is how many a packed struct has bits for.
const mostFields = 64

// leaves has a type for each form that has no parts.
var leaves = map[form]reflect.Type{
	boolForm: reflect.TypeFor[bool](), intForm: reflect.TypeFor[int64](), uintForm: reflect.TypeFor[uint64](),
	floatForm: reflect.TypeFor[float64](), valueForm: reflect.TypeFor[stream.Value](), stringForm: reflect.TypeFor[string](),
	timeForm: reflect.TypeFor[time.Time](), jsonForm: reflect.TypeFor[json.RawMessage](),
}

// A layout describes a type well enough to unpack it, and to write its JSON, without knowing the type.
type layout struct {
	Form form `json:"form"`
	// Tag is a field's name in JSON, with its options.
	Tag string `json:"tag,omitempty"`
	// Parts are a struct's fields, or the one type that a pointer or a slice holds.
	Parts []layout `json:"parts,omitempty"`

	// These are set only by layoutOf.
	of   reflect.Type
	wide bool // it takes 64 bits
	// index and offset place a field in its struct.
	index  []int
	offset uintptr
}

// layoutOf works by reflection, so that a new field or kind of event needs no code here.
func layoutOf(t reflect.Type) layout {
	l := shapeOf(t)
	l.of, l.wide = t, t.Size() == 8
	return l
}

func shapeOf(t reflect.Type) layout {
	for f, leaf := range leaves {
		if t == leaf {
			return layout{Form: f}
		}
	}
	pointer := reflect.PointerTo(t)
	switch zero := reflect.Zero(t); {
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case t.Kind() == reflect.Bool:
		return layout{Form: boolForm}
	case zero.CanInt():
		return layout{Form: intForm}
	case zero.CanUint():
		return layout{Form: uintForm}
	case t.Kind() == reflect.Float64:
		return layout{Form: floatForm}
	case t.Kind() == reflect.String:
		return layout{Form: stringForm}
	case t.Kind() == reflect.Pointer:
		return layout{Form: pointerForm, Parts: []layout{layoutOf(t.Elem())}}
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return layout{Form: sliceForm, Parts: []layout{layoutOf(t.Elem())}}
	case t.Kind() == reflect.Struct:
		if fields := fieldsOf(t); len(fields) > 0 && len(fields) <= mostFields {
			return layout{Form: structForm, Parts: fields}
		}
	}
	return layout{Form: jsonForm}
}

// fieldsOf returns the fields that JSON has, with those of an embedded struct in its place.
func fieldsOf(t reflect.Type) (fields []layout) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		if !field.IsExported() || tag == "-" {
			continue
		}
		l := layoutOf(field.Type)
		parts := l.Parts
		if !field.Anonymous || tag != "" || l.Form != structForm {
			if l.Tag = tag; tag == "" || tag[0] == ',' {
				l.Tag = field.Name + tag
			}
			parts = []layout{l}
		}
		for _, part := range parts {
			part.index, part.offset = append([]int{field.Index[0]}, part.index...), field.Offset+part.offset
			fields = append(fields, part)
		}
	}
	return fields
}

// standIn makes a type that is packed, and written as JSON, like the one that the layout describes.
func (l *layout) standIn(depth int) (reflect.Type, error) {
	const deepest = 32
	if leaf := leaves[l.Form]; leaf != nil {
		return leaf, nil
	}
	var fields []reflect.StructField
	for i := 0; i < len(l.Parts) && depth < deepest; i++ {
		t, err := l.Parts[i].standIn(depth + 1)
		if err != nil {
			return nil, err
		}
		fields = append(fields, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: t, Tag: reflect.StructTag("json:" + strconv.Quote(l.Parts[i].Tag))})
	}
	switch {
	case l.Form == pointerForm && len(fields) == 1:
		return reflect.PointerTo(fields[0].Type), nil
	case l.Form == sliceForm && len(fields) == 1:
		return reflect.SliceOf(fields[0].Type), nil
	case l.Form == structForm && len(fields) > 0 && len(fields) <= mostFields:
		return reflect.StructOf(fields), nil
	}
	return nil, errors.New("its layout of events is not valid")
}
