package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
)

// SessionOf returns the id with which a worktree's name starts.
func SessionOf(worktree string) string {
	id, _, _ := strings.Cut(filepath.Base(worktree), "-")
	return id
}

// Worktrees returns the paths of the repository's worktrees, half-made ones included.
func (r *Repository) Worktrees() (paths []string) {
	for _, folder := range r.entries("children") {
		var c child
		if found, _ := load(filepath.Join(folder, "record"), &c); found {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Unmerged returns the files for whose sake Remove would keep a worktree.
func (r *Repository) Unmerged(ctx context.Context, path string) ([]string, error) {
	c, unlock, err := r.holdChild(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return r.unmerged(ctx, c)
}

// Discard deletes a worktree whatever it holds, also if the repository is gone.
// It returns the branches that it keeps for their commits.
func (r *Repository) Discard(ctx context.Context, path string) (branches []string, err error) {
	c, unlock, err := r.holdChild(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if c.Path == "" {
		return nil, nil
	}
	if !exists(filepath.Join(r.root, ".git")) {
		return nil, errors.Join(Erase(path), removeAll(r.childPath(path)))
	}
	own, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	e, err := r.edit(ctx, r.root) // takes back half a merge, while the records for that are there
	if err != nil {
		return nil, err
	}
	e.close()
	return r.dismantle(ctx, own, c, removeAll)
}

// Erase deletes the files of a worktree that no repository knows.
func Erase(path string) error {
	return errors.Join(removeAll(path), removeAll(child{Path: path}.patchPath()))
}
