// Package service is the sample HTTP service that `headroom demo` scales. It
// queues and takes time as a real one does, but sleeps instead of using a CPU.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const shutdownTimeout = 30 * time.Second

// Options describe one replica of the service.
type Options struct {
	// Listen is the host:port to serve on.
	Listen string
	// Startup is the wait before the service listens.
	Startup time.Duration
	// Work is the mean time for which a request holds a worker.
	Work time.Duration
	// Workers is how many requests are served at once. The default is 1.
	Workers int
}

// Run serves until ctx ends, then finishes the requests that it has taken and returns nil.
func Run(ctx context.Context, opts Options) error {
	if opts.Listen == "" {
		return errors.New("the sample service needs an address to listen on")
	}
	if opts.Startup < 0 || opts.Work < 0 || opts.Workers < 0 {
		return errors.New("the sample service's start-up time, work and workers must not be negative")
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(opts.Startup):
	}
	listener, err := net.Listen("tcp", opts.Listen)
	if err != nil {
		return fmt.Errorf("start the sample service: %w", err)
	}
	return serve(ctx, listener, newHandler(opts.Work, cmp.Or(opts.Workers, 1)))
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return fmt.Errorf("the sample service stopped: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return fmt.Errorf("drain the sample service: %w", errors.Join(err, server.Close()))
	}
	return nil
}
