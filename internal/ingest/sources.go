package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/retry"
	"github.com/headroom-project/headroom/internal/source"
	"github.com/headroom-project/headroom/internal/wire"
)

// runSources pulls from every source until ctx ends.
func (in *Ingest) runSources(ctx context.Context, sources config.Sources) {
	var running sync.WaitGroup
	leased := func(name string, work func(context.Context) error) {
		running.Go(func() {
			retry.Forever(ctx, in.Log.With("source", name), "poll a source", func(ctx context.Context) error {
				return in.Bus.WithLease(ctx, name, in.Name, work)
			})
		})
	}
	own := source.Own{Kafka: in.Events.Brokers(), NATS: in.Bus}
	for _, s := range sources.Scrapes {
		leased("scrape/"+s.Name, func(ctx context.Context) error { return newScraper(in, s).run(ctx) })
	}
	for _, s := range source.AllPolled(sources, own) {
		leased(s.Name, func(ctx context.Context) error { return in.poll(ctx, s) })
	}
	if len(sources.Prometheus) > 0 && !in.ResultsOnly {
		leased("backfill", func(ctx context.Context) error { return in.backfill(ctx, sources) })
	}
	for _, s := range sources.KafkaTopics {
		running.Go(func() { in.consume(ctx, s, own) })
	}
	running.Wait()
}

// poll asks each of a source's questions once an interval, apart from the others, so that a slow one delays none.
func (in *Ingest) poll(ctx context.Context, s source.Polled) error {
	questions, release, err := s.Open()
	if err != nil {
		return err
	}
	defer release()
	health := in.newHealth(s.Name)
	var asking sync.WaitGroup
	for _, q := range questions {
		asking.Go(func() {
			for awaitTurn(ctx, s.Name+q.Name, s.Interval) {
				if err := in.ask(ctx, s, q); ctx.Err() == nil {
					health.report(q.Name, err)
				}
			}
		})
	}
	asking.Wait()
	return ctx.Err()
}

func (in *Ingest) ask(ctx context.Context, s source.Polled, q source.Question) error {
	points, err := s.Ask(ctx, q)
	if len(points) == 0 {
		return err
	}
	return errors.Join(err, in.accept(ctx, s.Name, func(sink wire.Sink) error {
		source.Send(points, sink)
		return nil
	}))
}

// awaitTurn waits for the next point of a grid, and returns false if ctx ends first. A fixed grid
// keeps the samples evenly spaced when a lease moves, and its phase, by name, spreads the sources.
func awaitTurn(ctx context.Context, name string, every time.Duration) bool {
	phase := time.Duration(xxhash.Sum64String(name) % uint64(every))
	next := time.Now().Add(-phase).Truncate(every).Add(every + phase)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Until(next)):
		return true
	}
}

// consume needs no lease, since its consumer group shares the partitions among the ingests.
func (in *Ingest) consume(ctx context.Context, s config.KafkaSource, own source.Own) {
	name := "kafka/" + s.Name
	source.Consumer{
		Source: s, Own: own, Report: in.newHealth(name).report,
		Keep: func(ctx context.Context, records source.Batch) error {
			return in.accept(ctx, name, func(sink wire.Sink) error {
				records.Decode(sink)
				return nil
			})
		},
	}.Run(ctx)
}

// A health counts the outcomes of a source's parts, and logs only when one starts or stops failing.
type health struct {
	in     *Ingest
	source string

	mu      sync.Mutex
	failing map[string]string // the outcome, by part
}

func (in *Ingest) newHealth(source string) *health {
	return &health{in: in, source: source, failing: map[string]string{}}
}

func (h *health) report(part string, err error) {
	outcome := "failed"
	switch {
	case err == nil:
		outcome = "ok"
	case errors.Is(err, errNoSpecs):
		return // no fault of the source
	case errors.Is(err, source.ErrEmpty):
		outcome = "empty"
	case errors.Is(err, source.ErrIncomplete):
		outcome = "incomplete"
	}
	h.in.polls.WithLabelValues(h.source, outcome).Inc()

	h.mu.Lock()
	defer h.mu.Unlock()
	switch before, failed := h.failing[part]; {
	case err != nil && outcome != before:
		h.failing[part] = outcome
		h.log(part).Warn("could not read a source", "error", err)
	case err == nil && failed:
		delete(h.failing, part)
		h.log(part).Info("can read a source again")
	}
}

func (h *health) log(part string) *slog.Logger {
	if part == "" {
		return h.in.Log.With("source", h.source)
	}
	return h.in.Log.With("source", h.source, "part", part)
}
