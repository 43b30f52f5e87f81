package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
	"github.com/tutti/tutti/internal/worktree"
)

// Found is a session's Summary, and a Snippet of where a search matched.
type Found = store.Found

// Search is Sessions for those that hold every word of query, in any letter
// case: in the id, the title, the prompts to the lead or the text of its replies.
func (r *Runtime) Search(ctx context.Context, query string, everywhere bool, limit int) ([]Found, error) {
	switch offer := r.offer(); {
	case !everywhere:
		return r.store.Search(ctx, r.places.Dir, query, limit)
	case offer != nil:
		offered, err := r.store.ListBelow(offer.Dirs, -1)
		if err != nil {
			return nil, err
		}
		return r.store.SearchAmong(ctx, offered, query, limit)
	}
	return r.store.Search(ctx, "", query, limit)
}

// Fork stores a new session with a copy of another's log and undo history. The
// original may be open. Its unfinished work is cancelled in the copy.
func (r *Runtime) Fork(session Summary) (Summary, error) {
	original, err := r.store.Reader(session.ID)
	if err != nil {
		return Summary{}, err
	}
	log, err := r.store.Create(session.Dir)
	if err != nil {
		return Summary{}, err
	}
	if err := errors.Join(r.fork(session, original, log), log.Close()); err != nil {
		return Summary{}, fmt.Errorf("cannot fork session %s: %w", session.ID, err)
	}
	return r.store.Find(log.ID())
}

// fork writes the log last and in one transaction, since that lists the session.
func (r *Runtime) fork(session Summary, original *store.Reader, log *store.Log) error {
	places, err := r.placesOf(&session)
	if err != nil {
		return err
	}
	state, snapshot, err := stateOf(original)
	if err != nil {
		return err
	}
	start := store.Start{Of: original, Through: state.Seq, Snapshot: snapshot}
	var endings []turn.Input
	if state.Lead().Open || state.OpenJobs > 0 {
		endings = append(endings, turn.Cancel{Agent: Lead})
	}
	for _, lesson := range slices.Sorted(maps.Keys(state.Lessons)) { // they are the original's to do
		endings = append(endings, turn.Learnt{Lesson: lesson})
	}
	ending := state.Step(time.Now(), endings...).Events
	if err := worktree.Open(worktree.NewGit(r.environ, places.Root), places.Root, places.State).Fork(session.ID, log.ID()); err != nil {
		return err
	}
	heading := store.Heading{Title: "(fork) " + cmp.Or(session.Title, session.ID), Status: string(Done), Cost: state.Usage.Cost()}
	if state.Last != nil {
		heading.Status = string(state.Last.Status)
	}
	if err := log.Fork(heading, start, ending); err != nil {
		return err
	}
	return log.Sync()
}

// stateOf loads a session that may be open elsewhere, and returns the snapshot that it used.
func stateOf(log *store.Reader) (state *turn.State, snapshot []byte, err error) {
	if snapshot, err = log.Snapshot(); err == nil {
		state, err = turn.Load(snapshot, func(seq int64) iter.Seq2[*Event, error] { return log.Events("", seq) })
	}
	return state, snapshot, err
}
