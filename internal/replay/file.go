package replay

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/headroom-project/headroom/pkg/stream/recording"
)

// readFile hands each record of a recording to take. One that ends early is read as far as it is whole, with a warning.
func readFile(path string, take func(recording.Record) error) (header recording.Header, warnings []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, nil, fmt.Errorf("cannot read the recording: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return header, nil, fmt.Errorf("cannot read the recording: %s is not a plain file", path)
	}
	in, err := recording.NewReader(file)
	if err != nil {
		return header, nil, fmt.Errorf("%s: %w", path, err)
	}
	for {
		r, err := in.Next()
		switch {
		case errors.Is(err, io.EOF) && in.End.Error != "":
			return in.Header, append(in.Header.Notes, "the recording ended early: "+in.End.Error), nil
		case errors.Is(err, io.EOF):
			return in.Header, in.Header.Notes, nil
		case err != nil:
			return in.Header, append(in.Header.Notes, err.Error()+"; only those are used"), nil
		}
		if err := take(r); err != nil {
			return in.Header, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}
