package promql

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/headroom-project/headroom/internal/selector"
)

// Current evaluates an expression now, leaving out the series that have had no sample for
// lookback. By default a server repeats a dead series' last value for five minutes.
// With no series, the error is ErrEmpty.
func (c *Client) Current(ctx context.Context, query string, lookback time.Duration) (Result, error) {
	seconds := strconv.FormatFloat(lookback.Seconds(), 'f', -1, 64)
	if _, _, notPlain := selector.Parse(query); notPlain == nil {
		// A plain selector can be made to do so on a server that knows neither parameter.
		query = fmt.Sprintf("%[1]s and timestamp(%[1]s) > time() - %[2]s", query, seconds)
	}
	// The first is read by Prometheus from 2.43 and by Thanos, the second by VictoriaMetrics.
	result, err := c.ask(ctx, "query", url.Values{"query": {query}, "lookback_delta": {seconds}, "max_lookback": {seconds}})
	if err != nil {
		return Result{}, err
	}
	return result, result.orEmpty()
}
