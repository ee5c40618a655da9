package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// alive is false for a zombie too: in a container, nothing may reap an orphan.
func alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(pid, 0) == nil
}

// A transcript is a log that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// pids lists the process ids that replicas have printed after the phrase.
func (l *transcript) pids(phrase string) (pids []int) {
	for _, match := range regexp.MustCompile(phrase+` (\d+)`).FindAllStringSubmatch(l.String(), -1) {
		if pid, err := strconv.Atoi(match[1]); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// call returns the body of a 200, and an error for anything else.
func call(method, url string, body io.Reader) (string, error) {
	req, err := http.NewRequest(method, url, body)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(resp.Status)
	}
	return string(text), err
}

func mustCall(t *testing.T, method, url string) string {
	t.Helper()
	text, err := call(method, url, nil)
	if err != nil {
		t.Fatalf("%s %s: %v", method, url, err)
	}
	return text
}

// A site is a balancer seen from outside, with its supervisor's log.
type site struct {
	t   *testing.T
	url string
	log *transcript
}

func (s site) discover() (addresses []string) {
	s.t.Helper()
	var groups []targetGroup
	if err := json.Unmarshal([]byte(mustCall(s.t, http.MethodGet, s.url+ReplicasPath)), &groups); err != nil {
		s.t.Fatal(err)
	}
	for _, group := range groups {
		addresses = append(addresses, group.Targets...)
	}
	return addresses
}

// hold starts a request and returns its replica's id. finish lets it end, and checks its answer.
func (s site) hold() (pid int, finish func()) {
	s.t.Helper()
	before := len(s.log.pids("holding in"))
	body, bodyEnd := io.Pipe()
	s.t.Cleanup(func() { bodyEnd.Close() })
	result := make(chan error, 1)
	go func() {
		_, err := call(http.MethodPost, s.url+"/hold", io.MultiReader(strings.NewReader("x"), body))
		result <- err
	}()
	eventually(s.t, "a replica holds the request", func() bool { return len(s.log.pids("holding in")) > before })
	return s.log.pids("holding in")[before], func() {
		s.t.Helper()
		bodyEnd.Close()
		if err := <-result; err != nil {
			s.t.Errorf("a request in flight was dropped: %v", err)
		}
	}
}

// living lists the replicas that have started and not ended.
func (s site) living() (pids []int) {
	for _, pid := range s.log.pids("hello from") {
		if alive(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// A harness runs a Driver in the test's own process.
type harness struct {
	site
	driver *Driver
	latest atomic.Pointer[stream.Actual]
	stop   func()
}

func newHarness(t *testing.T, cfg Config) *harness {
	h := &harness{site: site{t: t, log: new(transcript)}}
	h.driver = New("web", cfg, slog.New(slog.NewTextHandler(h.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	h.driver.maxWait = time.Minute
	return h
}

func (h *harness) run(replicas int) *harness {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		h.t.Fatal(err)
	}
	h.url = "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(h.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := h.driver.runOn(ctx, listener, replicas, func(a stream.Actual) { h.latest.Store(&a) }); err != nil {
			h.t.Errorf("Run: %v", err)
		}
	})
	h.stop = func() { cancel(); running.Wait() }
	h.t.Cleanup(func() {
		h.stop()
		if h.t.Failed() {
			h.t.Log(h.log)
		}
	})
	return h
}

func (h *harness) scale(replicas int) {
	h.t.Helper()
	actual, err := h.driver.Apply(h.t.Context(), stream.Command{Replicas: replicas})
	if err != nil || *actual.Ready+*actual.Starting != replicas {
		h.t.Fatalf("Apply(%d) = %+v, %v", replicas, actual, err)
	}
}

// await waits for a report with these counts, whose problem holds the text, or is empty if the text is.
func (h *harness) await(ready, starting int, problem string) stream.Actual {
	h.t.Helper()
	var a *stream.Actual
	eventually(h.t, fmt.Sprintf("%d are ready and %d starting, with the problem %q", ready, starting, problem), func() bool {
		a = h.latest.Load()
		return a != nil && *a.Ready == ready && *a.Starting == starting &&
			strings.Contains(a.Problem, problem) && (a.Problem == "") == (problem == "")
	})
	return *a
}

func (h *harness) awaitMetric(line string) {
	h.t.Helper()
	eventually(h.t, "the metrics have "+line, func() bool {
		return strings.Contains(mustCall(h.t, http.MethodGet, h.url+MetricsPath), line+"\n")
	})
}
