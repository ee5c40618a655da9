package kafkaclient

import (
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// kafka-go's transport answers a metadata request from a cache, which holds no rights. It tells such a
// request, and its response, by their types, so the same fields under other types go to the broker.
type (
	freshRequest  metadata.Request
	freshResponse metadata.Response
)

func (*freshRequest) ApiKey() protocol.ApiKey  { return protocol.Metadata } //nolint:revive // kafka-go's name
func (*freshResponse) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // kafka-go's name

// Split is there only so that Merge gets to convert the response.
func (r *freshRequest) Split(protocol.Cluster) ([]protocol.Message, protocol.Merger, error) {
	return []protocol.Message{r}, r, nil
}

func (*freshRequest) Merge(_ []protocol.Message, results []any) (protocol.Message, error) {
	response, err := protocol.Result(results[0])
	if err != nil {
		return nil, err
	}
	return (*freshResponse)(response.(*metadata.Response)), nil
}
