package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
)

const checkTimeout = 2 * time.Second

// checkReady makes one readiness check: a GET of path, or a connect if path is empty.
// Its errors leave out the port, so that every replica's failure reads the same.
func checkReady(ctx context.Context, b *backend, path string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if path == "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", b.address)
		if err != nil {
			return unanswered(err)
		}
		_ = conn.Close() // the connect was the check
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+b.address+path, nil)
	if err != nil {
		return errors.New("its readiness path is not valid")
	}
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return unanswered(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // only so that the connection is used again
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("its readiness check answers %d", resp.StatusCode)
	}
	return nil
}

func unanswered(err error) error {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("it does not listen on 127.0.0.1 at the port given in PORT and {port}")
	}
	return errors.New("its readiness check gets no answer")
}
