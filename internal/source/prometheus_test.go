package source

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/internal/testkit"
)

func TestQueriesOfARealPrometheus(t *testing.T) {
	t.Parallel()
	now := time.Now().Unix()
	// Both are within the server's own lookback, which is an hour here so that a slow machine does not matter.
	url := testkit.Prometheus(t, testkit.PrometheusOptions{Flags: []string{"--query.lookback-delta=1h"},
		History: fmt.Sprintf("rps{app=\"alive\"} 7 %d\nrps{app=\"dead\"} 9 %d", now-10, now-1800)})
	for query, want := range map[string]struct {
		values []float64
		err    string
	}{
		`rps`:                               {values: []float64{7}},
		`sum by (app) (rps{app="alive"})*2`: {values: []float64{14}},
		`3`:                                 {values: []float64{3}},
		`vector(0) / 0`:                     {},
		`rps{app="dead"}`:                   {err: ErrEmpty.Error()},
		`sum(absent_metric)`:                {err: ErrEmpty.Error()},
		`sum(`:                              {err: "parse error"},
		`vector(1)[5m:1m]`:                  {err: "range of samples"},
	} {
		got, err := askOnce(t, parse(t, "sources: {prometheus: [{name: p, url: %q, lookback: 15m, queries: {m: %q}}]}", url, query), Own{})
		if !slices.Equal(values(got, "m"), want.values) || (err == nil) != (want.err == "") || !strings.Contains(fmt.Sprint(err), want.err) {
			t.Errorf("%s: got %q, %v", query, got.Lines(), err)
		}
	}
}

func TestVictoriaMetricsLeavesADeadSeriesOutOfASum(t *testing.T) {
	t.Parallel()
	address := testkit.FreeAddress(t)
	server := exec.CommandContext(t.Context(), testkit.Program(t, "victoria-metrics"),
		"-httpListenAddr="+address, "-storageDataPath="+t.TempDir(), "-search.minStalenessInterval=1h", "-search.disableCache")
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it is killed
	now := time.Now().UnixMilli()
	testkit.Eventually(t, func() error {
		samples := fmt.Sprintf("rps{app=\"alive\"} 7 %d\nrps{app=\"dead\"} 9 %d\n", now-60_000, now-1_800_000)
		answer, err := http.Post("http://"+address+"/api/v1/import/prometheus", "text/plain", strings.NewReader(samples))
		if err != nil {
			return err
		}
		return answer.Body.Close()
	})
	for _, c := range []struct {
		lookback string
		sum      float64
	}{{"1h", 16}, {"15m", 7}} {
		sources := parse(t, "sources: {prometheus: [{name: vm, url: 'http://%s', lookback: %s, queries: {m: sum(rps)}}]}", address, c.lookback)
		testkit.Eventually(t, func() error {
			got, err := askOnce(t, sources, Own{})
			return errors.Join(err, testkit.Expect(slices.Equal(values(got, "m"), []float64{c.sum}), "%s gave %q", c.lookback, got.Lines()))
		})
	}
}

func TestAnAnswerThatMayBeIncompleteIsPartial(t *testing.T) {
	t.Parallel()
	for extra, want := range map[string]error{
		`"warnings":["store eu: context deadline exceeded, with token-1234"]`: ErrIncomplete,
		`"isPartial":true`: ErrIncomplete,
		`"warnings":["PromQL info: metric might not be a counter"]`: nil,
		`"infos":["a hint"]`: nil,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "u" || password != "token-1234" || r.Header.Get("X-Scope-OrgID") != "shop" || r.FormValue("lookback_delta") != "90" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprintf(w, `{"status":"success",%s,"data":{"resultType":"vector","result":[{"metric":{"app":"a"},"value":[1,"5"]}]}}`, extra)
		}))
		got, err := askOnce(t, parse(t, "sources: {prometheus: [{name: p, url: 'http://u:token-1234@%s', headers: {X-Scope-OrgID: shop}, queries: {m: sum(x)}}]}",
			server.Listener.Addr()), Own{})
		server.Close()
		if !errors.Is(err, want) || len(got.Points) != 1 || got.Points[0].Partial != (want != nil) || strings.Contains(fmt.Sprint(err), "token-1234") {
			t.Errorf("%s: got %q, %v", extra, got.Lines(), err)
		}
	}
}
