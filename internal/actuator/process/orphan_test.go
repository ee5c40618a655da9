package process

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// startSupervisor runs a supervisor in a process group of its own, as a terminal would.
func startSupervisor(t *testing.T) (*exec.Cmd, site) {
	t.Helper()
	s := site{t: t, log: new(transcript)}
	cmd := exec.Command(replicaConfig("").Command[0])
	cmd.Env = append(os.Environ(), roleVariable+"=supervisor")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = s.log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // the test may have ended it already
		_ = cmd.Wait()
	})
	var address string
	if _, err := fmt.Fscanln(stdout, &address); err != nil {
		t.Fatal(err)
	}
	s.url = "http://" + address
	eventually(t, "two replicas are ready", func() bool { return len(s.discover()) == 2 && len(s.living()) == 2 })
	return cmd, s
}

func TestKillingTheSupervisorLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	supervisor, s := startSupervisor(t)
	processes := s.living() // the grandchildren
	for _, pid := range s.living() {
		watcher, err := syscall.Getpgid(pid)
		if err != nil {
			t.Fatal(err)
		}
		processes = append(processes, watcher)
	}
	if err := supervisor.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for _, pid := range processes {
		eventually(t, fmt.Sprint("process ", pid, " ends"), func() bool { return !alive(pid) })
	}
}

func TestCtrlCReachesOnlyTheSupervisorWhichDrains(t *testing.T) {
	t.Parallel()
	supervisor, s := startSupervisor(t)
	busy, finish := s.hold()
	// A shell makes its background jobs ignore SIGINT, so the request's survival alone proves too little.
	if group, err := syscall.Getpgid(busy); err != nil || group == supervisor.Process.Pid {
		t.Fatalf("the replica is in the terminal's process group (%v)", err)
	}
	if err := syscall.Kill(-supervisor.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the balancer stops listening", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
	finish()
	if err := supervisor.Wait(); err != nil {
		t.Errorf("the supervisor: %v\n%s", err, s.log)
	}
	eventually(t, "the replicas end", func() bool { return len(s.living()) == 0 })
}
