package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headroom-project/headroom/pkg/stream"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func sample() (events []string) {
	for i := range 5 {
		events = append(events, fmt.Sprintf(`{"v":1,"a_later_kind":{"n":%d}}`, i*i*7919),
			fmt.Sprintf(`{"v":1,"owner":"target/a","observation":{"time":"2026-03-01T12:00:0%d.5+01:00","load":0.%[1]d1,"late":"NaN"}}`, i))
	}
	return append(events, "no\nJSON", `{"v":1, "tick":{}}`)
}

func write(t testing.TB, events []string) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, Header{Build: "test"})
	for i, e := range events {
		err = errors.Join(err, w.Write(NewRecord(EventKind, i%3, int64(i)<<40, []byte(e))))
	}
	if err := errors.Join(err, w.End(End{})); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (events []string, err error) {
	in, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var r Record
		if r, err = in.Next(); err == nil {
			_, _ = r.Event() // it must not panic
			var data []byte
			data, err = r.JSON()
			events = append(events, string(data))
		}
	}
	return events, err
}

func unzip(file []byte) []byte {
	in, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil
	}
	inside, _ := io.ReadAll(in) // as much as there is
	return inside
}

// wholeRecords counts the records in a file, apart from the Reader.
func wholeRecords(file []byte) (n int) {
	_, rest, _ := bytes.Cut(unzip(file), []byte("\n"))
	for {
		size, head := binary.Uvarint(rest)
		if head <= 0 || head+crc32.Size+int(size) > len(rest) {
			return n
		}
		n, rest = n+1, rest[head+crc32.Size+int(size):]
	}
}

func TestTheLogsBytesComeBack(t *testing.T) {
	want := append(sample(), strings.Repeat("long ", 100_000))
	file := write(t, want)
	for name, file := range map[string][]byte{"zipped": file, "unzipped": unzip(file)} {
		if got, err := read(file); !errors.Is(err, io.EOF) || !slices.Equal(want, got) {
			t.Errorf("%s: %d of %d records, %v", name, len(got), len(want), err)
		}
	}
	if bytes.Contains(unzip(file), []byte(`"late":`)) {
		t.Error("an ordinary event was not packed")
	}
}

func TestAnotherBuildsEventsComeBackWithAllTheirFields(t *testing.T) {
	type Inner struct {
		Deep []*stream.Value `json:"deep"`
	}
	later := struct {
		Version int          `json:"v"`
		Tick    *stream.Tick `json:"tick"`
		Inner
		Map   map[string]int `json:"map,omitempty"`
		None  map[string]int `json:"none,omitempty"`
		Bytes []byte
		Empty []bool    `json:"empty"`
		Big   uint64    `json:"big,string"`
		When  time.Time `json:"when,omitzero"`
	}{Version: 1, Tick: &stream.Tick{Epoch: -7, Time: noon}, Inner: Inner{[]*stream.Value{nil, new(stream.Value(math.Inf(1)))}},
		Map: map[string]int{"<": 1}, Bytes: []byte{1}, Empty: []bool{}, Big: math.MaxUint64}
	theirs := layoutOf(reflect.TypeOf(later))
	p, err := newPacker(mustJSON(theirs))
	if err != nil {
		t.Fatal(err)
	}
	r := Record{Kind: EventKind, data: theirs.pack(nil, reflect.ValueOf(&later).Elem()), packer: p}
	want, _ := json.Marshal(later)
	if got, err := r.JSON(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if e, err := r.Event(); !strings.Contains(fmt.Sprint(err), `unknown field "deep"`) || *e.Tick != *later.Tick || r.Is(e) {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestACutOffFileOpensUpToItsLastWholeRecord(t *testing.T) {
	want := sample()
	file := write(t, want)
	for size := len(file) - 1; size > 1; size -= 1 + (len(file)-size)/100 {
		got, err := read(file[:size])
		whole := min(max(wholeRecords(file[:size])-2, 0), len(want)) // less the header and the layout
		if !errors.Is(err, ErrCutOff) || len(got) < whole || !slices.Equal(want[:len(got)], got) {
			t.Fatalf("cut at %d of %d bytes: %d of %d whole records, %v", size, len(file), len(got), whole, err)
		}
	}
}

func TestDamageNeverPassesForData(t *testing.T) {
	want := sample()
	file := write(t, want)
	for at := len(file) - 1; at >= 0; at -= 1 + (len(file)-at)/100 {
		damaged := slices.Clone(file)
		damaged[at] ^= 0x10
		got, err := read(damaged)
		if len(got) > len(want) || !slices.Equal(want[:len(got)], got) || errors.Is(err, io.EOF) && len(got) < len(want) {
			t.Fatalf("damage at %d: %d records, %v", at, len(got), err)
		}
	}
	if _, err := read(slices.Concat(file, file)); !errors.Is(err, ErrDamaged) {
		t.Errorf("two recordings in one file: %v", err)
	}
}

func TestOtherFilesGetAClearMessage(t *testing.T) {
	for text, want := range map[string]string{
		"headroom-recording 2\nanything":  "format version 2, and this build reads 1 to 1",
		"targets:\n  - name: web\n":       "not a Headroom recording",
		"no newline":                      "not a Headroom recording",
		"headroom-recording 1\n\x01noise": "damaged after 0 whole records",
		"":                                "cut off",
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
		if again, err := read(write(t, first)); !errors.Is(err, io.EOF) || !slices.Equal(first, again) {
			t.Errorf("%d records were read, and %d came back: %v", len(first), len(again), err)
		}
	})
}

// FuzzUnpack reaches what the checksums keep FuzzReader from.
func FuzzUnpack(f *testing.F) {
	own, _ := newPacker(ownLayoutDoc)
	f.Add(ownLayoutDoc, own.pack(stream.Event{Owner: "target/a", Samples: []stream.Sample{{Value: new(stream.Value(1))}}}))
	f.Add([]byte(`{"form":10,"parts":[{"form":9,"tag":"a","parts":[{"form":11}]}]}`), []byte("\x01\x01\x01\x02{}"))
	f.Fuzz(func(_ *testing.T, layoutDoc, data []byte) {
		for _, doc := range [][]byte{layoutDoc, ownLayoutDoc} {
			if p, err := newPacker(doc); err == nil {
				_, _ = Record{data: data, packer: p}.Event() // it must not panic
			}
		}
	})
}
