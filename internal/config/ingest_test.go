package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTheIngestSection(t *testing.T) {
	cfg, err := Parse("test", []byte("ingest: {max_body_size: 1MiB, replica_labels: [server]}"), Everything)
	if err != nil {
		t.Fatal(err)
	}
	if in := cfg.Ingest; in.MaxBodySize != 1<<20 || in.MaxRate != DefaultIngest().MaxRate || !slices.Equal(in.ReplicaLabels, []string{"server"}) {
		t.Errorf("got %+v", in)
	}
	for text, want := range map[string]string{
		"ingest: {max_body_size: 10}":                 "max_body_size: must be from",
		"ingest: {max_rate: 0}":                       "max_rate: must be from",
		"ingest: {max_samples: 0}":                    "max_samples: must be",
		"ingest: {max_requests: -1}":                  "max_requests: must be",
		"ingest: {replica_labels: [instance]}":        "would merge series",
		"kafka: {dead_letter_topic: headroom.events}": "must differ",
	} {
		if _, err := Parse("test", []byte(text), Everything); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
