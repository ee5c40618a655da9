package recording

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/klauspost/compress/gzip"
)

// A Writer writes one recording.
type Writer struct {
	zipped *gzip.Writer
	line   []byte
}

// NewWriter begins a recording.
func NewWriter(to io.Writer, header Header) (*Writer, error) {
	w := &Writer{zipped: gzip.NewWriter(to)}
	if _, err := fmt.Fprintf(w.zipped, "%s%d\n", magic, Version); err != nil {
		return nil, err
	}
	return w, writeJSON(w, Record{Kind: HeaderKind}, header)
}

// Start adds a partition, whose first event is to be the one at offset.
func (w *Writer) Start(partition int, offset int64, start Start) error {
	return writeJSON(w, Record{Kind: StartKind, Partition: partition, Offset: offset}, start)
}

// Write adds a record.
func (w *Writer) Write(r Record) error {
	if bytes.IndexByte(r.Data, '\n') >= 0 {
		// JSON treats the two alike: space between tokens, and an error within one.
		r.Data = bytes.ReplaceAll(r.Data, []byte("\n"), []byte("\r"))
	}
	line := append(w.line[:0], "00000000 "...)
	line = append(line, byte(r.Kind), ' ')
	line = append(strconv.AppendInt(line, int64(r.Partition), 10), ' ')
	line = append(strconv.AppendInt(line, r.Offset, 10), ' ')
	line = append(line, r.Data...)
	if len(line) >= MaxRecordBytes {
		return fmt.Errorf("partition %d has a record of over %d MiB; record fewer targets", r.Partition, MaxRecordBytes>>20)
	}
	var sum [crc32.Size]byte
	binary.BigEndian.PutUint32(sum[:], crc32.Checksum(line[crcBytes:], castagnoli))
	hex.Encode(line, sum[:])
	w.line = append(line, '\n')
	_, err := w.zipped.Write(w.line)
	return err
}

// Mark says that the recording has caught up, and passes on all that has been written.
func (w *Writer) Mark() error {
	if err := w.Write(Record{Kind: MarkKind, Data: []byte("{}")}); err != nil {
		return err
	}
	return w.zipped.Flush()
}

// End finishes the recording. It does not close what the Writer writes to.
func (w *Writer) End(end End) error {
	if err := writeJSON(w, Record{Kind: EndKind}, end); err != nil {
		return err
	}
	return w.zipped.Close()
}

func writeJSON[T Header | Start | End](w *Writer, r Record, value T) (err error) {
	if r.Data, err = json.Marshal(value); err != nil {
		return err
	}
	return w.Write(r)
}
