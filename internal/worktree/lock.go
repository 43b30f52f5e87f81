package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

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

// Every isolated agent queues at these locks, so as little as can be is done under them.
const (
	// Git gives up quickly on references that another git is changing.
	branchesLock = "branches"
	// Git fails on a sibling that another git has half made.
	worktreesLock = "worktrees"
)

// holding waits for a lock until ctx ends, and then does all of its work.
func (r *Repository) holding(ctx context.Context, lock string, work func(context.Context) error) error {
	unlock, err := r.lock(ctx, lock)
	if err != nil {
		return err
	}
	defer unlock()
	return work(context.WithoutCancel(ctx))
}

// holdingGit is holding, for work that runs git. A git outlives a tutti that is
// killed, so it inherits a second lock, which the next holder waits for.
func (r *Repository) holdingGit(ctx context.Context, lock string, work func(context.Context) error) error {
	return r.holding(ctx, lock, func(ctx context.Context) error {
		return bequeathing(ctx, r.path("locks", key("git "+lock)), work)
	})
}

// awaitOrphans waits for what git may still be doing for a killed process.
func (r *Repository) awaitOrphans(ctx context.Context) error {
	nothing := func(context.Context) error { return nil }
	return errors.Join(r.holdingGit(ctx, branchesLock, nothing), r.holdingGit(ctx, worktreesLock, nothing))
}

func (r *Repository) runHolding(ctx context.Context, lock string, git call, args ...string) error {
	return r.holdingGit(ctx, lock, func(ctx context.Context) error {
		_, err := git.run(ctx, args...)
		return err
	})
}
