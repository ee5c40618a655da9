package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrInUse means that another broker is running on the same data folder.
var ErrInUse = errors.New("in use by another running Headroom; stop that one, or choose another data folder")

// folder is a broker's data folder, locked for as long as the broker runs.
// The kernel drops the lock when the process dies, so none is ever stale.
type folder struct {
	path string
	lock *flock.Flock
}

func lockFolder(parent, name string) (*folder, error) {
	if parent == "" {
		return nil, errors.New("no data folder given")
	}
	path := filepath.Join(parent, name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// The brokers write world-readable files, and a restored backup may have
	// lost the folder's mode.
	if err := os.Chmod(path, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is %w", path, ErrInUse)
	}
	return &folder{path: path, lock: lock}, nil
}

func (f *folder) unlock() error { return f.lock.Unlock() }
