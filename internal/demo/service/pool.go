package service

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// queuePerWorker bounds the queue at a wait of about this many times the mean work.
const queuePerWorker = 100

var errQueueFull = errors.New("the queue is full")

// A pool is a fixed number of workers behind a bounded first-in, first-out queue.
type pool struct {
	workers  int
	free     *semaphore.Weighted // serves its waiters in order
	admitted atomic.Int64        // requests at work or in the queue

	mu       sync.Mutex
	busy     int
	busyTime time.Duration // summed over the workers, up to asOf
	asOf     time.Time
}

func newPool(workers int) *pool {
	return &pool{workers: workers, free: semaphore.NewWeighted(int64(workers)), asOf: time.Now()}
}

// work waits for a worker, unless ctx ends first, and holds it for the given time.
func (p *pool) work(ctx context.Context, d time.Duration) error {
	defer p.admitted.Add(-1)
	if p.admitted.Add(1) > int64(p.workers)*(1+queuePerWorker) {
		return errQueueFull
	}
	if err := p.free.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.free.Release(1)
	p.account(+1)
	defer p.account(-1)
	time.Sleep(d)
	return nil
}

// busySeconds is the time worked so far, per worker. It includes the requests
// still at work, so that its rate is right over any interval, however short.
func (p *pool) busySeconds() float64 {
	return p.account(0).Seconds() / float64(p.workers)
}

// account brings the busy time up to now and returns it, and then changes the count of busy workers.
func (p *pool) account(change int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.busyTime += time.Duration(p.busy) * now.Sub(p.asOf)
	p.busy, p.asOf = p.busy+change, now
	return p.busyTime
}
