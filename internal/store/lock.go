package store

import (
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy says that another process has the session open.
var ErrBusy = errors.New("it is open in another tutti process")

// acquire takes a lock that the kernel frees however the process ends.
func acquire(path string, patience time.Duration) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			err = ErrBusy
		}
		return nil, err
	}
	return lock, nil
}

// held reports whether some process holds the lock at path.
func held(path string) bool {
	lock := flock.New(path)
	defer func() { _ = lock.Close() }()
	got, err := lock.TryRLock()
	return err == nil && !got
}
