package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// Saved describes a recording in a file.
type Saved struct {
	File string `json:"file"`
	// From and Until are the times of its first and its last tick.
	From      time.Time `json:"from,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	Events    int       `json:"events"`
	Decisions int       `json:"decisions"`
	Notes     []string  `json:"notes,omitempty"`
}

// A File is where a recording is to be saved. What its path holds is replaced
// only by a recording that is whole, or that has caught up with the log and follows it.
type File struct {
	saved   Saved
	pending *renameio.PendingFile
	placed  bool
}

// Create makes sure that a recording can be saved at path. The caller must Close the File.
func Create(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write the recording to %s: it is not a plain file", path)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is that of the temporary file
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the recording to %s: %w", path, err)
	}
	return &File{saved: Saved{File: path}, pending: pending}, nil
}

// Close removes what has not been put in place.
func (f *File) Close() error {
	if f.placed {
		return f.pending.Close()
	}
	return f.pending.Cleanup()
}

// Save copies a server's stream. One that follows the log calls caughtUp once, and ends well with ctx.
func (f *File) Save(ctx context.Context, from io.Reader, caughtUp func(Saved)) (Saved, error) {
	in, err := recording.NewReader(from)
	if err != nil {
		return f.saved, fmt.Errorf("the server's answer: %w", err)
	}
	out, err := recording.NewWriter(f.pending, in.Header)
	if err != nil {
		return f.saved, err
	}
	f.saved.Notes = in.Header.Notes
	for {
		r, err := in.Next()
		if err != nil {
			return f.saved, f.finish(out, whyEnded(ctx, in, err))
		}
		if r.Kind == recording.MarkKind {
			err = f.mark(out, caughtUp)
		} else {
			f.count(r)
			err = out.Write(r)
		}
		if err != nil {
			return f.saved, err
		}
	}
}

func whyEnded(ctx context.Context, in *recording.Reader, err error) error {
	switch {
	case errors.Is(err, io.EOF) && in.End.Error != "":
		return errors.New(in.End.Error)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return cmp.Or(ctx.Err(), errors.New("the connection to the server broke"))
	}
}

func (f *File) count(r recording.Record) {
	switch r.Kind {
	case recording.DecisionKind:
		f.saved.Decisions++
	case recording.EventKind:
		f.saved.Events++
		if e, _ := r.Event(); e.Tick != nil { // the file keeps what this build does not know
			f.saved.From, f.saved.Until = cmp.Or(f.saved.From, e.Tick.Time), e.Tick.Time
		}
	}
}

func (f *File) mark(out *recording.Writer, caughtUp func(Saved)) error {
	if err := out.Mark(); err != nil || f.placed {
		return err
	}
	if err := f.place(); err != nil {
		return err
	}
	caughtUp(f.saved)
	return nil
}

// place gives the file its name, and leaves it open.
func (f *File) place() error {
	if err := f.pending.Sync(); err != nil || f.placed {
		return err
	}
	err := os.Rename(f.pending.Name(), f.saved.File)
	f.placed = err == nil
	return err
}

func (f *File) finish(out *recording.Writer, cause error) error {
	if cause == nil && f.saved.From.IsZero() {
		cause = errors.New("the log has no tick in that range")
	}
	var end recording.End
	switch {
	case cause != nil && !f.placed:
		return fmt.Errorf("%s was not written: %w", f.saved.File, cause)
	case cause != nil && !errors.Is(cause, context.Canceled):
		end.Error = cause.Error()
	}
	if err := out.End(end); err != nil {
		return err
	}
	if err := f.place(); err != nil || end.Error == "" {
		return err
	}
	return fmt.Errorf("%w; %s is good up to %s", cause, f.saved.File, f.saved.Until.Format(time.RFC3339))
}
