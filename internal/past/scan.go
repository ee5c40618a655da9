package past

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/headroom-project/headroom/internal/promql"
)

// A request asks for this many steps: the most at first, and fewer while that is too much for the server or the client.
const mostSteps, fewestSteps = 7200, 60

// scan evaluates a query over a grid, and hands over the series of each part, oldest part first.
func (s server) scan(ctx context.Context, query string, grid Grid, take func([]promql.Series)) error {
	for first, steps := 0, mostSteps; first < grid.Len; {
		result, err := s.client.Range(ctx, query, grid.Time(first), grid.Time(min(first+steps, grid.Len)-1), grid.Step)
		switch {
		case tooMuch(err) && steps > fewestSteps:
			steps /= 4
			continue
		case result.Incomplete: // half of a sum would be learned as a lull
			return fmt.Errorf("the answer from %s may be incomplete: %.400s", s.client, strings.Join(result.Warnings, "; "))
		case err != nil && !errors.Is(err, promql.ErrEmpty):
			return err
		}
		take(result.Series)
		first += steps
	}
	return nil
}

func tooMuch(err error) bool {
	status, refused := errors.AsType[*promql.StatusError](err)
	return errors.Is(err, promql.ErrTooLarge) || refused && status.Status == http.StatusUnprocessableEntity
}

// index returns the moment of the grid that a point is nearest to; some servers move points onto a grid of their own.
func (g Grid) index(p promql.Point) (i int, ok bool) {
	offset := p.Time.Sub(g.Start) + g.Step/2
	i = int(offset / g.Step)
	return i, offset >= 0 && i < g.Len
}
