package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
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

	lines   *bufio.Reader
	long    []byte // holds a line that is longer than the buffer
	records int
	err     error
}

// NewReader reads a recording's header. It takes one that has been unzipped too.
func NewReader(from io.Reader) (*Reader, error) {
	r := &Reader{lines: bufio.NewReaderSize(from, bufferBytes)}
	if start, _ := r.lines.Peek(2); string(start) == "\x1f\x8b" { // an error comes again with the next read
		unzipped, err := gzip.NewReader(r.lines)
		if err != nil {
			return nil, r.broken(err)
		}
		r.lines = bufio.NewReaderSize(unzipped, bufferBytes)
	}
	if err := r.checkVersion(); err != nil {
		return nil, err
	}
	first, err := r.record()
	if err != nil {
		return nil, err
	}
	if first.Kind != HeaderKind {
		return nil, r.broken(errors.New("it has no header"))
	}
	r.Header, err = Decode[Header](first)
	return r, err
}

func (r *Reader) checkVersion() error {
	line, err := r.lines.ReadSlice('\n')
	number, ours := bytes.CutPrefix(line, []byte(magic))
	if err != nil && (ours || bytes.HasPrefix([]byte(magic), line)) {
		return r.broken(err)
	}
	version, err := strconv.Atoi(string(bytes.TrimSpace(number)))
	switch {
	case !ours || err != nil || version < 1:
		return errOtherFile
	case version > Version:
		return fmt.Errorf("the recording has format version %d, and this build reads 1 to %d; use a later release of Headroom", version, Version)
	}
	return nil
}

// Next returns the next record, whose Data is good until the call after. It
// returns io.EOF after a whole recording, and otherwise ErrCutOff or ErrDamaged.
func (r *Reader) Next() (Record, error) {
	if r.err != nil {
		return Record{}, r.err
	}
	var record Record
	if record, r.err = r.record(); r.err == nil && record.Kind == EndKind {
		r.err = r.finish(record)
	}
	return record, r.err
}

func (r *Reader) finish(end Record) (err error) {
	if r.End, err = Decode[End](end); err != nil {
		return r.broken(err)
	}
	switch _, err := r.lines.ReadByte(); { // gzip's own checksum is tested here
	case errors.Is(err, io.EOF):
		return io.EOF
	case err == nil:
		return r.broken(errors.New("more follows its end"))
	default:
		return r.broken(err)
	}
}

func (r *Reader) record() (Record, error) {
	line, err := r.line()
	if err != nil {
		return Record{}, r.broken(err)
	}
	record, ok := parse(line)
	if !ok {
		return Record{}, r.broken(errors.New("the next one does not match its checksum"))
	}
	r.records++
	return record, nil
}

func (r *Reader) line() ([]byte, error) {
	line, err := r.lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	for r.long = append(r.long[:0], line...); errors.Is(err, bufio.ErrBufferFull); r.long = append(r.long, line...) {
		if len(r.long) > MaxRecordBytes {
			return nil, fmt.Errorf("the next one is over %d MiB", MaxRecordBytes>>20)
		}
		line, err = r.lines.ReadSlice('\n')
	}
	return r.long, err
}

func (r *Reader) broken(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w after %d whole records", ErrCutOff, r.records)
	}
	return fmt.Errorf("%w after %d whole records: %w", ErrDamaged, r.records, cause)
}

// parse reads a line that ends in a newline.
func parse(line []byte) (Record, bool) {
	var sum [crc32.Size]byte
	if len(line) < crcBytes+len("K \n") {
		return Record{}, false
	}
	rest := line[crcBytes : len(line)-1]
	if _, err := hex.Decode(sum[:], line[:crcBytes-1]); err != nil || binary.BigEndian.Uint32(sum[:]) != crc32.Checksum(rest, castagnoli) {
		return Record{}, false
	}
	partition, after, hasPartition := cutNumber(rest[2:])
	offset, data, hasOffset := cutNumber(after)
	return Record{Kind: Kind(rest[0]), Partition: int(partition), Offset: offset, Data: data}, hasPartition && hasOffset
}

// cutNumber reads digits and the space after them.
func cutNumber(text []byte) (n int64, rest []byte, ok bool) {
	const mostDigits = 18
	for i, c := range text {
		if c < '0' || c > '9' || i == mostDigits {
			return n, text[i+1:], c == ' ' && i > 0
		}
		n = 10*n + int64(c-'0')
	}
	return 0, nil, false
}
