package natsbus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// The errors of Checkpoint that trying again will not mend.
var (
	ErrNoCheckpoint      = errors.New("there is no such checkpoint")
	ErrDamagedCheckpoint = errors.New("the checkpoint does not match its digest")
)

func (b *Bus) checkpoints(ctx context.Context) (jetstream.ObjectStore, error) {
	name := b.cfg.CheckpointsBucket
	return obtain(b, "object store "+name, jetstream.ErrBucketNotFound,
		func() (jetstream.ObjectStore, error) { return b.js.ObjectStore(ctx, name) },
		func() (jetstream.ObjectStore, error) {
			return b.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: name, Replicas: b.cfg.Replicas})
		})
}

// PutCheckpoint stores data under name, in place of what was there.
func (b *Bus) PutCheckpoint(ctx context.Context, name string, data []byte) error {
	store, err := b.checkpoints(ctx)
	if err != nil {
		return err
	}
	if _, err := store.PutBytes(ctx, name, data); err != nil {
		return fmt.Errorf("store the checkpoint %s: %w", name, err)
	}
	return nil
}

// Checkpoint returns what is stored under name.
func (b *Bus) Checkpoint(ctx context.Context, name string) ([]byte, error) {
	store, err := b.checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	data, err := store.GetBytes(ctx, name)
	switch {
	case err == nil:
		return data, nil
	case errors.Is(err, jetstream.ErrObjectNotFound):
		err = ErrNoCheckpoint
	case errors.Is(err, jetstream.ErrDigestMismatch), errors.Is(err, jetstream.ErrBadObjectMeta):
		err = ErrDamagedCheckpoint
	}
	return nil, fmt.Errorf("load the checkpoint %s: %w", name, err)
}
