package worktree

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/worktree/object"
)

// save writes a record whole. It is gob because file names need not be UTF-8.
func save(path string, record any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	return object.WriteFile(path, data.Bytes())
}

// load reads a record, and reports whether there is one.
func load(path string, record any) (found bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return false, unlessMissing(err)
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(record); err != nil {
		return false, fmt.Errorf("%s is damaged (%w); delete it to go on without it", path, err)
	}
	return true, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

const lockPoll = 5 * time.Millisecond

// lock takes a lock that the kernel frees however the process ends, so none is
// ever stale. Goroutines queue for it; only processes poll.
func (r *Repository) lock(ctx context.Context, name string) (unlock func(), err error) {
	path := r.path("locks", key(name))
	stored, _ := r.queues.LoadOrStore(path, make(chan struct{}, 1))
	queue := stored.(chan struct{})
	select {
	case queue <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave, err := r.use(ctx)
	if err != nil {
		<-queue
		return nil, err
	}
	file := flock.New(path)
	unlock = func() {
		_ = file.Close()
		leave()
		<-queue
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil { // Collect removes it
		_, err = file.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
