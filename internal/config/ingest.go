package config

import (
	"slices"
	"strconv"

	"github.com/headroom-project/headroom/internal/yamlfile"
)

// Ingest is the ingest section: what senders may push.
type Ingest struct {
	// MaxBodySize bounds a request, before and after decompression.
	MaxBodySize Bytes `yaml:"max_body_size"`
	// MaxSamples bounds the samples that signals select from one request, and so its series too.
	MaxSamples int `yaml:"max_samples"`
	// MaxRate bounds the selected samples a second, and MaxRequests the requests in flight, for each process.
	MaxRate     float64 `yaml:"max_rate"`
	MaxRequests int     `yaml:"max_requests"`
	// ReplicaLabels tell the servers of an HA pair apart, and are no part of a series' identity.
	ReplicaLabels []string `yaml:"replica_labels"`
}

// DefaultIngest is the section's defaults.
func DefaultIngest() Ingest {
	return Ingest{
		MaxBodySize: 16 << 20, MaxSamples: 100_000, MaxRate: 100_000, MaxRequests: 128,
		// Not "replica": applications use that too, and all but one of their replicas would go uncounted.
		ReplicaLabels: []string{"prometheus_replica", "__replica__"},
	}
}

func resolveIngest(node *yamlfile.Node, found *problems) Ingest {
	in := DefaultIngest()
	if found.add(node.Decode(&in)) {
		return in
	}
	found.require(in.MaxBodySize >= 1<<10 && in.MaxBodySize <= 1<<30, node, "max_body_size", "must be from 1KiB to 1GiB")
	found.require(in.MaxSamples >= 1, node, "max_samples", "must be 1 or more")
	found.require(in.MaxRate >= 1 && in.MaxRate <= 1e9, node, "max_rate", "must be from 1 to 1000000000 samples a second")
	found.require(in.MaxRequests >= 1, node, "max_requests", "must be 1 or more")
	for i, label := range in.ReplicaLabels {
		found.require(!slices.Contains([]string{"", "instance", "pod", "le"}, label), node, "replica_labels."+strconv.Itoa(i),
			"%q would merge series that must be added up; name the label that tells your Prometheus servers apart", label)
	}
	return in
}
