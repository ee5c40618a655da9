package history

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const listedSources = 12

// choose returns the sources that Options.Columns name, or else the only one.
func (r *reader) choose(sources []source) ([]source, error) {
	switch {
	case len(sources) == 0:
		return nil, errors.New("the export holds no series; check its query and its time range")
	case len(r.Columns) == 0 && len(sources) == 1:
		return sources, nil
	case len(r.Columns) == 0:
		return nil, fmt.Errorf("there are %d series; choose one with --column NAME, or sum them with --column all:%s", len(sources), list(sources))
	}
	wanted := make([]bool, len(sources))
	for _, want := range r.Columns {
		matches := matching(sources, strings.TrimSpace(want))
		switch {
		case len(matches) == 0 && want == "all":
			return sources, nil
		case len(matches) == 0:
			return nil, fmt.Errorf("--column %q matches no series; there are:%s", want, list(sources))
		case len(matches) > 1:
			return nil, fmt.Errorf("--column %q matches %d series; give a whole name or a number, and repeat the flag to sum several:%s", want, len(matches), list(sources))
		}
		wanted[matches[0]] = true
	}
	var chosen []source
	for i, s := range sources {
		if wanted[i] {
			chosen = append(chosen, s)
		}
	}
	return chosen, nil
}

// matching returns the indexes of the sources that have a name, or else a number, or else part of a name.
func matching(sources []source, want string) []int {
	var whole, part []int
	for i, s := range sources {
		if strings.EqualFold(s.name, want) {
			whole = append(whole, i)
		} else if want != "all" && strings.Contains(strings.ToLower(s.name), strings.ToLower(want)) {
			part = append(part, i)
		}
	}
	if len(whole) > 0 {
		return whole
	}
	if n, err := strconv.Atoi(want); err == nil && 1 <= n && n <= len(sources) {
		return []int{n - 1}
	}
	return part
}

func list(sources []source) string {
	var text strings.Builder
	for i, s := range sources[:min(len(sources), listedSources)] {
		fmt.Fprintf(&text, "\n  %d  %.200s", i+1, s.name)
	}
	if len(sources) > listedSources {
		fmt.Fprintf(&text, "\n  and %d more", len(sources)-listedSources)
	}
	return text.String()
}
