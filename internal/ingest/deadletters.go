package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

const (
	deadLetterVersion = 1
	// A request gives at most maxLetters, each with the first maxLetterBytes of its record.
	maxLetters     = 20
	maxLetterBytes = 4 << 10
	// A sender waits letterTimeout for its dead letters. After a failure, none waits for letterPause.
	letterTimeout = 2 * time.Second
	letterPause   = 30 * time.Second
)

// A deadLetter is one record of the dead-letter topic.
type deadLetter struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Source  string    `json:"source"`
	Cause   string    `json:"cause"`
	// Record holds text, and Binary anything else. Size is that of the whole record.
	Record    string `json:"record,omitempty"`
	Binary    []byte `json:"record_base64,omitempty"`
	Size      int    `json:"size"`
	Truncated bool   `json:"truncated,omitempty"`
	// Omitted, on a request's last letter, counts its further bad records.
	Omitted int `json:"omitted,omitempty"`
}

// rejects gathers the bad records of one request.
type rejects struct {
	source  string
	count   int
	letters []deadLetter
}

// Reject is wire.Sink's.
func (r *rejects) Reject(record []byte, cause error) {
	if r.count++; r.count > maxLetters {
		r.letters[maxLetters-1].Omitted++
		return
	}
	letter := deadLetter{Version: deadLetterVersion, Time: time.Now().UTC(), Source: r.source, Cause: fmt.Sprintf("%.1000s", cause),
		Size: len(record), Truncated: len(record) > maxLetterBytes}
	head := record[:min(len(record), maxLetterBytes)]
	if utf8.Valid(record) {
		letter.Record = string(bytes.ToValidUTF8(head, nil)) // the cut may fall inside a character
	} else {
		letter.Binary = bytes.Clone(head)
	}
	r.letters = append(r.letters, letter)
}

func (r *rejects) merge(more *rejects) {
	r.count += more.count
	r.letters = append(r.letters, more.letters[:min(len(more.letters), maxLetters-len(r.letters))]...)
	if r.count > maxLetters {
		r.letters[maxLetters-1].Omitted = r.count - maxLetters
	}
}

// summary is what the sender is told.
func (r *rejects) summary() string {
	switch r.count {
	case 0:
		return ""
	case 1:
		return r.letters[0].Cause
	default:
		return fmt.Sprintf("%s (and %d more bad records)", r.letters[0].Cause, r.count-1)
	}
}

// bury counts bad records, and writes them to the dead-letter topic if it can. It never fails a request.
func (in *Ingest) bury(ctx context.Context, r *rejects) {
	if r.count == 0 {
		return
	}
	in.refused.WithLabelValues(r.source).Add(float64(r.count))
	outcome := "lost"
	if in.DeadLetters != nil && time.Now().UnixNano() >= in.lettersResume.Load() {
		if err := in.writeLetters(ctx, r); err != nil {
			in.lettersResume.Store(time.Now().Add(letterPause).UnixNano())
			in.Log.Warn("bad records are only counted for now", "source", r.source, "cause", r.summary(), "error", err)
		} else {
			outcome = "written"
		}
	}
	in.letters.WithLabelValues(outcome).Add(float64(len(r.letters)))
}

func (in *Ingest) writeLetters(ctx context.Context, r *rejects) (err error) {
	// A sender that hangs up says nothing about the topic.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(in.letterPatience, letterTimeout))
	defer cancel()
	records := make([][]byte, len(r.letters))
	for i, letter := range r.letters {
		if records[i], err = json.Marshal(letter); err != nil {
			return err
		}
	}
	return in.DeadLetters.AppendRecords(ctx, r.source, records...)
}
