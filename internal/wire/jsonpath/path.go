package jsonpath

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/headroom-project/headroom/internal/wire/jsonrecord"
)

// A Path leads to a value: stats.rps, items[0].value, tags["app.kubernetes.io/name"].
// It starts at the record, or after "$" at the whole message. The zero Path leads nowhere.
type Path struct {
	text        string
	fromMessage bool
	steps       []string
}

var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]*]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\])`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	*p = Path{text: string(text)}
	rest := p.text
	if p.fromMessage = rest == "$" || strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$["); p.fromMessage {
		rest = rest[1:]
	} else if !strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	for rest != "" {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil {
			return errors.New(`expected a path such as stats.rps, items[0].value or tags["a.b"]; for every item of an array, name it under records`)
		}
		p.steps, rest = append(p.steps, strings.Join(step[1:], "")), rest[len(step[0]):]
	}
	return nil
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// IsZero says whether no path was given.
func (p Path) IsZero() bool { return p.text == "" }

// A node is a JSON value that is taken apart once, as far as paths lead into it.
type node struct {
	value    json.RawMessage
	children map[string]*node
}

func (n *node) child(step string) *node {
	if n.children == nil {
		n.children = map[string]*node{}
		if len(n.value) > 0 && n.value[0] == '[' {
			for item := range jsonrecord.Items(n.value) {
				n.children[strconv.Itoa(len(n.children))] = &node{value: item}
			}
		} else if object, err := jsonrecord.ParseObject(n.value); err == nil {
			for key, value := range object {
				n.children[key] = &node{value: value}
			}
		}
	}
	return n.children[step]
}

// find returns the value at the path, or nil.
func (p Path) find(message, record *node) json.RawMessage {
	at := record
	if p.fromMessage {
		at = message
	}
	for _, step := range p.steps {
		if at = at.child(step); at == nil {
			return nil
		}
	}
	if p.IsZero() {
		return nil
	}
	return at.value
}
