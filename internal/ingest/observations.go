package ingest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/headroom-project/headroom/internal/httpapi"
	"github.com/headroom-project/headroom/internal/observation"
	"github.com/headroom-project/headroom/internal/suggest"
	"github.com/headroom-project/headroom/pkg/stream"
)

const (
	maxBodyBytes = 8 << 20
	// maxListed bounds the bad lines that an answer names.
	maxListed = 20
	// maxAhead is how far a sender's clock may run ahead of this one.
	maxAhead = 10 * time.Minute
)

// A receipt says what became of a request's lines. Good lines are kept even when others are bad.
type receipt struct {
	Accepted int                      `json:"accepted"`
	Refused  int                      `json:"refused"`
	Error    string                   `json:"error,omitempty"`
	Problems []*observation.LineError `json:"problems,omitempty"`
}

func (r *receipt) refuse(problem *observation.LineError) {
	if r.Refused++; r.Refused == 1 {
		r.Error = problem.Error()
	}
	if r.Refused <= maxListed {
		r.Problems = append(r.Problems, problem)
	}
}

func (in *Ingest) postObservations(w http.ResponseWriter, r *http.Request) {
	index := in.index.Load()
	if index == nil || len(index.names) == 0 {
		httpapi.Fail(w, http.StatusServiceUnavailable, "no target is registered yet; is a controller running?")
		return
	}
	events, got, err := readObservations(http.MaxBytesReader(w, r.Body, maxBodyBytes), index, time.Now().UTC())
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		httpapi.Fail(w, http.StatusRequestEntityTooLarge, "the body is over %d MiB; nothing was kept, so send it in parts", maxBodyBytes>>20)
		return
	}
	if err != nil {
		httpapi.Fail(w, http.StatusBadRequest, "%v", err)
		return
	}
	if err := in.append(r.Context(), "observations", len(events), events); err != nil {
		httpapi.Fail(w, http.StatusServiceUnavailable, "%v", err)
		return
	}
	in.refused.WithLabelValues("observations").Add(float64(got.Refused))
	status := http.StatusOK
	if got.Refused > 0 {
		status = http.StatusBadRequest
	}
	httpapi.Reply(w, status, got)
}

func readObservations(body io.Reader, index *index, now time.Time) (events []stream.Event, got receipt, err error) {
	for lines := observation.NewReader(body); ; {
		line, err := lines.Next()
		if bad, ok := errors.AsType[*observation.LineError](err); ok {
			got.refuse(bad)
			continue
		}
		switch {
		case errors.Is(err, io.EOF) && got.Accepted+got.Refused == 0:
			return nil, got, errors.New("the body has no observation")
		case errors.Is(err, io.EOF):
			return events, got, nil
		case err != nil:
			return nil, got, fmt.Errorf("read the body: %w", err)
		case !index.has(line.Target):
			cause := fmt.Sprintf("there is no target %.200q", line.Target)
			if got.Refused < maxListed {
				cause += suggest.DidYouMean(line.Target, index.names)
			}
			got.refuse(&observation.LineError{Line: line.Number, Cause: cause})
		case line.Time.Sub(now) > maxAhead:
			got.refuse(&observation.LineError{Line: line.Number,
				Cause: fmt.Sprintf("time: %s in the future; check the sender's clock and zone", line.Time.Sub(now).Round(time.Second))})
		default:
			if line.Time.IsZero() {
				line.Time = now.Add(time.Duration(line.Number)) // kept apart, or they would pass for repeats
			}
			events = append(events, stream.Event{Owner: stream.TargetOwner(line.Target), Observation: &line.Observation})
			got.Accepted++
		}
	}
}
