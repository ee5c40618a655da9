package ingest

import (
	"encoding/binary"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/headroom-project/headroom/internal/wire/otlp"
)

const (
	otlpSource   = "otlp"
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	// otlpExportPath is the one gRPC method. It is unary, so it needs no more of gRPC than a frame and two trailers.
	otlpExportPath = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
	// A gRPC frame begins with a byte that says whether it is compressed, and four of length.
	frameHeaderBytes = 5
)

// grpcCodes says a refusal in gRPC's terms, of which senders retry only UNAVAILABLE.
var grpcCodes = map[int]int{
	http.StatusBadRequest:            3,  // INVALID_ARGUMENT
	http.StatusRequestEntityTooLarge: 8,  // RESOURCE_EXHAUSTED
	http.StatusUnsupportedMediaType:  12, // UNIMPLEMENTED
	http.StatusServiceUnavailable:    14, // UNAVAILABLE
}

func (in *Ingest) postOTLP(w http.ResponseWriter, r *http.Request) {
	var bad *rejects
	var no *refusal
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // one that is malformed is unknown
	encode := otlp.Answer.JSON
	switch media {
	case protobufType, "application/protobuf":
		encode = otlp.Answer.Proto
		bad, no = in.receive(r.Context(), push{otlpSource, bodyOf(r), otlp.DecodeProto})
	case jsonType:
		bad, no = in.receive(r.Context(), push{otlpSource, bodyOf(r), otlp.DecodeJSON})
	default:
		no = in.turnAway(otlpSource, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s or %s, not %.100q", protobufType, jsonType, media))
		media = jsonType
	}

	w.Header().Set("Content-Type", media)
	if no == nil {
		_, _ = w.Write(encode(otlpSuccess(bad))) // a client that has gone cannot be told
		return
	}
	if no.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(no.status)
	_, _ = w.Write(encode(otlp.Failure{Code: grpcCodes[no.status], Message: no.cause}))
}

func otlpSuccess(bad *rejects) otlp.Success {
	return otlp.Success{Rejected: int64(bad.count), Cause: bad.summary()}
}

func (in *Ingest) exportOTLP(w http.ResponseWriter, r *http.Request) {
	var bad *rejects
	message, no := grpcMessage(r)
	if in.turnAway(otlpSource, no) == nil {
		bad, no = in.receive(r.Context(), push{otlpSource, message, otlp.DecodeProto})
	}
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	if no != nil {
		w.Header().Set("Grpc-Status", strconv.Itoa(grpcCodes[no.status]))
		w.Header().Set("Grpc-Message", url.PathEscape(no.cause))
		return
	}
	w.Header().Set("Trailer", "Grpc-Status")
	answer := otlpSuccess(bad).Proto()
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(answer))), answer...)) // a client that has gone cannot be told
	// With a flush there is no Content-Length, after which some clients would not wait for the trailer.
	_ = http.NewResponseController(w).Flush()
	w.Header().Set("Grpc-Status", "0")
}

func grpcMessage(r *http.Request) (body, *refusal) {
	if media := r.Header.Get("Content-Type"); !strings.HasPrefix(media, "application/grpc") {
		return body{}, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be application/grpc, not %.100q", media)
	}
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r.Body, header[:]); err != nil {
		return body{}, refuse(http.StatusBadRequest, "the request has no message: %v", err)
	}
	length := int64(binary.BigEndian.Uint32(header[1:]))
	message := body{Reader: io.LimitReader(r.Body, length), length: length}
	if header[0] != 0 {
		message.encoding = r.Header.Get("Grpc-Encoding")
	}
	return message, nil
}
