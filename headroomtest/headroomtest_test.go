package headroomtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headroom-project/headroom/headroomtest"
)

const incident = "../examples/incident/incident.recording"

// A spy keeps the failures that would have been its test's.
type spy struct {
	testing.TB
	failures []string
}

func (s *spy) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachAssertionThatDoesNotHoldFailsTheTest(t *testing.T) {
	s := &spy{TB: t}
	headroomtest.Replay(s, incident).Expect(s, write(t, "expect:\n- {at_least: 2}\n- {at_most: 2}"))
	if len(s.failures) != 1 || !strings.Contains(s.failures[0], "file.yaml:3: at most 2 replicas: the count is") {
		t.Errorf("got %q", s.failures)
	}
}

func TestVerifyListsWhatAnotherConfigChanges(t *testing.T) {
	s := &spy{TB: t}
	headroomtest.ReplayWithConfig(s, incident, write(t, "targets: [{name: checkout, slo: {latency: 300ms}, replicas: {min: 50}}]")).Verify(s)
	if len(s.failures) != 1 || !strings.Contains(s.failures[0], "replayed scale-out to 50") {
		t.Errorf("got %q", s.failures)
	}
}
