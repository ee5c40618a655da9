package process

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestRequestsGoToTheLeastBusyReplica(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(2)
	h.await(2, 0, "")
	busy, finish := h.hold()
	defer finish()
	for i := 1; i <= 4; i++ {
		if mustCall(t, http.MethodGet, h.url) == strconv.Itoa(busy) {
			t.Error("a request went to the busy replica")
		}
		h.awaitMetric(fmt.Sprint(`headroom_balancer_request_duration_seconds_count{target="web"} `, i))
	}
}

func TestARequestWaitsForTheFirstReplica(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica")).run(0)
	if got := mustCall(t, http.MethodGet, h.url+ReplicasPath); got != "[]\n" {
		t.Errorf("an empty rotation is listed as %q", got)
	}
	result := make(chan error, 1)
	go func() {
		_, err := call(http.MethodGet, h.url, nil)
		result <- err
	}()
	h.awaitMetric(`headroom_balancer_waiting_requests{target="web"} 1`)
	h.scale(1)
	if err := <-result; err != nil {
		t.Error(err)
	}
	h.awaitMetric(`headroom_balancer_waiting_requests{target="web"} 0`)
	h.awaitMetric(`headroom_balancer_requests_total{code="2xx",target="web"} 1`)
}

func TestARequestThatFindsNoReplicaGets503(t *testing.T) {
	t.Parallel()
	h := newHarness(t, replicaConfig("replica"))
	h.driver.maxWait = time.Millisecond
	h.run(0)
	if _, err := call(http.MethodGet, h.url, nil); err == nil || !strings.HasPrefix(err.Error(), "503") {
		t.Errorf("got %v, want 503", err)
	}
	h.awaitMetric(`headroom_balancer_requests_total{code="5xx",target="web"} 1`)
}

// balanceOver serves a balancer over the servers, which are tried in order.
func balanceOver(t *testing.T, servers ...*httptest.Server) (url string, r *rotation) {
	r = newRotation(func() {})
	for _, server := range servers {
		r.add(newBackend(server.Listener.Addr().(*net.TCPAddr).Port))
	}
	front := httptest.NewServer(newBalancer("web", r, time.Minute, slog.New(slog.DiscardHandler)))
	t.Cleanup(front.Close)
	return front.URL, r
}

func TestARefusedRequestIsRetriedIntact(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.RequestURI, " ", string(body))
	}))
	defer echo.Close()
	dead := httptest.NewServer(nil)
	url, rotation := balanceOver(t, dead, echo)
	dead.Close()
	got, err := call(http.MethodPost, url+"/a//b?x=1;y", strings.NewReader("order"))
	if want := "/a//b?x=1;y order"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if n := len(rotation.list()); n != 1 {
		t.Errorf("%d replicas are in rotation, want only the living one", n)
	}
}

func TestARequestThatReachedAReplicaIsNotRetried(t *testing.T) {
	crashing := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer crashing.Close()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request was sent twice") }))
	defer other.Close()
	url, _ := balanceOver(t, crashing, other)
	if _, err := call(http.MethodPost, url, strings.NewReader("order")); err == nil || !strings.HasPrefix(err.Error(), "502") {
		t.Errorf("got %v, want 502", err)
	}
}

func TestReplicasAreListedForLoopbackOnly(t *testing.T) {
	for remote, want := range map[string]string{
		"127.0.0.1:9": `[{"targets":["127.0.0.1:4123"],"labels":{}}]`,
		"[::1]:9":     `[{"targets":["127.0.0.1:4123"],"labels":{}}]`,
		"192.0.2.1:9": "replicas are listed for loopback clients only",
	} {
		req, answer := httptest.NewRequest(http.MethodGet, ReplicasPath, nil), httptest.NewRecorder()
		req.RemoteAddr = remote
		serveDiscovery(answer, req, []*backend{newBackend(4123)})
		if got := strings.TrimSpace(answer.Body.String()); got != want {
			t.Errorf("for %s: got %s, want %s", remote, got, want)
		}
	}
}
