package config

import (
	"context"
	"reflect"
	"sync"
)

// Live is the config in force in a running process. It is safe for concurrent use.
type Live struct {
	mu      sync.Mutex
	current *Config
	changed chan struct{}
}

// NewLive returns a Live that starts with cfg.
func NewLive(cfg *Config) *Live { return &Live{current: cfg, changed: make(chan struct{})} }

// Get returns the config in force.
func (l *Live) Get() *Config {
	cfg, _ := l.Watch()
	return cfg
}

// Watch returns the config in force, and a channel that is closed when another takes its place.
func (l *Live) Watch() (*Config, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, l.changed
}

// Set puts cfg in force.
func (l *Live) Set(cfg *Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	l.current, l.changed = cfg, make(chan struct{})
}

// Follow runs work on one part of the config until ctx ends, and starts it anew whenever that part changes.
func Follow[T any](ctx context.Context, l *Live, part func(*Config) T, work func(context.Context, T)) {
	for ctx.Err() == nil {
		cfg, changed := l.Watch()
		using := part(cfg)
		working, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { work(working, using) })
		for ctx.Err() == nil && reflect.DeepEqual(using, part(cfg)) {
			select {
			case <-ctx.Done():
			case <-changed:
				cfg, changed = l.Watch()
			}
		}
		stop()
		running.Wait()
	}
}
