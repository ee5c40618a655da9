package recording

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/headroom-project/headroom/pkg/stream"
)

// compression is above the default, since longer matches are quicker to read back.
const compression = 7

// A Writer writes one recording.
type Writer struct {
	zipped *gzip.Writer
	packer *packer
	body   []byte
}

// NewWriter begins a recording.
func NewWriter(to io.Writer, header Header) (*Writer, error) {
	zipped, err := gzip.NewWriterLevel(to, compression)
	if err != nil {
		return nil, err
	}
	w := &Writer{zipped: zipped, packer: &packer{layout: ownLayout, standIn: ownType}}
	if _, err := fmt.Fprintf(w.zipped, "%s%d\n", magic, version); err != nil {
		return nil, err
	}
	if err := writeJSON(w, Record{Kind: headerKind}, header); err != nil {
		return nil, err
	}
	return w, w.Write(Record{Kind: layoutKind, data: ownLayoutDoc})
}

// Start adds a partition, whose first event is to be the one at offset.
func (w *Writer) Start(partition int, offset int64, start Start) error {
	return writeJSON(w, Record{Kind: StartKind, Partition: partition, Offset: offset}, start)
}

// Write adds a record, which may be one of another recording.
func (w *Writer) Write(r Record) (err error) {
	if r.packer != nil && !r.packer.own() {
		if r.data, err = r.JSON(); err != nil {
			return err
		}
		r.packer = nil
	}
	if r.packer == nil && (r.Kind == EventKind || r.Kind == DecisionKind) {
		if e, err := stream.DecodeEvent(r.data); err == nil && r.Is(e) {
			r.data, r.packer = w.packer.pack(e), w.packer
		}
	}
	if r.packer != nil {
		r.Kind |= packedFlag
	}

	body := binary.AppendUvarint(append(w.body[:0], byte(r.Kind)), uint64(r.Partition))
	w.body = append(binary.AppendUvarint(body, uint64(r.Offset)), r.data...)
	if len(w.body) > maxRecordBytes {
		return fmt.Errorf("partition %d has a record of over %d MiB; record fewer targets", r.Partition, maxRecordBytes>>20)
	}
	head := binary.LittleEndian.AppendUint32(binary.AppendUvarint(nil, uint64(len(w.body))), crc32.Checksum(w.body, castagnoli))
	if _, err = w.zipped.Write(head); err == nil {
		_, err = w.zipped.Write(w.body)
	}
	return err
}

// Mark says that the recording has caught up, and passes on all that has been written.
func (w *Writer) Mark() error {
	if err := w.Write(Record{Kind: MarkKind}); err != nil {
		return err
	}
	return w.zipped.Flush()
}

// End finishes the recording. It does not close what the Writer writes to.
func (w *Writer) End(end End) error {
	if err := writeJSON(w, Record{Kind: endKind}, end); err != nil {
		return err
	}
	return w.zipped.Close()
}

func writeJSON[T Header | Start | End](w *Writer, r Record, value T) (err error) {
	if r.data, err = json.Marshal(value); err != nil {
		return err
	}
	return w.Write(r)
}
