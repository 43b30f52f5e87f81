package tutti

import (
	"context"
	"fmt"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/recall"
	"github.com/tutti/tutti/internal/secret"
)

type (
	// RecallQuery is a search of past sessions, skills and memories.
	RecallQuery = recall.Query
	// Hit is something that Recall found.
	Hit = recall.Hit
)

// MaxHits is the most that Recall returns.
const MaxHits = recall.MaxLimit

// FormatHits writes hits for a model or a person.
func FormatHits(hits []Hit) string { return recall.Format(hits) }

// Recall indexes what is new, and returns the best hits first.
func (r *Runtime) Recall(ctx context.Context, q RecallQuery) ([]Hit, error) {
	return r.index().Search(ctx, q)
}

// RebuildIndex discards Recall's index, and indexes this project anew.
func (r *Runtime) RebuildIndex(ctx context.Context) error {
	return r.index().Rebuild(ctx)
}

// Delete erases a session that is not open: its log, the output of its commands
// and what Recall knows of it. Its forks stay, and until Prune its worktrees and snapshots.
func (r *Runtime) Delete(session Summary) error {
	return r.erase(r.index(), session.ID, func() error { return nil })
}

// erase deletes a session, unless check fails. Nobody can open it meanwhile.
func (r *Runtime) erase(index *recall.Index, id string, check func() error) error {
	err := r.store.DeleteIf(id, func() error {
		if err := check(); err != nil {
			return err
		}
		if err := index.Forget(id); err != nil { // before, so that a crash leaves no entries of a session that is gone
			return fmt.Errorf("cannot delete session %s: %w", id, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return index.Forget(id) // a search may have indexed it meanwhile
}

func (r *Runtime) index() *recall.Index {
	return recall.New(recall.Config{State: r.places.State, Root: r.places.Root, Store: r.store, Redactor: r.redactor(), Documents: r.documents})
}

// redactor knows the secrets that are kept out of the output of commands.
func (r *Runtime) redactor() *secret.Redactor {
	cfg, _, _ := config.Load(r.places) // the built-in keys are covered even so
	return secret.New(host.Config{Places: r.places, Settings: cfg, Environ: r.environ}.Secrets())
}
