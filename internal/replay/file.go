package replay

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// A reading is what is known of a recording once it has been read.
type reading struct {
	recording.Header
	// damaged says that there is more in the file than could be read.
	damaged bool
}

// readFile hands each record of a recording to take. One that ends early is read as far as it is whole, with a note.
func readFile(path string, take func(recording.Record) error) (reading, error) {
	file, err := os.Open(path)
	if err != nil {
		return reading{}, fmt.Errorf("cannot read the recording: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return reading{}, fmt.Errorf("cannot read the recording: %s is not a plain file", path)
	} else if err == nil && info.Size() == 0 {
		return reading{}, fmt.Errorf("cannot read the recording: %s is empty", path)
	}
	in, err := recording.NewReader(file)
	if err != nil {
		return reading{}, fmt.Errorf("%s: %w", path, err)
	}
	read := reading{Header: in.Header}
	for {
		r, err := in.Next()
		switch {
		case err == nil:
			if err := take(r); err != nil {
				return read, fmt.Errorf("%s: %w", path, err)
			}
			continue
		case !errors.Is(err, io.EOF):
			read.Notes, read.damaged = append(read.Notes, err.Error()+"; what comes before is used"), errors.Is(err, recording.ErrDamaged)
		case in.End.Error != "":
			read.Notes = append(read.Notes, "the recording ended early: "+in.End.Error)
		}
		return read, nil
	}
}
