package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const secret = "hunter2-secret"

func testEnv(name string) (string, bool) {
	value, ok := map[string]string{
		"SECRET": secret,
		"COUNT":  "7\n",
		"WAIT":   "90s",
		"EMPTY":  "",
		"YAML":   "x\nadmin: true #${SECRET}",
	}[name]
	return value, ok
}

type mode string

func (m *mode) UnmarshalText(text []byte) error {
	if string(text) != "active" && string(text) != "shadow" {
		return fmt.Errorf("%q is not active or shadow", text)
	}
	*m = mode(text)
	return nil
}

type limits struct {
	Min int `yaml:"min"`
	Max int `yaml:"max"`
}

type identity struct {
	Name string `yaml:"name"`
}

type service struct {
	identity  `yaml:",inline"`
	Interval  time.Duration     `yaml:"interval"`
	Objective float64           `yaml:"objective"`
	MaxStep   int               `yaml:"max_step,omitempty"`
	Port      uint16            `yaml:"port"`
	Enabled   bool              `yaml:"enabled"`
	Mode      mode              `yaml:"mode"`
	Since     time.Time         `yaml:"since"`
	Replicas  *limits           `yaml:"replicas"`
	Args      []string          `yaml:"args"`
	Steps     []limits          `yaml:"steps"`
	Labels    map[string]string `yaml:"labels"`
	Watts     map[int]float64   `yaml:"watts"`
	Raw       *Node             `yaml:"raw"`
	Ignored   string            `yaml:"-"`
}

func parseOne(t *testing.T, name, text string) *Node {
	t.Helper()
	roots, err := Parse(name, []byte(text), testEnv)
	if err != nil || len(roots) != 1 {
		t.Fatalf("got %d documents, and error %v", len(roots), err)
	}
	return roots[0]
}

func decodeService(t *testing.T, n *Node) service {
	t.Helper()
	var s service
	if err := n.Decode(&s); err != nil {
		t.Fatal(err)
	}
	return s
}

// wantErrors checks that err has one line for each of the given starts.
func wantErrors(t *testing.T, err error, starts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", starts)
	}
	lines := strings.Split(err.Error(), "\n")
	ok := len(lines) == len(starts)
	for i := 0; ok && i < len(lines); i++ {
		ok = strings.HasPrefix(lines[i], starts[i])
	}
	if !ok {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(starts, "…\n"))
	}
}
