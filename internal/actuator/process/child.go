package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	portVariable    = "PORT"
	portPlaceholder = "{port}"
)

// A child is one running copy of the command, with whatever it has started.
type child struct {
	cmd    *exec.Cmd
	group  *group
	output *os.File
	log    *slog.Logger
	// exited is closed when the command's own process has ended.
	exited chan struct{}
	// silent is closed when its output has ended, so its descendants have too.
	silent chan struct{}
}

// startChild starts the command. Its errors hold no part of the command line,
// which is local configuration and must stay out of events.
func startChild(cfg Config, port int, log *slog.Logger) (*child, error) {
	cmd, err := newCommand(cfg, strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	group, err := newGroup()
	if err != nil {
		return nil, err
	}
	// With a pipe of our own, Wait returns even while a grandchild holds it open.
	output, childEnd, err := os.Pipe()
	if err != nil {
		group.kill()
		return nil, err
	}
	defer childEnd.Close()
	cmd.Stdout, cmd.Stderr = childEnd, childEnd
	if err := group.start(cmd); err != nil {
		group.kill()
		return nil, errors.Join(withoutPath(err), output.Close())
	}
	log.Debug("replica started", "pid", cmd.Process.Pid)

	c := &child{cmd: cmd, group: group, output: output, log: log, exited: make(chan struct{}), silent: make(chan struct{})}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // exitStatus has the outcome
	}()
	go func() {
		defer close(c.silent)
		logLines(output, log)
	}()
	return c, nil
}

func newCommand(cfg Config, port string) (*exec.Cmd, error) {
	if len(cfg.Command) == 0 {
		return nil, errors.New("it is empty")
	}
	// Start would report a missing directory as if the program were missing.
	if cfg.Dir != "" {
		if _, err := os.Stat(cfg.Dir); err != nil {
			return nil, fmt.Errorf("dir: %w", withoutPath(err))
		}
	}
	cmd := exec.Command(cfg.Command[0])
	for _, arg := range cfg.Command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, portPlaceholder, port))
	}
	cmd.Dir = cfg.Dir
	cmd.Env = cmd.Environ()
	for name, value := range cfg.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, portVariable+"="+port)
	return cmd, nil
}

func withoutPath(err error) error {
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return err
}

// exitStatus reads like "exit status 3" or "signal: killed". It is valid once exited is closed.
func (c *child) exitStatus() string {
	return c.cmd.ProcessState.String()
}

// stop ends the child and its descendants: with SIGTERM if it is still running,
// and with SIGKILL for whatever is left after that or after the grace.
func (c *child) stop(grace time.Duration) {
	select {
	case <-c.exited:
	default:
		c.group.signal(syscall.SIGTERM)
		// A wrapper script ends at once, while the server under it needs the grace.
		if !allClosed(grace, c.exited, c.silent) {
			c.log.Warn("replica is killed: it did not end within drain_timeout of SIGTERM")
		}
	}
	c.group.kill()
	_ = c.cmd.Process.Kill() // in case it has left the group; an error means that it is gone
	<-c.exited
	// Its last lines may say why it ended, but a process that has left the
	// group could keep the pipe open for ever.
	allClosed(time.Second, c.silent)
	_ = c.output.Close()
	<-c.silent
}

// allClosed waits for every channel to close, and says whether they did in time.
func allClosed(timeout time.Duration, channels ...<-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, closed := range channels {
		select {
		case <-closed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
