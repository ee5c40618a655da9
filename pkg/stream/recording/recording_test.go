package recording_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/headroom-project/headroom/pkg/stream/recording"
)

func sample() (records []recording.Record) {
	for i := range int64(40) {
		records = append(records, recording.Record{Kind: recording.EventKind, Partition: int(i % 3), Offset: i << 40,
			Data: fmt.Appendf(nil, `{"v":1,"a_later_kind":{"n":%d}}`, i*i*7919)})
	}
	return records
}

func write(t testing.TB, records []recording.Record) []byte {
	var file bytes.Buffer
	w, err := recording.NewWriter(&file, recording.Header{Build: "test"})
	for _, r := range records {
		err = errors.Join(err, w.Write(r))
	}
	if err := errors.Join(err, w.End(recording.End{})); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (records []recording.Record, err error) {
	in, err := recording.NewReader(bytes.NewReader(file))
	for err == nil {
		var r recording.Record
		if r, err = in.Next(); err == nil {
			r.Data = slices.Clone(r.Data)
			records = append(records, r)
		}
	}
	return records, err
}

func unzip(file []byte) []byte {
	in, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(in) // as much as there is
	return text
}

func TestRecordsComeBackAsTheyWereWritten(t *testing.T) {
	want := append(sample(), recording.Record{Kind: recording.StartKind, Data: bytes.Repeat([]byte("long "), 100_000)})
	file := write(t, want)
	for name, file := range map[string][]byte{"zipped": file, "unzipped": unzip(file)} {
		if got, err := read(file); !errors.Is(err, io.EOF) || !cmp.Equal(want, got) {
			t.Errorf("%s: %d of %d records, %v", name, len(got), len(want), err)
		}
	}
	got, err := read(write(t, []recording.Record{{Kind: recording.EventKind, Data: []byte("{\n}")}}))
	if !errors.Is(err, io.EOF) || len(got) != 1 || string(got[0].Data) != "{\r}" {
		t.Errorf("a record with a newline: %q, %v", got, err)
	}
}

func TestACutOffFileOpensUpToItsLastWholeRecord(t *testing.T) {
	want := sample()
	file := write(t, want)
	for size := range len(file) {
		got, err := read(file[:size])
		whole := min(max(bytes.Count(unzip(file[:size]), []byte("\n"))-2, 0), len(want)) // less the first line and the header
		if !errors.Is(err, recording.ErrCutOff) && size > 1 || len(got) < whole || !cmp.Equal(want[:len(got)], got, cmpopts.EquateEmpty()) {
			t.Fatalf("cut at %d of %d bytes: %d of %d whole records, %v", size, len(file), len(got), whole, err)
		}
	}
}

func TestDamageNeverPassesForData(t *testing.T) {
	const gzipHeader = 10 // which holds nothing of ours
	want := sample()
	file := write(t, want)
	for at := gzipHeader; at < len(file); at++ {
		damaged := slices.Clone(file)
		damaged[at] ^= 0x10
		got, err := read(damaged)
		if len(got) > len(want) || !cmp.Equal(want[:len(got)], got, cmpopts.EquateEmpty()) || errors.Is(err, io.EOF) && len(got) < len(want) {
			t.Fatalf("damage at %d: %d records, %v", at, len(got), err)
		}
	}
	if _, err := read(slices.Concat(file, file)); !errors.Is(err, recording.ErrDamaged) {
		t.Errorf("two recordings in one file: %v", err)
	}
}

func TestOtherFilesGetAClearMessage(t *testing.T) {
	for text, want := range map[string]string{
		"headroom-recording 2\nanything": "format version 2, and this build reads 1 to 1",
		"targets:\n  - name: web\n":      "not a Headroom recording",
		"no newline":                     "not a Headroom recording",
		"headroom-recording 1\nnoise\n":  "damaged after 0 whole records",
		"":                               "cut off",
	} {
		if _, err := read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	file := write(f, sample()[:3])
	f.Add(file)
	f.Add(unzip(file))
	f.Fuzz(func(t *testing.T, file []byte) {
		first, _ := read(file)
		if again, err := read(write(t, first)); !errors.Is(err, io.EOF) || !cmp.Equal(first, again) {
			t.Errorf("%d records were read, and %d came back: %v", len(first), len(again), err)
		}
	})
}
