// Package retry holds the one backoff policy that the roles share.
package retry

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	firstWait   = 100 * time.Millisecond
	longestWait = 3 * time.Second
)

// Do calls try until it succeeds, returns a backoff.Permanent error, or ctx
// ends. Each failure in between is logged under what.
func Do(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstWait),
		backoff.WithMaxInterval(longestWait),
		backoff.WithMaxElapsedTime(0), // the default gives up after 15 minutes
	)
	return backoff.RetryNotify(try, backoff.WithContext(policy, ctx), func(err error, wait time.Duration) {
		log.Warn("could not "+what, "error", err, "retry_in", wait.Round(time.Millisecond))
	})
}

// Forever keeps run going until ctx ends, starting it again whenever it returns.
func Forever(ctx context.Context, log *slog.Logger, what string, run func(context.Context) error) {
	for ctx.Err() == nil {
		_ = Do(ctx, log, what, func() error { return run(ctx) }) // Do has logged the failures
	}
}
