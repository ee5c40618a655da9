// Package httpapi holds what all of the API's handlers share.
package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// A Problem is the body of every answer that is not a success.
type Problem struct {
	Error string `json:"error"`
}

// Reply answers with body as JSON.
func Reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
}

// Fail answers with a Problem.
func Fail(w http.ResponseWriter, status int, format string, args ...any) {
	Reply(w, status, Problem{Error: fmt.Sprintf(format, args...)})
}
