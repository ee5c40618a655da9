package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// retention keeps the log within its budget by dropping whole segments, so
// that what it drops frees disk and cannot reappear after a crash.
//
// It is driven by writes and not by a timer: a producer waits while room is
// made, and so cannot outrun it. It is safe for concurrent use.
type retention struct {
	dir    string
	budget budget
	log    *slog.Logger

	mu        sync.Mutex
	cluster   *kfake.Cluster // nil unless running: a call to a closed cluster never returns
	sinceTrim int64          // bytes
}

func (r *retention) start(cluster *kfake.Cluster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cluster = cluster
	r.trim()
}

func (r *retention) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cluster = nil
}

// makeRoom is called before a write of the given size.
func (r *retention) makeRoom(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sinceTrim += bytes
	if r.cluster != nil && r.sinceTrim >= r.budget.trimEveryBytes() {
		r.trim()
		r.sinceTrim = bytes
	}
}

func (r *retention) trim() {
	if err := r.trimPartitions(); err != nil {
		r.log.Error("cannot trim the log, so it may outgrow its cap", "error", err)
	}
}

func (r *retention) trimPartitions() error {
	partitions, err := listPartitions(r.dir)
	if err != nil {
		return err
	}
	// A partition has no folder until its first write, so the broker gives the count.
	counts := map[string]int{}
	var topics []string
	for _, p := range partitions {
		if _, seen := counts[p.topic]; !seen {
			counts[p.topic] = len(r.cluster.PartitionInfos(p.topic))
			topics = append(topics, p.topic)
		}
	}
	shares := r.budget.shares(topics)
	for _, p := range partitions {
		if count := counts[p.topic]; int(p.number) < count {
			err = errors.Join(err, r.trimPartition(p, r.budget.allowance(shares[p.topic]/float64(count))))
		}
	}
	return err
}

func (r *retention) trimPartition(p partition, limit allowance) error {
	segments, err := p.segments()
	if err != nil {
		return err
	}
	// A segment is empty between its creation and its first write, or for
	// longer on a full disk. It must not count as the one that is kept.
	segments = slices.DeleteFunc(segments, func(s segment) bool { return s.batches() == 0 })
	drop := excessSegments(segments, limit)
	if drop == 0 {
		return nil
	}
	if err := r.cluster.DeleteRecords(p.topic, p.number, segments[drop].firstOffset); err != nil {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	return nil
}

// excessSegments returns how many of the oldest segments must go. The newest
// always stays, since it is the only record of the next offset.
func excessSegments(segments []segment, limit allowance) int {
	var bytes, batches int64
	for i, s := range slices.Backward(segments) {
		bytes += s.diskBytes()
		batches += s.batches()
		if bytes > limit.bytes || batches > limit.batches {
			return min(i+1, len(segments)-1)
		}
	}
	return 0
}
