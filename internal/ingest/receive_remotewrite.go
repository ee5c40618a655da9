package ingest

import (
	"cmp"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/headroom-project/headroom/internal/httpapi"
	"github.com/headroom-project/headroom/internal/wire"
	"github.com/headroom-project/headroom/internal/wire/remotewrite"
)

func (in *Ingest) postRemoteWrite(w http.ResponseWriter, r *http.Request) {
	const source = "remote-write"
	version, no := remoteWriteVersion(r.Header.Get("Content-Type"))
	var bad *rejects
	var written remotewrite.Counts
	if in.turnAway(source, no) == nil {
		sent := bodyOf(r)
		sent.encoding = cmp.Or(sent.encoding, "snappy")
		bad, no = in.receive(r.Context(), push{source, sent, func(data []byte, sink wire.Sink) (err error) {
			written, err = remotewrite.Decode(data, version, sink)
			return err
		}})
	}
	if no != nil && no.status != http.StatusBadRequest {
		written = remotewrite.Counts{}
	}
	// What no signal selects counts as written too, or Prometheus would report it as failed.
	w.Header().Set("X-Prometheus-Remote-Write-Samples-Written", strconv.Itoa(written.Samples))
	w.Header().Set("X-Prometheus-Remote-Write-Histograms-Written", strconv.Itoa(written.Histograms))
	w.Header().Set("X-Prometheus-Remote-Write-Exemplars-Written", strconv.Itoa(written.Exemplars))
	switch {
	case no == nil && bad.count == 0:
		w.WriteHeader(http.StatusNoContent)
	case no == nil:
		httpapi.Fail(w, http.StatusBadRequest, "partial write: %s", bad.summary())
	case no.status == http.StatusRequestEntityTooLarge && strings.HasPrefix(r.UserAgent(), "vmagent"):
		httpapi.Fail(w, http.StatusBadRequest, "%s", no.cause) // it would retry a 413 for ever, with all else waiting behind it
	default:
		httpapi.Fail(w, no.status, "%s", no.cause)
	}
}

func remoteWriteVersion(contentType string) (remotewrite.Version, *refusal) {
	media, params, err := mime.ParseMediaType(cmp.Or(contentType, protobufType))
	version := cmp.Or(remotewrite.Version(params["proto"]), remotewrite.V1)
	if err != nil || media != protobufType || version != remotewrite.V1 && version != remotewrite.V2 {
		return "", refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s, with proto=%s or %s, not %.100q",
			protobufType, remotewrite.V1, remotewrite.V2, contentType)
	}
	return version, nil
}
