package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-project/headroom/internal/config"
	"github.com/headroom-project/headroom/internal/selector"
	"github.com/headroom-project/headroom/internal/wire"
)

const (
	maxScrapeBytes   = 32 << 20
	scrapesInFlight  = 32
	longestScrape    = 10 * time.Second
	acceptExposition = "text/plain;version=0.0.4,*/*;q=0.1"
)

// A scraper polls the endpoints of one scrape source, while this process has its lease.
type scraper struct {
	*Ingest
	source config.Scrape
	log    *slog.Logger
	client *http.Client
	// endpoints is by URL, and discovered is the last good answer of the discovery URL.
	endpoints        map[string]*endpoint
	discovered       map[string][]selector.Label
	discoveryFailing bool
}

type endpoint struct {
	labels []selector.Label
	// series are those of its last good scrape, to mark as ended when they are gone.
	series  map[seriesKey]bool
	failing bool
}

func newScraper(in *Ingest, source config.Scrape) *scraper {
	return &scraper{
		Ingest: in, source: source, log: in.Log.With("scrape", source.Name), endpoints: map[string]*endpoint{},
		// A redirect would carry the headers, which may be secret, to another host.
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

func (s *scraper) run(ctx context.Context) error {
	for awaitTurn(ctx, s.source.Name, s.source.Interval) {
		index := s.index.Load()
		if index == nil {
			continue
		}
		got := s.round(ctx, index)
		if err := s.append(ctx, "scrape", len(got.places), got.events()); err != nil && ctx.Err() == nil {
			s.log.Warn("could not keep a scrape", "error", err)
		}
	}
	return ctx.Err()
}

// round scrapes every endpoint once.
func (s *scraper) round(ctx context.Context, index *index) *batch {
	ctx, cancel := context.WithTimeout(ctx, min(s.source.Interval, longestScrape))
	defer cancel()
	all := s.newBatch(index)
	s.refreshEndpoints(ctx, all)

	var merging sync.Mutex
	var scraping errgroup.Group
	scraping.SetLimit(scrapesInFlight)
	for address, e := range s.endpoints {
		scraping.Go(func() error {
			got := s.scrape(ctx, address, e, index)
			merging.Lock()
			defer merging.Unlock()
			for key, i := range got.places {
				*all.sample(key) = got.samples[key.owner][i]
			}
			return nil
		})
	}
	_ = scraping.Wait() // scrape reports its own failures
	return all
}

func (s *scraper) scrape(ctx context.Context, address string, e *endpoint, index *index) *batch {
	at, got := time.Now().UnixMilli(), s.newBatch(index)
	err := s.get(ctx, address, acceptExposition, func(body io.Reader) error { return got.addExposition(body, e.labels, at) })
	s.noteChange(&e.failing, err, "scrape an endpoint", slog.String("instance", selector.Value(e.labels, "instance")))
	if err != nil {
		// Its series are not ended: the core must know that part of the load is missing.
		s.scrapes.WithLabelValues(s.source.Name, "failed").Inc()
		got = s.newBatch(index)
		got.add(wire.Point{Metric: "up", Labels: e.labels, Time: at, Value: 0})
		return got
	}
	s.scrapes.WithLabelValues(s.source.Name, "ok").Inc()
	got.add(wire.Point{Metric: "up", Labels: e.labels, Time: at, Value: 1})

	gone := e.series
	e.series = make(map[seriesKey]bool, len(got.places))
	for key := range got.places {
		e.series[key.seriesKey] = true
		delete(gone, key.seriesKey)
	}
	for key := range gone {
		got.end(key, at)
	}
	return got
}

// refreshEndpoints follows the discovery URL, and ends the series of the endpoints that have left it.
func (s *scraper) refreshEndpoints(ctx context.Context, into *batch) {
	if s.source.Discover != "" {
		err := s.get(ctx, s.source.Discover, "application/json", s.readDiscovery)
		s.noteChange(&s.discoveryFailing, err, "discover endpoints")
	}
	wanted := map[string][]selector.Label{}
	maps.Copy(wanted, s.discovered)
	for _, address := range s.source.URLs {
		wanted[address] = s.labels(address, nil)
	}
	for address, e := range s.endpoints {
		if wanted[address] == nil {
			for key := range e.series {
				into.end(key, time.Now().UnixMilli())
			}
			delete(s.endpoints, address)
		}
	}
	for address, labels := range wanted {
		if s.endpoints[address] == nil {
			s.endpoints[address] = &endpoint{}
		}
		s.endpoints[address].labels = labels
	}
}

func (s *scraper) readDiscovery(body io.Reader) error {
	var groups []struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	if err := json.NewDecoder(body).Decode(&groups); err != nil {
		return fmt.Errorf("the answer is not Prometheus HTTP service discovery: %w", err)
	}
	s.discovered = map[string][]selector.Label{}
	for _, group := range groups {
		for _, host := range group.Targets {
			address := url.URL{Scheme: "http", Host: host, Path: s.source.Path}
			if group.Labels["__scheme__"] == "https" {
				address.Scheme = "https"
			}
			if path := group.Labels["__metrics_path__"]; path != "" {
				address.Path = path
			}
			s.discovered[address.String()] = s.labels(address.String(), group.Labels)
		}
	}
	return nil
}

// labels returns what is added to each series of an endpoint.
func (s *scraper) labels(address string, discovered map[string]string) []selector.Label {
	all := map[string]string{"job": s.source.Name}
	if u, err := url.Parse(address); err == nil {
		all["instance"] = u.Host
		// Two paths on one host are two endpoints. A hash, since a query may hold a secret.
		all["__endpoint__"] = fmt.Sprint(xxhash.Sum64String(u.RequestURI()))
	}
	for name, value := range discovered {
		if !strings.HasPrefix(name, "__") {
			all[name] = value
		}
	}
	maps.Copy(all, s.source.Labels)
	var labels []selector.Label
	for _, name := range slices.Sorted(maps.Keys(all)) {
		labels = append(labels, selector.Label{Name: name, Value: all[name]})
	}
	return labels
}

// get returns errors that do not quote the URL, which may hold a secret.
func (s *scraper) get(ctx context.Context, address, accept string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("the address is not a URL")
	}
	req.Header.Set("Accept", accept)
	for name, value := range s.source.Headers {
		req.Header.Set(name, value)
	}
	res, err := s.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // a *url.Error
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer was %s", res.Status)
	}
	err = read(http.MaxBytesReader(nil, res.Body, maxScrapeBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("the answer is over %d MiB", maxScrapeBytes>>20)
	}
	return err
}

// noteChange logs only when something starts or stops failing, not on every round.
func (s *scraper) noteChange(failing *bool, err error, what string, attrs ...slog.Attr) {
	switch {
	case errors.Is(err, context.Canceled):
		return
	case err != nil && !*failing:
		s.log.LogAttrs(context.Background(), slog.LevelWarn, "could not "+what, append(attrs, slog.Any("error", err))...)
	case err == nil && *failing:
		s.log.LogAttrs(context.Background(), slog.LevelInfo, "can "+what+" again", attrs...)
	}
	*failing = err != nil
}
