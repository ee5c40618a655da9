package client

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/headroom-project/headroom/internal/controller"
	"github.com/headroom-project/headroom/internal/record"
)

// Record hands read a recording as it arrives. It has no time limit.
func (c Client) Record(ctx context.Context, req record.Request, read func(io.Reader) error) error {
	return c.stream(ctx, http.MethodGet, "/v1/recording?"+req.Query().Encode(), nil, read)
}

// Clock returns the time of a stack that runs on an external clock.
func (c Client) Clock(ctx context.Context) (controller.Clock, error) {
	clock, err := callJSON[controller.Clock](ctx, c, http.MethodGet, "/v1/clock", nil)
	if errors.Is(err, errNoRoute) {
		err = errors.New("that stack keeps its own time, and takes no recording; start one with `headroom up --external-clock`")
	}
	return clock, err
}

// Feed gives a stack on an external clock inputs and ticks, one a line, and returns once it has acted on them.
func (c Client) Feed(ctx context.Context, lines []byte) error {
	_, err := callJSON[controller.Clock](ctx, c, http.MethodPost, "/v1/clock", lines)
	return err
}
