package ingest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/snappy"

	"github.com/headroom-project/headroom/internal/config"
)

// A body is a request's data as it comes.
type body struct {
	io.Reader
	// length is as declared, or -1.
	length   int64
	encoding string
}

func bodyOf(r *http.Request) body {
	return body{r.Body, r.ContentLength, strings.ToLower(r.Header.Get("Content-Encoding"))}
}

var (
	buffers     = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	errTooLarge = errors.New("too large")
)

// withBody admits a request, and lends its decompressed body to use.
func (in *Ingest) withBody(b body, limits config.Ingest, use func([]byte) *refusal) *refusal {
	var read func(into *bytes.Buffer, from io.Reader, limit int64) error
	switch b.encoding {
	case "", "identity":
		read = readPlain
	case "gzip":
		read = readGzip
	case "snappy":
		read = readSnappy
	default:
		return refuse(http.StatusUnsupportedMediaType, "the compression must be gzip, snappy or none, not %.40q", b.encoding)
	}
	if no := in.gate.enter(limits); no != nil {
		return no
	}
	defer in.gate.leave()
	data := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(data)
	data.Reset()

	limit, err := int64(limits.MaxBodySize), errTooLarge
	arriving := &watchedReader{Reader: http.MaxBytesReader(nil, io.NopCloser(b), limit)}
	if b.length <= limit {
		err = read(data, arriving, limit)
	}
	_, overran := errors.AsType[*http.MaxBytesError](arriving.err)
	switch {
	case overran || errors.Is(err, errTooLarge):
		return refuse(http.StatusRequestEntityTooLarge,
			"the body is over %s (ingest.max_body_size); nothing was kept, so send it in parts", humanize.IBytes(uint64(limit)))
	case arriving.err != nil:
		return refuse(http.StatusServiceUnavailable, "the body did not arrive whole: %v", arriving.err)
	case err != nil:
		return refuse(http.StatusBadRequest, "the body is not compressed with %s: %v", b.encoding, err)
	}
	return use(data.Bytes())
}

// A watchedReader tells the connection's failures, which are worth a retry, from the data's.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func readPlain(into *bytes.Buffer, from io.Reader, limit int64) error {
	n, err := into.ReadFrom(io.LimitReader(from, limit+1))
	if n > limit {
		return errTooLarge
	}
	return err
}

func readGzip(into *bytes.Buffer, from io.Reader, limit int64) error {
	plain, err := gzip.NewReader(from)
	if err != nil {
		return err
	}
	return readPlain(into, plain, limit)
}

// readSnappy reads the block format, which states its size up front.
func readSnappy(into *bytes.Buffer, from io.Reader, limit int64) error {
	block := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(block)
	block.Reset()
	if err := readPlain(block, from, limit); err != nil || block.Len() == 0 { // vmagent probes with an empty body
		return err
	}
	size, err := snappy.DecodedLen(block.Bytes())
	if err != nil {
		return err
	}
	if int64(size) > limit {
		return errTooLarge
	}
	into.Grow(size)
	plain, err := snappy.Decode(into.AvailableBuffer()[:size], block.Bytes())
	into.Write(plain) // onto itself
	return err
}
