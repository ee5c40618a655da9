package process

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	defaultReadyTimeout = 2 * time.Minute
	defaultDrainTimeout = 30 * time.Second

	loopback = "127.0.0.1"
)

// Config is the process section of a target's actuator. A zero field takes its default.
type Config struct {
	// Command is the program and its arguments; no shell reads it. "{port}"
	// stands for the replica's port. It is required.
	Command []string `yaml:"command"`
	// Env is added to the supervisor's environment, and so is PORT.
	Env map[string]string `yaml:"env"`
	// Dir is the replicas' working directory. The default is the supervisor's.
	Dir string `yaml:"dir"`
	// Listen is the balancer's address. A bare ":8080" or "8080" binds loopback. It is required.
	Listen string `yaml:"listen"`
	// Ready is the HTTP path at which a ready replica answers 2xx or 3xx. The
	// default check is a TCP connect.
	Ready string `yaml:"ready"`
	// ReadyTimeout is how long a replica may go without being ready before it
	// is replaced. The default is 2m.
	ReadyTimeout time.Duration `yaml:"ready_timeout"`
	// DrainTimeout bounds the wait for a leaving replica's requests, and again
	// the wait between SIGTERM and SIGKILL. The default is 30s.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
}

// Check returns the YAML key of the first mistake in c and its cause, or a nil
// error. It does not look at the machine, which may not be the one that runs c.
func (c Config) Check() (key string, err error) {
	if len(c.Command) == 0 || c.Command[0] == "" {
		return "command", errors.New(`is required: a program and its arguments, such as [./server, --port, "{port}"]`)
	}
	if err := checkEnv(c.Env); err != nil {
		return "env", err
	}
	if !validAddress(c.Address()) {
		return "listen", errors.New("must be the balancer's port or host:port, such as 8080 or 0.0.0.0:8080")
	}
	if c.Ready != "" && !validPath(c.Ready) {
		return "ready", errors.New("must be an HTTP path, such as /ready")
	}
	if c.ReadyTimeout < 0 {
		return "ready_timeout", errors.New("must not be negative")
	}
	if c.DrainTimeout < 0 {
		return "drain_timeout", errors.New("must not be negative")
	}
	return "", nil
}

// Address returns the host:port that the balancer binds.
func (c Config) Address() string {
	if port := strings.TrimPrefix(c.Listen, ":"); !strings.Contains(port, ":") {
		return net.JoinHostPort(loopback, port)
	}
	return c.Listen
}

func checkEnv(env map[string]string) error {
	for name := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return errors.New(`has a name that is empty or holds "="`)
		}
		if name == portVariable {
			return errors.New("must not set PORT, which Headroom sets for each replica")
		}
	}
	return nil
}

func validAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

func validPath(path string) bool {
	_, err := url.ParseRequestURI(path)
	return err == nil && strings.HasPrefix(path, "/")
}
