package embedded

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math"
	"os"
	"path/filepath"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// lastRunFiles describe the clients of the last run, and are dropped. Restored
// group members would hold their partitions until their sessions ran out. The
// ids of idempotent producers never expire, and an unknown one is accepted.
var lastRunFiles = []string{"session_state.json", "pids.log", "seq_windows.json"}

// recoverLog readies kfake's files for loading, whether or not the last run
// ended cleanly. It knows the formats of the pinned kfake; the tests fail if
// an upgrade changes them.
func recoverLog(dir string, log *slog.Logger) error {
	for _, name := range lastRunFiles {
		if err := os.Remove(filepath.Join(dir, name)); ignoreMissing(err) != nil {
			return err
		}
	}
	// kfake would append commits after a torn one, and never read past it again.
	if _, err := cutTornTail(filepath.Join(dir, "groups.log"), stateEntryLength, log); ignoreMissing(err) != nil {
		return err
	}
	partitions, err := listPartitions(dir)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		if err := recoverPartition(p, log); err != nil {
			return fmt.Errorf("%s: %w", p.path, err)
		}
	}
	return nil
}

// recoverPartition leaves a partition ending in a whole batch.
func recoverPartition(p partition, log *slog.Logger) error {
	segments, err := p.segments()
	if err != nil || len(segments) == 0 {
		return err
	}
	for {
		last := &segments[len(segments)-1]
		if last.dataBytes, err = cutTornTail(p.file(*last, dataSuffix), batchLength, log); err != nil {
			return err
		}
		// A sole segment stays even if empty: its name is the next offset.
		if last.dataBytes > 0 || len(segments) == 1 {
			break
		}
		err = errors.Join(ignoreMissing(os.Remove(p.file(*last, indexSuffix))), os.Remove(p.file(*last, dataSuffix)))
		if err != nil {
			return err
		}
		segments = segments[:len(segments)-1]
	}
	// On a full disk the broker should still start, and trim.
	if err := writeSnapshot(p, segments); err != nil {
		log.Warn("loading the partition will take more memory", "error", err)
	}
	return nil
}

// writeSnapshot writes the summary that kfake leaves when it is closed. Given
// one, it loads a segment at a time; without, it holds the whole log in memory
// to look for open transactions, which Headroom never uses.
func writeSnapshot(p partition, segments []segment) error {
	type segmentSummary struct {
		BaseOffset int64 `json:"base_offset"`
		Size       int64 `json:"size"`
	}
	snapshot := struct {
		Version          int              `json:"version"`
		LogStartOffset   int64            `json:"log_start_offset"`
		HighWatermark    int64            `json:"high_watermark"`
		LastStableOffset int64            `json:"last_stable_offset"`
		Segments         []segmentSummary `json:"segments"`
	}{
		Version:        1,
		LogStartOffset: segments[0].firstOffset,
		// kfake lowers these two to the end of the last batch that it finds.
		HighWatermark:    math.MaxInt64,
		LastStableOffset: math.MaxInt64,
	}
	for _, s := range segments {
		snapshot.Segments = append(snapshot.Segments, segmentSummary{BaseOffset: s.firstOffset, Size: s.dataBytes})
	}
	data, err := json.Marshal(snapshot)
	if err != nil {
		return err
	}
	// No sync or rename is needed: every start writes it anew.
	return os.WriteFile(filepath.Join(p.path, "snapshot.json"), data, 0o600)
}

// cutTornTail truncates a file after its last intact entry, and returns its
// size. entryLength gives the length of the entry that starts its argument,
// or 0 if that is not intact.
func cutTornTail(path string, entryLength func([]byte) int, log *slog.Logger) (int64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	intact := 0
	for n := entryLength(data); n > 0; n = entryLength(data[intact:]) {
		intact += n
	}
	if intact == len(data) {
		return int64(intact), nil
	}
	log.Warn("dropping the unfinished or damaged end of a file", "file", path, "bytes", len(data)-intact)
	return int64(intact), os.Truncate(path, int64(intact))
}

// batchLength measures a Kafka record batch: an offset (8 bytes), the length
// of the rest (4), an epoch (4), a version (1), then the checksum (4) of the rest.
func batchLength(data []byte) int {
	const lengthAt, checksumAt, bodyAt = 8, 17, 21
	if len(data) < bodyAt {
		return 0
	}
	end := lengthAt + 4 + int64(binary.BigEndian.Uint32(data[lengthAt:]))
	return checkedLength(data, bodyAt, end, binary.BigEndian.Uint32(data[checksumAt:]))
}

// stateEntryLength measures an entry of kfake's groups.log: the body's length
// (4 bytes), its checksum (4), then the body.
func stateEntryLength(data []byte) int {
	const checksumAt, bodyAt = 4, 8
	if len(data) < bodyAt {
		return 0
	}
	end := bodyAt + int64(binary.LittleEndian.Uint32(data))
	return checkedLength(data, bodyAt, end, binary.LittleEndian.Uint32(data[checksumAt:]))
}

func checkedLength(data []byte, bodyAt, end int64, checksum uint32) int {
	if end <= bodyAt || end > int64(len(data)) || crc32.Checksum(data[bodyAt:end], castagnoli) != checksum {
		return 0
	}
	return int(end)
}
