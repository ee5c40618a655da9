package view

import (
	"net/http"

	"github.com/headroom-project/headroom/internal/httpapi"
	"github.com/headroom-project/headroom/internal/suggest"
	"github.com/headroom-project/headroom/pkg/stream"
)

// Overview is the answer of GET /v1/targets.
type Overview struct {
	Targets []stream.Decision `json:"targets"`
}

// Routes adds the view's handlers.
func (v *View) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1/targets", v.whenReady(func(w http.ResponseWriter, _ *http.Request) {
		httpapi.Reply(w, http.StatusOK, Overview{Targets: v.Latest()})
	}))
	mux.HandleFunc("GET /v1/targets/{name}", v.whenReady(func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		if status, ok := v.Target(name); ok {
			httpapi.Reply(w, http.StatusOK, status)
			return
		}
		var names []string
		for _, d := range v.Latest() {
			names = append(names, d.Target)
		}
		httpapi.Fail(w, http.StatusNotFound, "there is no target %.200q%s", name, suggest.DidYouMean(name, names))
	}))
}

func (v *View) whenReady(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := v.Ready(r.Context()); err != nil {
			httpapi.Fail(w, http.StatusServiceUnavailable, "%v", err)
			return
		}
		handle(w, r)
	}
}
