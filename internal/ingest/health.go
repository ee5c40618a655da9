package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headroom-project/headroom/internal/source"
)

// maxFailingParts bounds what a changeLog remembers, since endpoints come and go.
const maxFailingParts = 10_000

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, source.ErrIncomplete):
		return "incomplete"
	case errors.Is(err, source.ErrEmpty):
		return "empty"
	default:
		return "failed"
	}
}

// A health counts and logs the outcomes of a pulled source's parts.
type health struct {
	polls *prometheus.CounterVec // by outcome
	log   *changeLog
}

func (in *Ingest) newHealth(source string) *health {
	return &health{in.polls.MustCurryWith(prometheus.Labels{"source": source}), newChangeLog(in.Log, source)}
}

func (h *health) report(part string, err error) {
	if !errors.Is(err, errNoSpecs) { // no fault of the source
		h.polls.WithLabelValues(outcomeOf(err)).Inc()
		h.log.note(part, err)
	}
}

// A changeLog logs only when a part of a source starts or stops failing, not on every round.
type changeLog struct {
	log     *slog.Logger
	mu      sync.Mutex
	failing map[string]string // the outcome, by part
}

func newChangeLog(log *slog.Logger, source string) *changeLog {
	return &changeLog{log: log.With("source", source), failing: map[string]string{}}
}

// note takes an outcome. An empty part is the source as a whole.
func (c *changeLog) note(part string, err error) {
	var where slog.Attr // a handler leaves out an empty one
	if part != "" {
		where = slog.String("part", part)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch before, failed := c.failing[part]; {
	case errors.Is(err, context.Canceled):
	case err != nil && outcomeOf(err) != before:
		if len(c.failing) >= maxFailingParts {
			clear(c.failing)
		}
		c.failing[part] = outcomeOf(err)
		c.log.Warn("could not read a source", where, "error", err)
	case err == nil && failed:
		delete(c.failing, part)
		c.log.Info("can read a source again", where)
	}
}
