package yamlfile

import "slices"

// Merge lays each node over those before it. Mappings merge deeply; sequences
// and scalars replace; a null removes its key. Nil and null layers are skipped,
// and the result is nil if no other is left. The layers do not change.
//
// Each value keeps its own file and line. A merged mapping has those of its
// last layer.
func Merge(layers ...*Node) *Node {
	var merged *Node
	for _, layer := range layers {
		if !layer.isNull() {
			merged = overlay(merged, layer)
		}
	}
	return merged
}

func overlay(under, over *Node) *Node {
	if under == nil || under.kind != kindMapping || over.kind != kindMapping {
		return over
	}
	merged := *over
	merged.flaws = slices.Concat(under.flaws, over.flaws)
	merged.entries = slices.Clone(under.entries)
	position := make(map[string]int, len(under.entries))
	for i, e := range under.entries {
		position[e.key] = i
	}
	for _, e := range over.entries {
		if i, found := position[e.key]; found {
			merged.entries[i].value = overlay(under.entries[i].value, e.value)
		} else {
			merged.entries = append(merged.entries, e)
		}
	}
	return &merged
}
