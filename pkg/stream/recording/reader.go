package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/klauspost/compress/gzip"
)

const bufferBytes = 64 << 10

// The ways in which a recording can end early. The records before are good.
var (
	ErrCutOff  = errors.New("the recording is cut off")
	ErrDamaged = errors.New("the recording is damaged")
)

var errOtherFile = errors.New("not a Headroom recording; `headroom record` makes one")

// A Reader reads one recording.
type Reader struct {
	Header Header
	// End is set once Next has returned io.EOF.
	End End

	in      *bufio.Reader
	packer  *packer
	long    bytes.Buffer // holds a record that is longer than the buffer
	records int
	err     error
}

// NewReader reads a recording's header. It takes one that has been unzipped too.
func NewReader(from io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(from, bufferBytes)}
	if start, _ := r.in.Peek(2); string(start) == "\x1f\x8b" { // an error comes again with the next read
		unzipped, err := gzip.NewReader(r.in)
		if err != nil {
			return nil, r.broken(err)
		}
		r.in = bufio.NewReaderSize(unzipped, bufferBytes)
	}
	if err := r.checkVersion(); err != nil {
		return nil, err
	}
	header, err := r.expect(headerKind)
	if err != nil {
		return nil, err
	}
	if r.Header, err = decode[Header](header); err != nil {
		return nil, err
	}
	described, err := r.expect(layoutKind)
	if err != nil {
		return nil, err
	}
	if r.packer, err = newPacker(described.data); err != nil {
		return nil, r.broken(err)
	}
	return r, nil
}

func (r *Reader) expect(kind Kind) (Record, error) {
	record, err := r.record()
	if err == nil && record.Kind != kind {
		err = r.broken(errors.New("it has no header"))
	}
	return record, err
}

func (r *Reader) checkVersion() error {
	line, err := r.in.ReadSlice('\n')
	number, ours := bytes.CutPrefix(line, []byte(magic))
	if err != nil && (ours || bytes.HasPrefix([]byte(magic), line)) {
		return r.broken(err)
	}
	theirs, err := strconv.Atoi(string(bytes.TrimSpace(number)))
	switch {
	case !ours || err != nil || theirs < 1:
		return errOtherFile
	case theirs > version:
		return fmt.Errorf("the recording has format version %d, and this build reads 1 to %d; use a later release of Headroom", theirs, version)
	}
	return nil
}

// Next returns the next record, which is good until the call after. It
// returns io.EOF after a whole recording, and otherwise ErrCutOff or ErrDamaged.
func (r *Reader) Next() (Record, error) {
	if r.err != nil {
		return Record{}, r.err
	}
	var record Record
	if record, r.err = r.record(); r.err == nil && record.Kind == endKind {
		r.err = r.finish(record)
	}
	return record, r.err
}

func (r *Reader) finish(end Record) (err error) {
	if r.End, err = decode[End](end); err != nil {
		return r.broken(err)
	}
	switch _, err := r.in.ReadByte(); { // gzip's own checksum is tested here
	case errors.Is(err, io.EOF):
		return io.EOF
	case err == nil:
		return r.broken(errors.New("more follows its end"))
	default:
		return r.broken(err)
	}
}

func (r *Reader) record() (Record, error) {
	framed, err := r.frame()
	if err != nil {
		return Record{}, r.broken(err)
	}
	sum, body := binary.LittleEndian.Uint32(framed), source{data: framed[crc32.Size:]}
	if len(body.data) == 0 || sum != crc32.Checksum(body.data, castagnoli) {
		return Record{}, r.broken(errors.New("the next one does not match its checksum"))
	}
	kind := Kind(body.take(1)[0])
	record := Record{Kind: kind &^ packedFlag, Partition: int(body.uvarint()), Offset: int64(body.uvarint()), Sum: sum}
	if record.data = body.rest(); kind&packedFlag != 0 {
		record.packer = r.packer
	}
	r.records++
	return record, nil
}

// frame returns the next record's checksum and body.
func (r *Reader) frame() ([]byte, error) {
	size, err := binary.ReadUvarint(r.in)
	switch {
	case err != nil:
		return nil, err
	case size > maxRecordBytes:
		return nil, fmt.Errorf("the next one is over %d MiB", maxRecordBytes>>20)
	case size+crc32.Size > bufferBytes: // it grows with what is really there
		r.long.Reset()
		_, err = io.CopyN(&r.long, r.in, int64(size)+crc32.Size)
		return r.long.Bytes(), err
	}
	framed, err := r.in.Peek(int(size) + crc32.Size)
	if err == nil {
		_, err = r.in.Discard(len(framed))
	}
	return framed, err
}

func (r *Reader) broken(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w after %d whole records", ErrCutOff, r.records)
	}
	return fmt.Errorf("%w after %d whole records: %w", ErrDamaged, r.records, cause)
}
