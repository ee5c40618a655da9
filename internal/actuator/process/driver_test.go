package process

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

func TestScalingUnderTrafficDropsNothing(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(1)
	ctx, stopTraffic := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stopTraffic()
	var answered atomic.Int64
	for range 4 {
		traffic.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				// A POST with a body, which nothing along the way would send twice.
				if _, err := call(http.MethodPost, h.url, strings.NewReader("order")); err != nil {
					t.Errorf("a request failed: %v", err)
				}
				answered.Add(1)
			}
		})
	}
	for _, n := range []int{4, 1, 3, 2} {
		h.scale(n)
		h.await(n, 0, "")
		eventually(t, "the processes and the list match the count", func() bool { return len(h.living()) == n && len(h.discover()) == n })
		goal := answered.Load() + 20
		eventually(t, "more requests are answered", func() bool { return answered.Load() >= goal })
	}
	stopTraffic()
	traffic.Wait()
	h.stop()
	if left := h.living(); len(left) > 0 {
		t.Errorf("replicas %v outlived Run", left)
	}
}

func TestScaleInWaitsForRequestsInFlight(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(2)
	h.await(2, 0, "")
	busy, finish := h.hold()
	h.scale(0)
	eventually(t, "only the busy replica is left", func() bool { return slices.Equal(h.living(), []int{busy}) && len(h.discover()) == 0 })
	finish()
	eventually(t, "the drained replica ends", func() bool { return !alive(busy) })
}

func TestScaleInRemovesAnUnreadyReplicaFirst(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(1)
	h.await(1, 0, "")
	oldest := h.discover()[0]
	h.scale(2)
	h.await(2, 0, "")
	mustCall(t, http.MethodPut, "http://"+oldest+"/sick")
	h.await(1, 1, "no longer ready: its readiness check answers 503")
	healthy := h.discover()
	h.scale(1)
	eventually(t, "one replica is left", func() bool { return len(h.living()) == 1 })
	if got := h.discover(); !slices.Equal(got, healthy) || got[0] == oldest {
		t.Errorf("left in rotation: %v, want %v", got, healthy)
	}
}

func TestAReplicaThatRecoversReturnsToRotation(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(1)
	h.await(1, 0, "")
	sick := "http://" + h.discover()[0] + "/sick"
	mustCall(t, http.MethodPut, sick)
	h.await(0, 1, "no longer ready")
	mustCall(t, http.MethodDelete, sick)
	h.await(1, 0, "")
}

func TestAReplicaThatIgnoresSIGTERMIsKilled(t *testing.T) {
	t.Parallel()
	cfg := replicaConfig("stubborn")
	cfg.Ready, cfg.DrainTimeout = "", 50*time.Millisecond
	h := newHarness(t, cfg).run(1)
	h.await(1, 0, "")
	h.scale(0)
	eventually(t, "the replica is killed", func() bool { return strings.Contains(h.log.String(), "replica is killed") && len(h.living()) == 0 })
}

func TestAGrandchildGetsTimeToShutDown(t *testing.T) {
	t.Parallel()
	const server = `trap 'sleep 0.2; echo tidied; exit' TERM; echo armed; while :; do sleep 0.05; done`
	h := newHarness(t, Config{Command: []string{"sh", "-c", `sh -c "$0" & wait`, server}}).run(1)
	eventually(t, "the grandchild runs", func() bool { return strings.Contains(h.log.String(), "armed") })
	h.stop()
	if !strings.Contains(h.log.String(), "tidied") {
		t.Error("the grandchild was killed as soon as its parent ended")
	}
}

func TestACrashedReplicaIsRestarted(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(1)
	eventually(t, "a replica is ready", func() bool { return len(h.discover()) == 1 && len(h.living()) == 1 })
	first := h.living()[0]
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the crash is logged", func() bool { return strings.Contains(h.log.String(), "signal: killed") })
	mustCall(t, http.MethodGet, h.url)
	h.await(1, 0, "")
}

func TestAReplicaThatIsNeverReadyIsReplaced(t *testing.T) {
	t.Parallel()
	cfg := Config{Command: []string{"sh", "-c", "echo hello from $$; exec sleep 600"}, ReadyTimeout: 200 * time.Millisecond}
	h := newHarness(t, cfg).run(1)
	h.await(0, 1, "not ready within 200ms: it does not listen")
	eventually(t, "a second replica starts", func() bool { return len(h.log.pids("hello from")) > 1 })
	if first := h.log.pids("hello from")[0]; alive(first) {
		t.Errorf("the first replica, %d, still runs", first)
	}
}

func TestProblemSaysWhyAndHidesTheCommand(t *testing.T) {
	t.Parallel()
	for problem, cfg := range map[string]Config{
		"a replica ended: exit status 3":          {Command: []string{"sh", "-c", "exit 3", "private"}},
		"cannot start: executable file not found": {Command: []string{"private-program"}},
		"cannot start: no such file":              {Command: []string{"./private-program"}},
		"cannot start: dir: no such file":         {Command: []string{"true"}, Dir: t.TempDir() + "/private"},
	} {
		if actual := newHarness(t, cfg).run(1).await(0, 1, problem); strings.Contains(actual.Problem, "private") {
			t.Errorf("the problem %q repeats the config", actual.Problem)
		}
	}
}

func TestApplyBeforeRunWins(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica"))
	h.scale(0)
	h.run(3).await(0, 0, "")
}

func TestRunFailsWhenItsPortIsTaken(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var problem string
	driver := New("web", Config{Command: []string{"true"}, Listen: taken.Addr().String()}, slog.New(slog.DiscardHandler))
	err = driver.Run(t.Context(), 1, func(a stream.Actual) { problem = a.Problem })
	if err == nil || !strings.Contains(problem, "address already in use") {
		t.Errorf("Run = %v, with the problem %q", err, problem)
	}
}
