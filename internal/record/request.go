package record

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// clockSkew is how far a client's "now" may be ahead of the server's.
const clockSkew = time.Minute

// A Request says what to record. The zero value is all that the log still has.
type Request struct {
	From, Until time.Time
	Targets     []string
	// Follow goes on past the present, as far as Until if that is set.
	Follow bool
}

// Query returns the request as the query of GET /v1/recording.
func (r Request) Query() url.Values {
	query := url.Values{"target": r.Targets}
	for key, at := range map[string]time.Time{"from": r.From, "until": r.Until} {
		if !at.IsZero() {
			query.Set(key, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if r.Follow {
		query.Set("follow", "true")
	}
	return query
}

func parseRequest(query url.Values, now time.Time) (r Request, err error) {
	for key, values := range query {
		switch key {
		case "from":
			r.From, err = time.Parse(time.RFC3339, values[0])
		case "until":
			r.Until, err = time.Parse(time.RFC3339, values[0])
		case "follow":
			r.Follow, err = strconv.ParseBool(values[0])
		case "target":
			r.Targets = values
		default:
			return r, fmt.Errorf("there is no parameter %.40q; there are from, until, target and follow", key)
		}
		if err != nil {
			return r, fmt.Errorf("%s cannot be %.40q: from and until are RFC 3339 times, and follow is true or false", key, values[0])
		}
	}
	switch {
	case r.From.After(now.Add(clockSkew)):
		return r, errors.New("from is in the future")
	case !r.Until.IsZero() && !r.Until.After(r.From):
		return r, errors.New("until must be after from")
	}
	return r, nil
}
