package ingest

import (
	"context"
	"sync"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/retry"
)

// runSources pulls from every source until ctx ends.
func (in *Ingest) runSources(ctx context.Context, sources config.Sources) {
	var running sync.WaitGroup
	for _, source := range sources.Scrapes {
		running.Go(func() {
			retry.Forever(ctx, in.Log.With("scrape", source.Name), "scrape", func(ctx context.Context) error {
				return in.Bus.WithLease(ctx, "scrape/"+source.Name, in.Name, newScraper(in, source).run)
			})
		})
	}
	running.Wait()
}
