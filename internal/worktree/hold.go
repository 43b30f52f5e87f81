package worktree

import (
	"context"
	"errors"
	"time"
)

// ErrTurnRunning says that a session's history cannot change just now.
var ErrTurnRunning = errors.New("a turn of this session is running; wait for it to end, or interrupt it")

// lockRunning takes the lock that a turn gives up as soon as it ends. It comes
// before the session's lock, which a turn keeps until it is stored.
func (h history) lockRunning(ctx context.Context) (unlock func(), err error) {
	return h.repo.lock(ctx, "running "+h.dir)
}

// hold takes the session's lock, unless a turn is running. It waits for one
// that has ended, and finishes one that a crash cut off.
func (h history) hold(ctx context.Context) (unlock func(), err error) {
	if err := h.repo.ensure(); err != nil {
		return nil, err
	}
	done, err := h.repo.use(ctx) // a wait for Collect is not one for a turn
	if err != nil {
		return nil, err
	}
	defer done()
	brief, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	leave, err := h.lockRunning(brief)
	if err != nil {
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			err = ErrTurnRunning
		}
		return nil, err
	}
	defer leave()
	if unlock, err = h.repo.lock(ctx, h.dir); err != nil {
		return nil, err
	}
	if err := h.recover(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// watch is hold for one who only reads. Of a running turn it returns what is recorded so far.
func (h history) watch(ctx context.Context) (running *journal, unlock func(), err error) {
	if unlock, err = h.hold(ctx); errors.Is(err, ErrTurnRunning) {
		running, _, err = h.replay()
		unlock = func() {}
	}
	return running, unlock, err
}
