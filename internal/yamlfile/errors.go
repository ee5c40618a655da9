package yamlfile

import (
	"fmt"
	"strconv"
	"strings"
)

// Errorf returns "file:line: path: message". The place is that of the node
// which the dotted path names below n, such as "schedules.0.start", or else
// that of its nearest present ancestor. An empty path means n itself.
//
// An argument that came from a variable used below n is shown as ${NAME}.
func (n *Node) Errorf(path, format string, args ...any) error {
	err := fmt.Errorf(format, n.hideVariables(args)...)
	return n.nearest(path).locate(path, err)
}

// locate puts n's place and a path, where there are any, in front of err.
func (n *Node) locate(path string, err error) error {
	if path != "" {
		err = fmt.Errorf("%s: %w", path, err)
	}
	if n == nil {
		return err
	}
	return errorAt(n.file, n.line, "%w", err)
}

func errorAt(file string, line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", file, line, fmt.Errorf(format, args...))
}

func (n *Node) nearest(path string) *Node {
	if n == nil || path == "" {
		return n
	}
	// A key may hold dots itself, as app.kubernetes.io/name does, so the
	// longest match is tried first.
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if child := n.child(path[:end]); child != nil {
			return child.nearest(strings.TrimPrefix(path[end:], "."))
		}
	}
	return n
}

func (n *Node) child(step string) *Node {
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items) {
		return n.items[i]
	}
	return n.lookup(step)
}

func joinPath(path, step string) string {
	if path == "" {
		return step
	}
	return path + "." + step
}

// quote shows text from a file in a message: on one line, and not too long.
func quote(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}
