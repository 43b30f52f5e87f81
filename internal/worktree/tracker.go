package worktree

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Tracker records which of a session's agents changed which files, turn by
// turn. Without git or a repository it does nothing.
type Tracker struct {
	history history
	usable  func() bool

	mu      sync.Mutex // also guards the turns
	turn    *turn      // the latest, perhaps ended
	running map[int]span
	spans   int
	closed  bool
}

// Track does no work. One process at a time may track a session.
func (r *Repository) Track(session string) *Tracker {
	return &Tracker{history: r.history(session), usable: sync.OnceValue(func() bool { return r.Check() == nil }), running: map[int]span{}}
}

// BeginTurn ends the open turn, if any, and prepares the next in the
// background. It returns at once.
func (t *Tracker) BeginTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.turn = t.follow(t.turn)
	}
}

// EndTurn waits until the turn's changes are recorded. It waits for no snapshot
// unless a command has run since the last.
func (t *Tracker) EndTurn() error {
	t.mu.Lock()
	turn := t.turn
	turn.end()
	t.mu.Unlock()
	if turn == nil {
		return nil
	}
	<-turn.finished
	t.mu.Lock()
	defer t.mu.Unlock()
	return turn.report()
}

// Close ends the turn, and tracks nothing more.
func (t *Tracker) Close() error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	return t.EndTurn()
}

// Writing says that an agent is about to write the file at path, which is
// absolute and has no links, or to run a command if path is "". It returns once
// the turn's before-picture exists; with no turn open, it opens one. Paths
// outside the working tree are not tracked.
//
// done is never nil, and is to be called when the writing has stopped. An error
// means that the write may not be undoable; a turn reports each failure once.
func (t *Tracker) Writing(ctx context.Context, agent, path string) (done func(), err error) {
	if path == "" {
		return t.writing(ctx, agent, nil)
	}
	if file, ok := inside(t.history.repo.root, path); ok && ordinary(file) {
		return t.writing(ctx, agent, []string{file})
	}
	return func() {}, nil
}

// writing takes sorted paths.
func (t *Tracker) writing(ctx context.Context, agent string, paths []string) (done func(), err error) {
	nothing := func() {}
	if !t.usable() {
		return nothing, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	turn, err := t.await(ctx)
	if turn == nil {
		return nothing, err
	}
	if turn.journal == nil {
		return nothing, turn.report()
	}
	t.spans++
	s := span{ID: t.spans, Agent: agent, Paths: paths}
	if paths == nil {
		t.running[s.ID] = s
	}
	turn.begin(s)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, s.ID)
		t.turn.stop(s.ID)
	}, turn.report()
}

// await returns the open turn once it is ready, and lets go of the lock meanwhile.
func (t *Tracker) await(ctx context.Context) (*turn, error) {
	for !t.closed {
		if t.turn == nil || t.turn.ended.Err() != nil {
			t.turn = t.follow(t.turn)
		}
		turn := t.turn
		if turn.opened {
			return turn, nil
		}
		turn.hurry()
		t.mu.Unlock()
		select {
		case <-turn.ready:
		case <-ctx.Done():
		}
		t.mu.Lock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

// report returns the turn's failures that nobody has been told of.
func (u *turn) report() error {
	err := errors.Join(u.failures...)
	if u.failures = nil; err != nil {
		return fmt.Errorf("this turn's changes may not be undoable: %w", err)
	}
	return nil
}
