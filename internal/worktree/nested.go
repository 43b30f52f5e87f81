package worktree

import (
	"context"
	"path/filepath"
	"time"
)

// NestedChanged names the submodules and nested repositories in which a file has
// changed since a time. No snapshot covers them.
func (r *Repository) NestedChanged(ctx context.Context, since time.Time) (left []Left, err error) {
	own, err := r.owner(ctx, Spec{Owner: r.root})
	if err != nil {
		return nil, err
	}
	listed, err := r.list(ctx, own)
	if err != nil {
		return nil, err
	}
	for _, nested := range listed.nested {
		if changedSince(filepath.Join(r.root, nested), since.UnixNano()) {
			left = append(left, Left{nested, "it is a repository of its own, and has changed since the session began; see 'git status' there"})
		}
	}
	return left, nil
}
