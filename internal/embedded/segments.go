package embedded

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// kfake keeps a partition in partitions/TOPIC-NUMBER, as segments named after
// their first offset: OFFSET.dat holds record batches as they are on the wire,
// and OFFSET.idx one entry for each batch.
const (
	dataSuffix      = ".dat"
	indexSuffix     = ".idx"
	indexEntryBytes = 15
	diskBlockBytes  = 4 << 10
)

type partition struct {
	topic  string
	number int32
	path   string
}

type segment struct {
	firstOffset           int64
	dataBytes, indexBytes int64
}

func (s segment) batches() int64 { return s.indexBytes / indexEntryBytes }

func (s segment) diskBytes() int64 { return wholeBlocks(s.dataBytes) + wholeBlocks(s.indexBytes) }

func wholeBlocks(bytes int64) int64 {
	return (bytes + diskBlockBytes - 1) / diskBlockBytes * diskBlockBytes
}

// listPartitions returns the partitions that have a folder under dir.
func listPartitions(dir string) ([]partition, error) {
	root := filepath.Join(dir, "partitions")
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var partitions []partition
	for _, entry := range entries {
		name := entry.Name()
		dash := strings.LastIndexByte(name, '-')
		if !entry.IsDir() || dash < 0 {
			continue
		}
		topic, topicErr := url.PathUnescape(name[:dash])
		number, numberErr := strconv.ParseInt(name[dash+1:], 10, 32)
		if topicErr == nil && numberErr == nil {
			partitions = append(partitions, partition{topic: topic, number: int32(number), path: filepath.Join(root, name)})
		}
	}
	return partitions, nil
}

func (p partition) file(s segment, suffix string) string {
	return filepath.Join(p.path, strconv.FormatInt(s.firstOffset, 10)+suffix)
}

// segments returns the partition's segments, oldest first.
func (p partition) segments() ([]segment, error) {
	entries, err := os.ReadDir(p.path)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var segments []segment
	for _, entry := range entries {
		stem, isData := strings.CutSuffix(entry.Name(), dataSuffix)
		offset, err := strconv.ParseInt(stem, 10, 64)
		if !isData || err != nil {
			continue
		}
		s := segment{firstOffset: offset}
		if s.dataBytes, err = fileSize(p.file(s, dataSuffix)); err != nil {
			return nil, err
		}
		if s.indexBytes, err = fileSize(p.file(s, indexSuffix)); err != nil {
			return nil, err
		}
		segments = append(segments, s)
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	return segments, nil
}

// fileSize counts a missing file as empty.
func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, ignoreMissing(err)
	}
	return info.Size(), nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
