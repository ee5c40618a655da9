package promql

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headroom-project/headroom/internal/testkit"
)

var start = time.Date(2024, 3, 25, 0, 0, 0, 0, time.UTC)

func newClient(t *testing.T, url string, headers http.Header) *Client {
	t.Helper()
	client, err := New(url, headers)
	testkit.Must(t, err)
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAgainstPrometheus(t *testing.T) {
	// Pod a counts the minutes for seven hours; pod b joins for the last.
	var history strings.Builder
	for minute := range 420 {
		fmt.Fprintf(&history, "load{pod=\"a\"} %d %d\n", minute, start.Unix()+60*int64(minute))
	}
	for minute := 360; minute < 420; minute++ {
		fmt.Fprintf(&history, "load{pod=\"b\"} 7 %d\n", start.Unix()+60*int64(minute))
	}
	client := newClient(t, testkit.Prometheus(t, testkit.PrometheusOptions{History: history.String()}), nil)
	at := start.Add(400 * time.Minute)

	t.Run("a long range is split and joined", func(t *testing.T) {
		result, err := client.Range(t.Context(), "load", start, at, time.Second)
		testkit.Must(t, err)
		if len(result.Series) != 2 || len(result.Series[0].Points) != 24001 || len(result.Series[1].Points) != 2401 {
			t.Fatalf("%d series with %d points", len(result.Series), result.points())
		}
		for second, p := range result.Series[0].Points {
			if !p.Time.Equal(start.Add(time.Duration(second)*time.Second)) || p.Value != float64(second/60) {
				t.Fatalf("point %d is %v", second, p)
			}
		}
	})
	t.Run("an instant, short and long", func(t *testing.T) {
		want := []Series{{Labels{"__name__": "load", "pod": "a"}, []Point{{at, 400}}}}
		for _, query := range []string{`load{pod="a"}`, `load{pod=~"a` + strings.Repeat("|none", 2000) + `"}`} {
			result, err := client.Query(t.Context(), query, at)
			testkit.Must(t, err)
			if diff := cmp.Diff(want, result.Series); diff != "" {
				t.Error(diff)
			}
		}
	})
	t.Run("values that are not finite", func(t *testing.T) {
		for query, want := range map[string]float64{"0/0": math.NaN(), "vector(1/0)": math.Inf(1), "vector(-1/0)": math.Inf(-1)} {
			result, err := client.Query(t.Context(), query, time.Time{})
			testkit.Must(t, err)
			if got := result.Series[0].Points[0].Value; fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s is %v", query, got)
			}
		}
	})
	t.Run("nothing is not zero", func(t *testing.T) {
		_, instant := client.Query(t.Context(), "absent_metric", at)
		_, ranged := client.Range(t.Context(), "absent_metric", start, at, time.Minute)
		if !errors.Is(instant, ErrEmpty) || !errors.Is(ranged, ErrEmpty) {
			t.Error(instant, ranged)
		}
	})
	t.Run("refusals carry the server's words", func(t *testing.T) {
		for query, want := range map[string]string{"sum(": "rejected the query (HTTP 400): invalid parameter", "load + on() load": "could not run the query (HTTP 422): found duplicate"} {
			_, err := client.Query(t.Context(), query, at)
			if refusal, ok := errors.AsType[*StatusError](err); !ok || refusal.Temporary() || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", query, err)
			}
		}
	})
	t.Run("answers are bounded", func(t *testing.T) {
		fewPoints, fewBytes := *client, *client
		fewPoints.maxPoints, fewBytes.maxReplyBytes = 420, 1000
		for _, small := range []Client{fewPoints, fewBytes} {
			if _, err := small.Range(t.Context(), "load", start, at, time.Minute); !errors.Is(err, ErrTooLarge) {
				t.Error(err)
			}
		}
	})
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "ann" || password != "s3cret/1" || r.Header.Get("X-Key") != "s3cret2" || r.FormValue("token") != "s3cret3" || r.URL.Path != "/prom/api/v1/query" {
			t.Errorf("got %v with %v", r.URL, r.Header)
		}
		http.Error(w, fmt.Sprint("denied: ", password, r.Header, r.URL), http.StatusUnauthorized)
	})
	for base, want := range map[string]string{url: "refused access", "http://" + testkit.FreeAddress(t): "connection refused"} {
		withSecrets := strings.Replace(base, "//", "//ann:s3cret%2F1@", 1) + "/prom/api/v1/query?token=s3cret3"
		_, err := newClient(t, withSecrets, http.Header{"X-Key": {"s3cret2"}}).Query(t.Context(), "up", start)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "YW5u") {
			t.Error(err)
		}
	}
	for _, bad := range []string{"localhost:9090", "ftp://ann:s3cret@localhost", "http://ann:s3cret%@localhost", "http://ann:1/s3cret@localhost"} {
		if _, err := New(bad, nil); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestHeadersDoNotFollowARedirectToAnotherServer(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	if _, err := newClient(t, url, nil).Query(t.Context(), "up", start); err == nil || !strings.Contains(err.Error(), "redirects") {
		t.Error(err)
	}
}

func TestOddAnswers(t *testing.T) {
	const vector = `{"status":"success","warnings":["store down"],"data":{"resultType":"vector","result":[%s]}}`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, fmt.Sprintf(vector, `{"value":[1,"1"]}`), "[store down] <nil>"},
		{200, fmt.Sprintf(vector, ""), "no series (Prometheus warns: store down)"},
		{200, fmt.Sprintf(vector, `{"value":[1,"one"]}`), "is not a point"},
		{200, fmt.Sprintf(vector, `{"histogram":[1,{}]}`), "native histograms"},
		{200, "<html>Log in</html>", "not a reply of the Prometheus query API"},
		{503, `{"status":"error","error":"query timed out"}`, "try again, or ask for less (HTTP 503): query timed out"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		result, err := newClient(t, url, nil).Query(t.Context(), "up", start)
		if got := fmt.Sprint(result.Warnings, err); !strings.Contains(got, c.want) {
			t.Errorf("no %q in: %s", c.want, got)
		}
		if refusal, ok := errors.AsType[*StatusError](err); ok && !refusal.Temporary() {
			t.Errorf("%v is not worth a retry", err)
		}
	}
}

func TestAWarningThatEchoesACredentialHidesIt(t *testing.T) {
	for _, result := range []string{"", `{"values":[[1,"1"]]}`} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"warnings":["no store for hunter22"],"data":{"resultType":"matrix","result":[%s]}}`, result)
		})
		got, err := newClient(t, server, http.Header{"X-Key": {"hunter22"}}).Range(t.Context(), "up", time.Unix(0, 0), time.Unix(1, 0), time.Second)
		if text := fmt.Sprint(got.Warnings, err); strings.Contains(text, "hunter22") || !strings.Contains(text, "no store") {
			t.Error(text)
		}
	}
}
