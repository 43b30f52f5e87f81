package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Tracker records which of a session's agents changed which files, turn by
// turn. Without git or a repository it does nothing.
type Tracker struct {
	history history
	usable  func() bool

	mu        sync.Mutex // also guards the turns
	turn      *turn      // the latest, perhaps ended
	recording *turn      // the one whose journal is open, if any
	running   map[int]writer
	spans     int
	telling   *undoings // what Undone last reported, until a turn stores it
	closed    bool
}

// writer is a span that has not ended. Its context ends when it is told to stop.
type writer struct {
	span
	ctx context.Context
}

// Track does no work. One process at a time may track a session.
func (r *Repository) Track(session string) *Tracker {
	return &Tracker{history: r.history(session), usable: sync.OnceValue(func() bool { return r.Check() == nil }), running: map[int]writer{}}
}

// BeginTurn ends the open turn, if any, and prepares that of a new prompt in
// the background. It returns at once. mark is the prompt's number, for
// UndoSince: it only grows, or is 0 for none.
func (t *Tracker) BeginTurn(mark int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.turn = t.follow(t.turn, &mark)
	}
}

// EndTurn returns at once. The turn is stored in the background, with what its
// interrupted commands write as they die. A later Writing or Close reports a failure.
func (t *Tracker) EndTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turn.end()
}

// Close ends the turn, waits until it is stored and removed worktrees are deleted,
// and tracks nothing more. Stop the commands first. It waits for no snapshot
// unless one has run since the last.
func (t *Tracker) Close() error {
	defer t.history.repo.removing.Wait()
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	return t.Flush()
}

// Flush ends the turn, and waits until it is stored.
func (t *Tracker) Flush() error { return t.flush(context.Background()) }

func (t *Tracker) flush(ctx context.Context) error {
	t.mu.Lock()
	turn := t.turn
	turn.end()
	t.mu.Unlock()
	if turn == nil {
		return nil
	}
	select {
	case <-turn.finished:
	case <-ctx.Done():
		return ctx.Err()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return turn.report()
}

// Writing says that an agent is about to write the file at path, which is
// absolute and has no links, or to run a command if path is "". It returns once
// what is there has been pictured. With no turn open, it continues the session's
// latest, unless that was undone. Paths outside the working tree are not tracked.
//
// Cancel ctx if the command is told to stop, so that its turn waits for it.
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
	turn, err := t.await(ctx, paths == nil)
	if turn == nil {
		return nothing, err
	}
	if turn.journal == nil {
		return nothing, turn.report()
	}
	t.spans++
	s := span{ID: t.spans, Agent: agent, Paths: paths}
	t.running[s.ID] = writer{s, ctx}
	turn.begin(s)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, s.ID)
		if t.recording != nil {
			t.recording.stop(s.ID)
		}
	}, turn.report()
}

// await returns the open turn once it is ready for a write or a command, and
// lets go of the lock meanwhile.
func (t *Tracker) await(ctx context.Context, command bool) (*turn, error) {
	for looked := false; !t.closed && ctx.Err() == nil; {
		if t.turn == nil || t.turn.ended.Err() != nil {
			t.turn = t.follow(t.turn, nil)
		}
		turn := t.turn
		ready := turn.ready
		switch {
		case !turn.opened:
			turn.hurry()
		case command && !looked && turn.unwatched():
			ready, looked = turn.look(), true
		default:
			return turn, nil
		}
		t.mu.Unlock()
		select {
		case <-ready:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	return nil, ctx.Err()
}

func (t *Tracker) anyRunning(match func(writer) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.running)), match)
}

// report returns the turn's failures that nobody has been told of.
func (u *turn) report() error {
	err := errors.Join(u.failures...)
	if u.failures = nil; err != nil {
		return fmt.Errorf("this turn's changes may not be undoable: %w", err)
	}
	return nil
}
