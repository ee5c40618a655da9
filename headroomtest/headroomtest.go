// Package headroomtest replays a recording inside `go test`, as `headroom replay` does.
//
//	func TestIncident(t *testing.T) {
//		headroomtest.ReplayWithConfig(t, "incident.recording", "headroom.yaml").Expect(t, "expect.yaml")
//	}
package headroomtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/replay"
)

// shownDifferences bounds the message of a Verify that fails.
const shownDifferences = 20

// A Run is a recording that has been replayed.
type Run struct{ result *replay.Result }

// Replay replays a recording under the config that is in it. It ends the test if the file cannot be read.
func Replay(t testing.TB, recording string) *Run {
	t.Helper()
	return run(t, recording, nil)
}

// ReplayWithConfig is Replay under the config in a file or a directory, whose secrets need not be set.
func ReplayWithConfig(t testing.TB, recording, configPath string) *Run {
	t.Helper()
	cfg, err := config.Load(configPath, config.Needs{})
	if err != nil {
		t.Fatal(err)
	}
	return run(t, recording, cfg)
}

func run(t testing.TB, recording string, cfg *config.Config) *Run {
	t.Helper()
	result, err := replay.Run(recording, cfg)
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range result.Warnings {
		t.Log("warning:", warning)
	}
	return &Run{result}
}

// Expect fails the test for each assertion in a file that does not hold.
func (r *Run) Expect(t testing.TB, expectations string) {
	t.Helper()
	all, err := replay.ReadExpectations(expectations)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range r.result.Judge(all) {
		if v.Failure != "" {
			t.Errorf("%s: %s: %s", v.Place, v.Name, v.Failure)
		}
	}
}

// Verify fails the test unless every decision came out byte for byte as
// recorded. That holds only on the core version and platform of the recording.
func (r *Run) Verify(t testing.TB) {
	t.Helper()
	c := r.result.Comparison
	err := c.Verify()
	if err == nil {
		return
	}
	var details strings.Builder
	for _, d := range c.Actions[:min(len(c.Actions), shownDifferences)] {
		fmt.Fprintf(&details, "\n%s %s: recorded %s, replayed %s", d.Time.Format(time.RFC3339), d.Target, d.Recorded, d.Replayed)
	}
	if len(c.Actions) == 0 && c.First != nil {
		for _, f := range c.First.Fields {
			fmt.Fprintf(&details, "\n%s %s: %s was %s, and is %s", c.First.Time.Format(time.RFC3339), c.First.Target, f.Name, f.Recorded, f.Replayed)
		}
	}
	t.Errorf("%v%s", err, &details)
}
