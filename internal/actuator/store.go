package actuator

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/headroom-project/headroom/pkg/stream"
)

const recordVersion = 1

// A record is the newest command that a target has accepted, and whether it is settled.
type record struct {
	Command stream.Command
	Done    bool
}

type recordFile struct {
	Version int             `json:"version"`
	Command json.RawMessage `json:"command"`
	Done    bool            `json:"done"`
}

// A store keeps a record for each target on the local disk, where it needs no broker.
type store struct {
	dir  string
	lock *flock.Flock
}

func openStore(dir string) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the actuator's data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another actuator; stop that one, or choose another data folder", dir)
	}
	return &store{dir: dir, lock: lock}, nil
}

func (s *store) close() { s.lock.Close() }

// path is a hash, since a name may be too long for a file, or differ from another only by case.
func (s *store) path(target string) string {
	sum := sha256.Sum256([]byte(target))
	return filepath.Join(s.dir, fmt.Sprintf("%x.json", sum[:16]))
}

func (s *store) load(target string) (record, error) {
	data, err := os.ReadFile(s.path(target))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	var file recordFile
	var cmd stream.Command
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Version > recordVersion {
		err = errors.New("it was written by a later release")
	}
	if err == nil {
		cmd, err = stream.DecodeCommand(file.Command)
	}
	if err != nil {
		return record{}, fmt.Errorf("cannot read the last command for %q in %s (delete the file to start without it): %w", target, s.path(target), err)
	}
	return record{Command: cmd, Done: file.Done}, nil
}

func (s *store) save(target string, r record) error {
	cmd, err := stream.EncodeCommand(r.Command)
	if err != nil {
		return err
	}
	data, err := json.Marshal(recordFile{Version: recordVersion, Command: cmd, Done: r.Done})
	if err == nil {
		err = renameio.WriteFile(s.path(target), data, 0o600, renameio.WithTempDir(s.dir))
	}
	if err != nil {
		return fmt.Errorf("save the last command for %q: %w", target, err)
	}
	return nil
}
