package otlp

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// An Answer is the body of a reply to an export request.
type Answer interface {
	Proto() []byte
	JSON() []byte
}

// A Success is an ExportMetricsServiceResponse. With Rejected above 0 it is a partial one, which no sender retries.
type Success struct {
	Rejected int64  `json:"rejectedDataPoints,string"`
	Cause    string `json:"errorMessage"`
}

// Proto implements Answer.
func (s Success) Proto() []byte {
	if s.Rejected == 0 {
		return nil
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), numberAndText(uint64(s.Rejected), s.Cause))
}

// JSON implements Answer.
func (s Success) JSON() []byte {
	if s.Rejected == 0 {
		return []byte("{}")
	}
	body, _ := json.Marshal(map[string]Success{"partialSuccess": s}) // cannot fail
	return body
}

// A Failure is a google.rpc.Status.
type Failure struct {
	// Code is gRPC's.
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Proto implements Answer.
func (f Failure) Proto() []byte { return numberAndText(uint64(f.Code), f.Message) }

// JSON implements Answer.
func (f Failure) JSON() []byte {
	body, _ := json.Marshal(f) // cannot fail
	return body
}

// numberAndText encodes the shape that both messages have. Their generated types would bring in all of gRPC.
func numberAndText(number uint64, text string) []byte {
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), number)
	return protowire.AppendString(protowire.AppendTag(message, 2, protowire.BytesType), strings.ToValidUTF8(text, "?"))
}
