package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
)

// Decode fills the value that into points to, following its `yaml` tags, and
// returns every problem that it finds, joined, each as "file:line: path: cause".
//
// It takes structs (with ",inline" structs and one inline map), pointers,
// slices, maps, strings, bools, numbers, time.Duration and
// encoding.TextUnmarshaler. A *Node takes the node itself, unchecked and
// unexpanded. An absent or null value leaves what was there, so defaults can
// be set beforehand; what they point to is copied, never changed.
func (n *Node) Decode(into any) error {
	pointer := reflect.ValueOf(into)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("yamlfile: Decode needs a pointer, not %T", into)
	}
	var d decoder
	d.decode(n, "", pointer.Elem())
	return errors.Join(d.problems...)
}

type decoder struct {
	problems []error
	reported map[string]bool
}

func (d *decoder) report(problems ...error) {
	if d.reported == nil {
		d.reported = map[string]bool{}
	}
	// A flaw in an anchored block is met once for each alias.
	for _, problem := range problems {
		if text := problem.Error(); !d.reported[text] {
			d.reported[text] = true
			d.problems = append(d.problems, problem)
		}
	}
}

func (d *decoder) reportf(n *Node, path, format string, args ...any) {
	d.report(n.locate(path, fmt.Errorf(format, args...)))
}

func (d *decoder) decode(n *Node, path string, into reflect.Value) {
	if n.isNull() {
		return
	}
	if into.Type() == reflect.TypeFor[*Node]() {
		into.Set(reflect.ValueOf(n))
		return
	}
	if scalar, ok := scalarFor(into.Type()); ok && !isLongForm(n, into.Type()) {
		d.decodeScalar(n, path, into, scalar)
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(into.Type().Elem())
		if !into.IsNil() {
			fresh.Elem().Set(into.Elem())
		}
		d.decode(n, path, fresh.Elem())
		into.Set(fresh)
	case reflect.Struct:
		d.decodeStruct(n, path, into)
	case reflect.Map:
		if d.checkMapping(n, path, "key") {
			d.decodeEntries(n.entries, path, into)
		}
	case reflect.Slice:
		d.decodeSlice(n, path, into)
	default:
		d.reportf(n, path, "yamlfile: cannot decode into %s", into.Type())
	}
}

// isLongForm reports whether n spells out the keys of a struct that could also
// be given as text.
func isLongForm(n *Node, t reflect.Type) bool {
	if n.kind != kindMapping || t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if _, tagged := field.Tag.Lookup("yaml"); tagged {
			return true
		}
	}
	return false
}

func (d *decoder) decodeScalar(n *Node, path string, into reflect.Value, scalar scalarType) {
	if n.kind != kindScalar {
		hint := ""
		if into.Kind() == reflect.String {
			hint = "; text that starts with a bracket or holds \": \" needs quotes"
		}
		d.reportf(n, path, "expected %s, but found %s%s", scalar.description, n.describe(), hint)
		return
	}
	text, problems := n.expand()
	for _, problem := range problems {
		d.report(n.locate(path, problem))
	}
	if len(problems) > 0 {
		return
	}
	switch err := scalar.parse(text, into); {
	case err == nil:
	case text != n.text:
		// The cause may repeat the value, which may be a secret.
		d.reportf(n, path, "%s does not expand to %s", quote(n.text), scalar.description)
	default:
		d.report(n.locate(path, err))
	}
}

func (d *decoder) decodeStruct(n *Node, path string, into reflect.Value) {
	known, err := fieldsOf(into.Type())
	if err != nil {
		d.report(err)
		return
	}
	example := "key"
	if len(known.keys) > 0 {
		example = known.keys[0]
	}
	if !d.checkMapping(n, path, example) {
		return
	}
	var others []entry
	for _, e := range n.entries {
		switch index := known.index[e.key]; {
		case index != nil:
			d.decode(e.value, joinPath(path, e.key), into.FieldByIndex(index))
		case known.rest != nil:
			others = append(others, e)
		default:
			d.reportf(e.value, path, "%s", unknownKey(e.key, known.keys))
		}
	}
	if len(others) > 0 {
		d.decodeEntries(others, path, into.FieldByIndex(known.rest))
	}
}

// checkMapping reports what is wrong with n as a mapping, and whether it is one.
func (d *decoder) checkMapping(n *Node, path, exampleKey string) bool {
	switch {
	case n.kind == kindMapping:
		d.report(n.flaws...)
		return true
	case gluedKey.MatchString(n.text):
		d.reportf(n, path, "%s", missingSpace(n.text))
	default:
		d.reportf(n, path, "expected keys and values, as in {%s: …}, but found %s", exampleKey, n.describe())
	}
	return false
}

func (d *decoder) decodeEntries(entries []entry, path string, into reflect.Value) {
	keyType, ok := scalarFor(into.Type().Key())
	if !ok {
		d.report(fmt.Errorf("yamlfile: cannot decode the keys of %s", into.Type()))
		return
	}
	result := reflect.MakeMap(into.Type())
	for key, value := range into.Seq2() {
		result.SetMapIndex(key, value)
	}
	for _, e := range entries {
		key := reflect.New(into.Type().Key()).Elem()
		if err := keyType.parse(e.key, key); err != nil {
			d.reportf(e.value, path, "as a key, %w", err)
			continue
		}
		if e.value.isNull() {
			continue
		}
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(e.value, joinPath(path, e.key), value)
		result.SetMapIndex(key, value)
	}
	into.Set(result)
}

func (d *decoder) decodeSlice(n *Node, path string, into reflect.Value) {
	if n.kind != kindSequence {
		hint := `start each item with "- "`
		if n.kind == kindScalar {
			hint = `put the items in brackets, as in [a] or [a, b], or each on its own line after "- "`
		}
		d.reportf(n, path, "expected a list, but found %s; %s", n.describe(), hint)
		return
	}
	result := reflect.MakeSlice(into.Type(), len(n.items), len(n.items))
	for i, item := range n.items {
		itemPath := joinPath(path, strconv.Itoa(i))
		if item.isNull() {
			d.reportf(item, itemPath, "the list item is empty; remove it, or put it in quotes if it is text")
		}
		d.decode(item, itemPath, result.Index(i))
	}
	into.Set(result)
}

func (n *Node) describe() string {
	switch n.kind {
	case kindMapping:
		return "keys and values"
	case kindSequence:
		return "a list"
	default:
		return quote(n.text)
	}
}
