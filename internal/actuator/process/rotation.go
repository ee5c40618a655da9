package process

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A backend is a replica as the balancer sees it.
type backend struct {
	address string
	// Each has its own transport, so that its connections can be closed when it leaves.
	transport *http.Transport

	// The rotation's lock guards these.
	inFlight int
	drained  chan struct{} // nil until the backend is retired
}

func newBackend(port int) *backend {
	return &backend{
		address: net.JoinHostPort(loopback, strconv.Itoa(port)),
		transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			// The default of 2 would open a connection for nearly every request under load.
			MaxIdleConnsPerHost: 1024,
			IdleConnTimeout:     30 * time.Second,
			DisableCompression:  true, // that is between the client and the replica
		},
	}
}

var errNoReplica = errors.New("no replica is ready")

// A rotation is the set of backends that take requests. It is safe for concurrent use.
type rotation struct {
	onChange func() // must not block

	mu       sync.Mutex
	backends []*backend
	turn     int           // where the next search starts, so that ties take turns
	arrival  chan struct{} // closed and replaced to wake the requests that wait
	closing  bool
}

func newRotation(onChange func()) *rotation {
	return &rotation{onChange: onChange, arrival: make(chan struct{})}
}

// add puts b, which must not be retired, in the rotation. It says whether b was out of it.
func (r *rotation) add(b *backend) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.backends, b) {
		return false
	}
	r.backends = append(r.backends, b)
	r.wakeWaiters()
	r.onChange()
	return true
}

// remove gives b no new requests until it is added again.
func (r *rotation) remove(b *backend) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.backends, b); i >= 0 {
		r.backends = slices.Delete(r.backends, i, i+1)
		r.onChange()
	}
}

// retire removes b for good. The channel is closed when its last request has ended.
func (r *rotation) retire(b *backend) <-chan struct{} {
	r.remove(b)
	r.mu.Lock()
	defer r.mu.Unlock()
	b.drained = make(chan struct{})
	if b.inFlight == 0 {
		close(b.drained)
	}
	return b.drained
}

func (r *rotation) has(b *backend) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.backends, b)
}

func (r *rotation) list() []*backend {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.backends)
}

// acquire counts a request against the backend with the fewest in flight, and
// waits for one if there is none. The caller must release it.
func (r *rotation) acquire(ctx context.Context, waiting prometheus.Gauge) (*backend, error) {
	for {
		r.mu.Lock()
		b, arrival, closing := r.leastBusy(), r.arrival, r.closing
		if b != nil {
			b.inFlight++
		}
		r.mu.Unlock()
		if b != nil {
			return b, nil
		}
		if closing || ctx.Err() != nil {
			return nil, errNoReplica
		}
		waiting.Inc()
		select {
		case <-arrival:
		case <-ctx.Done():
		}
		waiting.Dec()
	}
}

func (r *rotation) release(b *backend) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b.inFlight--
	if b.inFlight == 0 && b.drained != nil {
		close(b.drained)
	}
}

// stopWaiting makes acquire fail at once, from now on, when there is no backend.
func (r *rotation) stopWaiting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closing = true
	r.wakeWaiters()
}

// leastBusy returns nil for an empty rotation. The caller holds r.mu.
func (r *rotation) leastBusy() *backend {
	var best *backend
	for i := range r.backends {
		if b := r.backends[(r.turn+i)%len(r.backends)]; best == nil || b.inFlight < best.inFlight {
			best = b
		}
	}
	r.turn = (r.turn + 1) % max(len(r.backends), 1)
	return best
}

// wakeWaiters has every waiting request look again. The caller holds r.mu.
func (r *rotation) wakeWaiters() {
	close(r.arrival)
	r.arrival = make(chan struct{})
}
