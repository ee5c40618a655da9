package process

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/headroom-project/headroom/pkg/stream"
)

// roleVariable makes the test binary act as a replica or as a supervisor.
const roleVariable = "PROCESS_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "replica":
		log.Fatal(actAsReplica())
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		log.Fatal(actAsReplica())
	case "supervisor":
		if err := actAsSupervisor(); err != nil {
			log.Fatal(err)
		}
	default:
		os.Exit(m.Run())
	}
}

// actAsReplica answers with its process id. It dies at once on SIGTERM, so only
// the driver's draining keeps its requests from being dropped.
func actAsReplica() error {
	if len(os.Args) != 2 || os.Args[1] != "--port="+os.Getenv("PORT") {
		return fmt.Errorf("arguments %q do not match PORT", os.Args)
	}
	var sick atomic.Bool
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getpid()) })
	http.HandleFunc("/sick", func(_ http.ResponseWriter, r *http.Request) { sick.Store(r.Method == http.MethodPut) })
	http.HandleFunc("/ready", func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	// /hold says its process id, and ends its answer only when the request's body ends.
	http.HandleFunc("/hold", func(w http.ResponseWriter, r *http.Request) {
		fmt.Println("holding in", os.Getpid())
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, os.Getpid())
	})
	fmt.Println("hello from", os.Getpid())
	return http.ListenAndServe(net.JoinHostPort(loopback, os.Getenv("PORT")), nil)
}

// actAsSupervisor prints its balancer's address, and keeps two replicas, each under a shell.
func actAsSupervisor() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	cfg := replicaConfig("replica")
	cfg.Command = append([]string{"sh", "-c", `"$@" & wait`, "sh"}, cfg.Command...)
	return New("web", cfg, slog.Default()).runOn(ctx, listener, 2, func(stream.Actual) {})
}

func replicaConfig(role string) Config {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	return Config{Command: []string{self, "--port={port}"}, Env: map[string]string{roleVariable: role}, Ready: "/ready"}
}
