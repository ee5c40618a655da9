package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/headroom-project/headroom/internal/demo"
	"github.com/headroom-project/headroom/internal/testkit"
)

// The share of late requests depends on how busy the machine is, so it is not tested here.
func TestTheDemoScalesOutAndInWithoutDroppingARequest(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), binary("headroom"), "demo", "--duration", "60s", "--json").Output()
	testkit.Must(t, err)
	var got demo.Result
	testkit.Must(t, json.Unmarshal(out, &got))
	if got.MaxReplicas < 2*got.MinReplicas || got.FinalReplicas >= got.MaxReplicas || got.Dropped > 0 ||
		got.MinReplicas == 0 || got.Requests == 0 || got.Samples == 0 || got.Applied == 0 {
		t.Errorf("the demo printed %s", out)
	}
}

func TestTheDemoCleansUpOnInterrupt(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	cmd := exec.CommandContext(t.Context(), binary("headroom"), "demo", "--duration", "1h")
	cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
	screen, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())

	interrupted := false
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if !interrupted && strings.Contains(lines.Text(), "/s █") {
			interrupted = true
			testkit.Must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	testkit.Must(t, cmd.Wait())
	if left, err := os.ReadDir(temporary); !interrupted || err != nil || len(left) > 0 {
		t.Errorf("interrupted: %v; left behind: %v, %v", interrupted, left, err)
	}
}
