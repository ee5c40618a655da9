package yamlfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxAliasedWeight bounds what the aliases of one file may stand for. Ten
// thousand uses of a block of a hundred keys fit; an alias bomb does not.
const maxAliasedWeight = 4_000_000

// builder turns the parser's nodes for one file into Nodes.
type builder struct {
	file      string
	lookupEnv func(string) (string, bool)
	anchored  map[*yaml.Node]anchor
	// weight measures the work of decoding all that is built so far, roughly
	// in values. aliasedWeight is the part that aliases added.
	weight, aliasedWeight int
	problems              []error
}

type anchor struct {
	node   *Node
	weight int
}

func (b *builder) refuse(at *yaml.Node, format string, args ...any) {
	b.problems = append(b.problems, errorAt(b.file, at.Line, format, args...))
}

func (b *builder) build(source *yaml.Node) *Node {
	n := &Node{file: b.file, line: source.Line, lookupEnv: b.lookupEnv}
	before := b.weight
	b.weight += 1 + len(source.Value)/64
	if source.Style&yaml.TaggedStyle != 0 && !plainTag.MatchString(source.Tag) {
		b.refuse(source, "the tag %s is not supported; put a value that starts with ! in quotes", quote(source.Tag))
	}
	switch source.Kind {
	case yaml.AliasNode:
		b.fillFromAlias(n, source)
	case yaml.MappingNode:
		b.fillMapping(n, source)
	case yaml.SequenceNode:
		n.kind = kindSequence
		for _, item := range source.Content {
			n.items = append(n.items, b.build(item))
		}
	default:
		b.fillScalar(n, source)
	}
	if source.Anchor != "" {
		b.anchored[source] = anchor{node: n, weight: b.weight - before}
	}
	return n
}

// plainTag matches the tags that can be ignored without changing the meaning.
var plainTag = regexp.MustCompile(`^!!(str|int|float|bool|null|timestamp|map|seq|merge)$`)

func (b *builder) fillScalar(n *Node, source *yaml.Node) {
	n.text = source.Value
	if source.ShortTag() != "!!null" {
		n.kind = kindScalar
	}
	if source.Style == 0 {
		if cause := pastedCharacter(source.Value); cause != "" {
			b.refuse(source, "%s", cause)
		}
	}
}

func (b *builder) fillFromAlias(n *Node, source *yaml.Node) {
	target, complete := b.anchored[source.Alias]
	switch {
	case !complete:
		b.refuse(source, "the alias *%s is inside the value that it stands for", source.Value)
	case b.aliasedWeight > maxAliasedWeight: // already refused
	default:
		b.weight += target.weight
		if b.aliasedWeight += target.weight; b.aliasedWeight > maxAliasedWeight {
			b.refuse(source, "the aliases expand to millions of values; nest fewer of them")
		}
		*n = *target.node
		n.line = source.Line
	}
}

func (b *builder) fillMapping(n *Node, source *yaml.Node) {
	n.kind = kindMapping
	lines := make(map[string]int, len(source.Content)/2)
	var bases []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key, value := b.build(source.Content[i]), b.build(source.Content[i+1])
		value.line = key.line
		if key.kind == kindMapping || key.kind == kindSequence {
			b.refuse(source.Content[i], "a key must be a single word; put a value that starts with { or [ in quotes if it is text")
		} else if source.Content[i].ShortTag() == "!!merge" {
			bases = append(bases, b.mergeBases(source.Content[i], value)...)
		} else if cause := strayKey(source, i); cause != "" {
			n.flaws = append(n.flaws, errorAt(b.file, key.line, "%s", cause))
		} else if first, seen := lines[key.text]; seen {
			n.flaws = append(n.flaws, errorAt(b.file, key.line, "the key %s appears twice; the first is on line %d", quote(key.text), first))
		} else {
			lines[key.text] = key.line
			n.entries = append(n.entries, entry{key.text, value})
		}
	}
	// As YAML has it, << is shallow, and the mapping's own keys and earlier bases win.
	for _, base := range bases {
		n.flaws = append(n.flaws, base.flaws...)
		for _, e := range base.entries {
			if _, seen := lines[e.key]; !seen {
				lines[e.key] = e.value.line
				n.entries = append(n.entries, e)
			}
		}
	}
}

// mergeBases returns the mappings that the value of a << key names.
func (b *builder) mergeBases(key *yaml.Node, value *Node) []*Node {
	bases := []*Node{value}
	if value.kind == kindSequence {
		bases = value.items
	}
	for _, base := range bases {
		// An alias that was refused is null, and needs no second message.
		if base.kind != kindMapping && len(b.problems) == 0 {
			b.refuse(key, "<< needs a block of keys, or a list of them, as in <<: *defaults")
		}
	}
	return bases
}

var (
	wholeNumber     = regexp.MustCompile(`^[-+]?\d+$`)
	startsWithDigit = regexp.MustCompile(`^\d`)
)

// strayKey explains the key at index i if it is valid YAML by accident: between
// braces, both {min:2} and the end of {objective: 0,99} are keys with no value.
func strayKey(mapping *yaml.Node, i int) string {
	key, value := mapping.Content[i], mapping.Content[i+1]
	hasValue := value.Kind != yaml.ScalarNode || value.Value != "" || value.Style != 0
	if mapping.Style&yaml.FlowStyle == 0 || key.Style != 0 || hasValue {
		return ""
	}
	if i > 0 && wholeNumber.MatchString(mapping.Content[i-1].Value) && startsWithDigit.MatchString(key.Value) {
		return commaInNumber(mapping.Content[i-1].Value + "," + key.Value)
	}
	if strings.Contains(key.Value, ":") {
		return missingSpace(key.Value)
	}
	return ""
}
