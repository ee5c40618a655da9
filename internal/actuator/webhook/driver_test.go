package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/headroom-project/headroom/pkg/stream"
)

var command = stream.Command{ID: "café 1.2\n", Action: stream.ScaleOut, Target: "checkout", Replicas: 4}

// apply posts to the server with "private" in every part that an error must not repeat.
func apply(t *testing.T, server *httptest.Server, cfg Config) (stream.Actual, error) {
	t.Helper()
	cfg.URL = strings.Replace(server.URL, "://", "://private:private@", 1) + "/private?private"
	cfg.Headers = map[string]string{"x-token": "private", "host": "scaler.test"}
	if key, err := cfg.Check(); err != nil {
		t.Fatalf("%s %v", key, err)
	}
	actual, err := New("checkout", cfg, slog.New(slog.DiscardHandler)).Apply(t.Context(), command)
	if err != nil && strings.Contains(err.Error(), "private") {
		t.Errorf("the error leaks: %v", err)
	}
	return actual, err
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func permanent(err error) bool {
	return errors.Is(err, &backoff.PermanentError{})
}

func TestTheRequestIsASignedCloudEvent(t *testing.T) {
	for secret, key := range map[string]string{"": "", "plain": "plain", "whsec_a2V5cw==": "keys", "whsec_a2V5cw": "keys"} {
		server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if got, err := stream.DecodeCommand(body); err != nil || got.ID != command.ID || got.Replicas != 4 {
				t.Errorf("body %s: %v", body, err)
			}
			signature := ""
			if key != "" {
				mac := hmac.New(sha256.New, []byte(key))
				fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
				signature = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
			}
			for name, want := range map[string]string{
				"content-type":      stream.CloudEventContentType,
				"webhook-id":        "caf%C3%A9%201%2E2%0A",
				"webhook-signature": signature,
				"x-token":           "private",
			} {
				if got := r.Header.Get(name); got != want {
					t.Errorf("with the secret %q, %s is %q, want %q", secret, name, got, want)
				}
			}
			if _, password, _ := r.BasicAuth(); password != "private" || r.Host != "scaler.test" || r.Method != http.MethodPost {
				t.Errorf("got %s for %s with the password %q", r.Method, r.Host, password)
			}
		})
		if _, err := apply(t, server, Config{Secret: secret}); err != nil {
			t.Error(err)
		}
	}
}

func TestStatusDecidesWhetherToRetry(t *testing.T) {
	for want, statuses := range map[string][]int{
		"success": {200, 202, 204},
		"retry":   {408, 425, 429, 500, 503},
		"give up": {301, 307, 400, 401, 404},
	} {
		for _, status := range statuses {
			_, err := apply(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/private" {
					t.Error("a redirect was followed")
				}
				w.Header().Set("Location", "/private/elsewhere")
				http.Error(w, "private", status)
			}), Config{})
			if (err == nil) != (want == "success") || permanent(err) != (want == "give up") {
				t.Errorf("status %d gave %v (permanent: %t), want %s", status, err, permanent(err), want)
			}
		}
	}
}

func TestCountsAreReadFromTheAnswer(t *testing.T) {
	for body, want := range map[string]string{
		`{"ready": 3, "starting": 1, "problem": "x"}`: `{"ready":3,"starting":1}`,
		`{"ready": 0}`:                     `{"ready":0}`,
		`{"ready": true, "starting": 2.0}`: `{"starting":2}`,
		`{"ready": -1, "starting": 0.5}`:   `{}`,
		`OK`:                               `{}`,
		strings.Repeat(" ", maxAnswerBytes) + `{"ready": 3}`: `{}`,
	} {
		actual, err := apply(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }), Config{})
		if got, _ := json.Marshal(actual); string(got) != want || err != nil {
			t.Errorf("the answer %.50q gave %s, %v; want %s", body, got, err, want)
		}
	}
}

func TestTransportErrorsAreRetriedAndLeakNothing(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // until then, the server does not notice a client leave
		<-r.Context().Done()
	})
	garbled := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "private\r\n\r\n")
			t.Cleanup(func() { conn.Close() })
		}
	})
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	closed := serve(t, nil)
	closed.Close()
	for _, tc := range []struct {
		want    string
		server  *httptest.Server
		timeout time.Duration
	}{
		{"connection refused", closed, time.Minute},
		{"did not answer in time", silent, 20 * time.Millisecond},
		{"no valid HTTP answer", garbled, time.Minute},
		{"not trusted", untrusted, time.Minute},
	} {
		if _, err := apply(t, tc.server, Config{Timeout: tc.timeout}); err == nil || permanent(err) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want a retryable error with %q", err, tc.want)
		}
	}
}

func TestCheckNamesTheKeyAndNoValue(t *testing.T) {
	const url = "https://scaler.test/private"
	for _, tc := range []struct {
		key string
		cfg Config
	}{
		{"url", Config{}},
		{"url", Config{URL: "ftp://scaler.test/private"}},
		{"url", Config{URL: "http://scaler.test:private/"}},
		{"secret", Config{URL: url, Secret: "whsec_private!"}},
		{"secret", Config{URL: url, Secret: "whsec_"}},
		{"headers", Config{URL: url, Headers: map[string]string{"Bearer private": ""}}},
		{"headers", Config{URL: url, Headers: map[string]string{"X-Token": "private\n"}}},
		{"headers", Config{URL: url, Headers: map[string]string{"webhook-id": "private"}}},
		{"timeout", Config{URL: url, Timeout: -1}},
	} {
		if key, err := tc.cfg.Check(); key != tc.key || err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("Check(%+v) = %q, %v; want the key %q", tc.cfg, key, err, tc.key)
		}
	}
}
