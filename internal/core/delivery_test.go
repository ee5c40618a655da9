package core

import (
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// scaledOut returns a log whose target has just been told to go to its maximum of 10.
func scaledOut(t *testing.T) (*log, stream.Command) {
	spec := testSpec()
	spec.Replicas.Max = 10
	l := newLog(spec)
	cmd := only(t, l.observe(1000, 2).Commands)
	if cmd.Replicas != 10 || cmd.Action != stream.ScaleOut || cmd.ID != "target/web@4" || cmd.Fence != (stream.Fence{Epoch: 1, Sequence: 4}) {
		t.Fatalf("got %+v", cmd)
	}
	return l, cmd
}

func TestAnAppliedCommandIsNotRepeated(t *testing.T) {
	l, cmd := scaledOut(t)
	l.answer(cmd, stream.Applied, "")
	l.answer(cmd, stream.Applied, "")
	for _, ready := range []int{2, 2, 2, 6, 10, 10, 10, 10, 10, 10} {
		if out := l.observe(1000, ready); len(out.Commands) > 0 || only(t, out.Decisions).Totals.Applied != 1 {
			t.Fatalf("with %d ready: %+v", ready, out)
		}
	}
}

func TestAnUnansweredCommandIsSentAgain(t *testing.T) {
	l, first := scaledOut(t)
	l.observe(1000, 2)
	out := l.observe(1000, 2)
	if again := only(t, out.Commands); again.Replicas != 10 || again.Compare(first.Fence) <= 0 || !again.Expires.After(l.now) {
		t.Errorf("got %+v", again)
	}
	if !warns(only(t, out.Decisions), "actuator-silent") {
		t.Error("the silence is not reported")
	}
}

func TestAFailureIsReportedUntilACommandIsApplied(t *testing.T) {
	l, cmd := scaledOut(t)
	l.answer(cmd, stream.Failed, "503")
	if !warns(only(t, l.observe(1000, 2).Decisions), "actuator-failing") {
		t.Error("the failure is not reported")
	}
	l.answer(cmd, stream.Applied, "")
	if warns(only(t, l.observe(1000, 2).Decisions), "actuator-failing") {
		t.Error("the failure is still reported")
	}
}

func TestAnotherWritersChangeIsUndoneAtTheNextInterval(t *testing.T) {
	l, cmd := scaledOut(t)
	l.answer(cmd, stream.Applied, "")
	l.observe(1000, 10)
	if again := only(t, l.observe(1000, 2).Commands); again.Replicas != 10 || again.Action != stream.ScaleOut {
		t.Errorf("got %+v", again)
	}
}

func TestANewControllerSendsTheWantedCountAtItsFirstTick(t *testing.T) {
	l, cmd := scaledOut(t)
	l.answer(cmd, stream.Applied, "")
	l.claim(2)
	if again := only(t, l.pass(time.Second).Commands); again.Replicas != 10 || again.Epoch != 2 {
		t.Errorf("got %+v", again)
	}
	if out := l.pass(time.Second); len(out.Commands) > 0 {
		t.Errorf("and again: %+v", out.Commands)
	}
}

func TestShadowModeSendsNothingAndHandsOverFromTheRealCount(t *testing.T) {
	spec := testSpec()
	spec.Mode = stream.Shadow
	l := newLog(spec)
	if out := l.observe(1000, 2); len(out.Commands) > 0 || only(t, out.Decisions).Replicas < 13 {
		t.Errorf("got %+v", out)
	}
	l.specify(2, new(testSpec()))
	if out := l.observe(1000, 2); only(t, out.Decisions).Previous != 2 || only(t, out.Commands).Replicas < 13 {
		t.Errorf("got %+v", out)
	}
}
