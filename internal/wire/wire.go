// Package wire is what the decoders of the metric formats share. Each format is a subpackage.
package wire

import "github.com/headroom-project/headroom/internal/selector"

// A Point is one value of one series, named as Prometheus would name it: a
// classic histogram is its _count, _sum and _bucket series.
type Point struct {
	Metric string
	Labels []selector.Label
	// Time is in Unix milliseconds; 0 means the time of arrival.
	Time  int64
	Value float64
}

// A Sink takes what a decoder finds. It keeps nothing that it is handed, so a decoder may reuse its buffers.
type Sink interface {
	// Wants says whether anything reads a metric, so that a decoder can skip the rest cheaply.
	Wants(metric string) bool
	Add(Point)
	// Reject takes a record that cannot be read. Its neighbours are decoded all the same.
	Reject(record []byte, cause error)
}
