package tutti

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/worktree"
)

type (
	// Changes are what one agent changed, or several whose commands ran at once.
	Changes = worktree.Changes
	// Applied says which files an undo or a redo changed, and which it had to leave.
	Applied = worktree.Applied
	// ConflictError says that later edits are in the way, so nothing was changed.
	ConflictError = worktree.ConflictError
)

// Diff returns a session's changes to files, by agent, less those that were undone.
func (r *Runtime) Diff(ctx context.Context, session Summary) ([]Changes, error) {
	return inRepository(ctx, r, session, (*worktree.Repository).Diff)
}

// Undo takes back the session's latest turn that changed files, and keeps what
// was edited since. Called again, it goes further back.
func (r *Runtime) Undo(ctx context.Context, session Summary) (Applied, error) {
	if err := r.allowsChange(session.Dir, "undo"); err != nil {
		return Applied{}, err
	}
	return inRepository(ctx, r, session, func(repo *worktree.Repository, ctx context.Context, id string) (Applied, error) {
		applied, err := repo.Undo(ctx, id)
		if err != nil {
			return applied, err
		}
		for first, unread := range r.Log(session) {
			if unread == nil {
				nested, _ := repo.NestedChanged(ctx, first.Time) // the undo stands
				applied.Left = append(applied.Left, nested...)
			}
			break
		}
		return applied, nil
	})
}

// Redo takes back the latest Undo.
func (r *Runtime) Redo(ctx context.Context, session Summary) (Applied, error) {
	if err := r.allowsChange(session.Dir, "redo"); err != nil {
		return Applied{}, err
	}
	return inRepository(ctx, r, session, (*worktree.Repository).Redo)
}

func inRepository[T any](ctx context.Context, r *Runtime, session Summary,
	do func(*worktree.Repository, context.Context, string) (T, error),
) (result T, err error) {
	places, err := r.placesOf(&session)
	if err != nil {
		return result, err
	}
	result, err = do(worktree.Open(worktree.NewGit(r.environ, places.Root), places.Root, places.State), ctx, session.ID)
	if errors.Is(err, worktree.ErrNoGit) || errors.Is(err, worktree.ErrNoRepository) {
		err = usage(err)
	}
	return result, err
}
