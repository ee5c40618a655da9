package ingest

import (
	"net/http"
	"strings"

	"github.com/headroom-project/headroom/internal/httpapi"
	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/influx"
)

// An influxProblem has its text twice: the clients of InfluxDB 1 read Error, and those of InfluxDB 2 Message.
type influxProblem struct {
	Error   string `json:"error"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (in *Ingest) postInflux(w http.ResponseWriter, r *http.Request) {
	const source = "influx"
	precision, err := influx.Precision(r.URL.Query().Get("precision"))
	if err != nil {
		failInflux(w, in.turnAway(source, refuse(http.StatusBadRequest, "%v", err)))
		return
	}
	bad, no := in.receive(r.Context(), push{source, bodyOf(r), func(data []byte, sink wire.Sink) error {
		return influx.Decode(data, precision, sink)
	}})
	switch {
	case no != nil:
		failInflux(w, no)
	case bad.count > 0: // Telegraf knows by these words not to send the lines again
		failInflux(w, refuse(http.StatusBadRequest, "partial write: %s", bad.summary()))
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

func failInflux(w http.ResponseWriter, no *refusal) {
	code := "invalid"
	if no.status == http.StatusServiceUnavailable {
		code = "unavailable"
	}
	httpapi.Reply(w, no.status, influxProblem{Error: no.cause, Code: code, Message: no.cause})
}

func pingInflux(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Influxdb-Version", "1.8-headroom")
	w.WriteHeader(http.StatusNoContent)
}

// queryInflux agrees to the CREATE DATABASE with which Telegraf starts.
func queryInflux(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
	if !strings.HasPrefix(strings.ToUpper(strings.TrimSpace(r.FormValue("q"))), "CREATE DATABASE") {
		failInflux(w, refuse(http.StatusBadRequest, "Headroom takes Influx lines, and answers no queries"))
		return
	}
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write([]byte(`{"results":[{"statement_id":0}]}`)) // a client that has gone cannot be told
}
