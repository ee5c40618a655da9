package core

import (
	"fmt"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

// longestShortfall ends the doubt about series that never come back, such as those of a route that was removed.
const longestShortfall = 6 * time.Hour

// A coverage tells when the load is only a lower bound, since some replicas do not report.
type coverage struct {
	// Whole says that the load last had a series for each replica.
	Whole bool
	// ShortSince is when some of those went quiet. It outlasts the expiry of their series.
	ShortSince time.Time
}

// judge takes the load's tally, and the count that is commanded, if any: when
// ready is itself scraped, it falls with the series.
func (c *coverage) judge(w *window, load tally, commanded float64) {
	expected, reporting := max(w.Ready.Value, commanded), load.reporting()
	// Series go quiet after a scale-in too, so none is missed while each replica has one.
	if expected > 0 && reporting >= expected {
		*c = coverage{Whole: true}
		return
	}
	// Prometheus ends the series of a scrape that fails, so an end does not show that its replica has gone.
	switch quiet := load.missing+load.ended > partialShare*load.sum; {
	case quiet && c.Whole && c.ShortSince.IsZero():
		c.ShortSince = w.Time
	case c.ShortSince.IsZero() || w.Time.Sub(c.ShortSince) > longestShortfall:
		*c = coverage{}
	}
	w.Partial = w.Partial || load.incomplete() || !c.ShortSince.IsZero()
	if !c.ShortSince.IsZero() && load.live > 0 {
		w.Warnings = append(w.Warnings, stream.Warning{Code: "partial-load", Message: fmt.Sprintf(
			"the load comes from %.0f of %.0f replicas, so nothing is scaled in; check the scrapes", reporting, expected)})
	}
}
