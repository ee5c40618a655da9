package ingest

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/pkg/stream"
)

// A DryRun does an ingest's work with no broker, for `headroom check --live`.
type DryRun struct{ in *Ingest }

// NewDryRun returns a DryRun under a config.
func NewDryRun(cfg *config.Config) DryRun {
	return DryRun{New(Options{Config: config.NewLive(cfg), Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()})}
}

// Scrape reads each endpoint of a source once into sink, which must be safe for
// concurrent use. It returns how many endpoints there are, and what failed.
func (d DryRun) Scrape(ctx context.Context, source config.Scrape, sink wire.Sink) (endpoints int, failures []error) {
	ctx, cancel := context.WithTimeout(ctx, min(source.Interval, longestScrape))
	defer cancel()
	s := newScraper(d.in, source)
	if source.Discover != "" {
		if err := s.get(ctx, source.Discover, "application/json", s.readDiscovery); err != nil {
			failures = append(failures, fmt.Errorf("discover: %w", err))
		}
		s.source.Discover = ""
	}
	s.refreshEndpoints(ctx, nil)

	addresses := slices.Sorted(maps.Keys(s.endpoints))
	errs := make([]error, len(addresses))
	var scraping errgroup.Group
	scraping.SetLimit(scrapesInFlight)
	for i, address := range addresses {
		scraping.Go(func() error {
			up := wire.Point{Metric: "up", Labels: s.endpoints[address].labels, Time: time.Now().UnixMilli(), Value: 1}
			if err := s.get(ctx, address, acceptExposition, func(page io.Reader) error {
				return readExposition(page, up.Labels, up.Time, sink.Wants, sink.Add)
			}); err != nil {
				errs[i], up.Value = fmt.Errorf("%s: %w", selector.Value(up.Labels, "instance"), err), 0
			}
			if sink.Wants(up.Metric) {
				sink.Add(up)
			}
			return nil
		})
	}
	_ = scraping.Wait() // the failures are in errs
	return len(addresses), append(failures, slices.DeleteFunc(errs, func(err error) bool { return err == nil })...)
}

// Events returns what would be written to the log of all that decode finds.
func (d DryRun) Events(specs map[stream.Owner]stream.TargetSpec, decode func(wire.Sink)) ([]stream.Event, error) {
	d.in.index.Store(newIndex(specs, d.in.Log))
	got, err := d.in.newIntake("check", math.MaxInt)
	if err != nil {
		return nil, err
	}
	decode(got)
	return got.events(), nil
}
