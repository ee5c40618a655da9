// Package incident keeps a recorded incident as a test: a surge, with an alert.
package incident

import (
	"testing"

	"github.com/headroom-project/headroom/headroomtest"
)

//go:generate go run generate.go

func TestTheConfigHandlesTheIncident(t *testing.T) {
	headroomtest.ReplayWithConfig(t, "incident.recording", "headroom.yaml").Expect(t, "expect.yaml")
}
