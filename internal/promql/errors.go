package promql

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var (
	// ErrEmpty means that a query matched no series, which is not a value of zero.
	// The Result that comes with it holds the server's warnings.
	ErrEmpty = errors.New("the query matched no series")
	// ErrTooLarge means that an answer passed the client's limits.
	ErrTooLarge = errors.New("the answer is too large")
)

// A StatusError is a server's refusal.
type StatusError struct {
	Server  string
	Status  int
	Message string // the server's own words, if any
}

// Temporary reports whether the same request may succeed later.
func (e *StatusError) Temporary() bool {
	return e.Status >= http.StatusInternalServerError || e.Status == http.StatusTooManyRequests
}

func (e *StatusError) Error() string {
	what := "failed"
	switch e.Status {
	case http.StatusBadRequest:
		what = "rejected the query"
	case http.StatusUnauthorized, http.StatusForbidden:
		what = "refused access; check the user and password in the URL, and the Authorization and tenant headers"
	case http.StatusNotFound:
		what = "has no query API there; check the URL's path"
	case http.StatusUnprocessableEntity:
		what = "could not run the query"
	case http.StatusTooManyRequests:
		what = "is limiting requests"
	case http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		what = "timed out or is not ready; try again, or ask for less"
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		what = "redirects elsewhere, perhaps to a login page or to https; give the API's own URL"
	}
	return strings.TrimSuffix(fmt.Sprintf("Prometheus at %s %s (HTTP %d): %s", e.Server, what, e.Status, e.Message), ": ")
}

// explanation returns what a refusal's body says, be it the API's JSON or a proxy's plain text.
func (c *Client) explanation(body []byte) string {
	var r reply
	text := strings.TrimSpace(string(body))
	if json.Unmarshal(body, &r) == nil && r.Error != "" {
		text = r.Error
	}
	if strings.HasPrefix(text, "<") {
		return "" // a page of HTML
	}
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(c.secrets.Replace(text)), " "))
}

// secretsOf returns what hides credentials that a server echoes.
func secretsOf(base *url.URL, headers http.Header) *strings.Replacer {
	var secrets []string
	if base.User != nil {
		password, _ := base.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
		secrets = append(secrets, basic, cmp.Or(password, base.User.Username()))
	}
	for _, given := range []map[string][]string{headers, base.Query()} {
		for _, values := range given {
			for _, value := range values {
				secrets = append(secrets, value[strings.LastIndex(value, " ")+1:]) // the token of "Bearer token"
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		// Hiding a tenant named "1" would garble every message.
		if len(secret) >= 4 {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}
