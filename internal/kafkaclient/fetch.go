package kafkaclient

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
)

// A fetch waits for batchBytes or batchWait, so that a trickle of records is not one write to the log each.
const (
	batchBytes = 1 << 20
	batchWait  = 250 * time.Millisecond
)

// ErrOffsetGone means that retention has removed an offset, or that the topic has been replaced.
var ErrOffsetGone = errors.New("the offset is no longer in the topic")

// A Record is one message of a topic.
type Record struct {
	Offset int64
	Time   time.Time
	Value  []byte
}

// Fetch returns a batch of a partition's records from offset on. At the end of the log it may return none.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, offset int64) ([]Record, error) {
	answer, err := c.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: topic, Partition: partition, Offset: offset, MinBytes: batchBytes / 2, MaxBytes: batchBytes, MaxWait: batchWait,
	})
	switch {
	case err != nil:
		return nil, c.failed(err)
	case errors.Is(answer.Error, kafka.OffsetOutOfRange):
		return nil, ErrOffsetGone
	case answer.Error != nil:
		return nil, refused(answer.Error, "topic", topic, Read)
	}
	var records []Record
	for {
		r, err := answer.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return nil, c.failed(err)
		}
		value, err := kafka.ReadAll(r.Value)
		for _, pooled := range []kafka.Bytes{r.Key, r.Value} {
			if pooled != nil {
				pooled.Close()
			}
		}
		if err != nil {
			return nil, c.failed(err)
		}
		if r.Offset >= offset { // a batch may begin before the offset that was asked for
			records = append(records, Record{Offset: r.Offset, Time: r.Time, Value: value})
		}
	}
}
