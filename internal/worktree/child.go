package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ErrNoWorktree says that a worktree was never made, or has been removed.
var ErrNoWorktree = errors.New("there is no such worktree: it was merged and removed, or never made")

// Spec describes an isolated agent's worktree. Paths are absolute.
type Spec struct {
	// Owner is the root of the owner's files: the repository's, or another Spec's Path.
	Owner string
	// Path is where the worktree is. It need not exist, nor its parent.
	Path string
	// Branch is the new branch. If the name is taken, a number is added.
	Branch string
	// Copy are globs, from Owner, of ignored files and folders to bring along.
	Copy []string
	// Private, if set, reports whether a file must stay on this machine. Seal heeds it for those that git does not track.
	Private func(file string) bool
}

// child is what tutti knows of a worktree, kept where the agent cannot reach.
type child struct {
	Path, GitDir, Branch string
	// Start is the commit that the branch began at.
	Start string
	// Ready is false while the worktree is being made or removed.
	Ready bool
}

func (c child) tree() tree { return tree{c.Path, c.GitDir} }

func (r *Repository) childPath(dir string, parts ...string) string {
	return r.path("children", key(dir), filepath.Join(parts...))
}

// holdChild takes the lock on a worktree, and loads its record if it has one.
func (r *Repository) holdChild(ctx context.Context, dir string) (c child, unlock func(), err error) {
	if err := r.ensure(); err != nil {
		return c, nil, err
	}
	if unlock, err = r.lock(ctx, "child "+dir); err != nil {
		return c, nil, err
	}
	if _, err := load(r.childPath(dir, "record"), &c); err != nil {
		unlock()
		return c, nil, err
	}
	return c, unlock, nil
}

// holdReady is holdChild for a worktree that must be there.
func (r *Repository) holdReady(ctx context.Context, dir string) (child, func(), error) {
	c, unlock, err := r.holdChild(ctx, dir)
	if err == nil && !c.Ready {
		unlock()
		return c, nil, ErrNoWorktree
	}
	return c, unlock, err
}

// owner returns the tree that a worktree comes from and merges into.
func (r *Repository) owner(ctx context.Context, spec Spec) (tree, error) {
	if spec.Owner == r.root {
		own, _ := r.locate(ctx) // files can be merged without it
		return tree{r.root, own.gitDir}, nil
	}
	var c child
	if _, err := load(r.childPath(spec.Owner, "record"), &c); err != nil {
		return tree{}, err
	}
	if !c.Ready {
		return tree{}, fmt.Errorf("the owner's files at %s: %w", spec.Owner, ErrNoWorktree)
	}
	return c.tree(), nil
}

// takeOwner makes a picture of an owner's tree.
func (r *Repository) takeOwner(ctx context.Context, owner tree) (*picture, error) {
	if owner.dir == r.root {
		return r.takeRoot(ctx, nil)
	}
	var base picture
	if _, err := load(r.childPath(owner.dir, "baseline"), &base); err != nil {
		return nil, err
	}
	return r.take(ctx, owner, base.Files, nil)
}

// Baseline marks the worktree's files as they are now as not the agent's work.
// Call it before the agent starts. It does nothing a second time.
func (r *Repository) Baseline(ctx context.Context, spec Spec) error {
	c, unlock, err := r.holdReady(ctx, spec.Path)
	if err != nil {
		return err
	}
	defer unlock()
	if r.HasBaseline(spec) {
		return nil
	}
	stored, _ := r.copies.LoadAndDelete(spec.Path)
	known, _ := stored.(map[string]entry) // nil after a crash, which only costs time
	p, err := r.take(ctx, c.tree(), known, nil)
	if err != nil {
		return err
	}
	return save(r.childPath(spec.Path, "baseline"), p)
}

// HasBaseline reports whether Baseline has been called since Prepare made the worktree.
func (r *Repository) HasBaseline(spec Spec) bool { return exists(r.childPath(spec.Path, "baseline")) }

// WritingIn says that a file tool is about to write path, which is absolute, in
// a worktree. The file will be merged even if git ignores it.
func (r *Repository) WritingIn(ctx context.Context, spec Spec, path string) error {
	if err := r.Check(); err != nil {
		return err
	}
	if file, ok := inside(spec.Path, path); ok && ordinary(file) && r.HasBaseline(spec) {
		leave, err := r.use(ctx)
		if err != nil {
			return err
		}
		defer leave()
		return r.note(ctx, spec.Path, []string{file})
	}
	return nil
}

// note keeps what files of a worktree held before they were first written.
func (r *Repository) note(ctx context.Context, dir string, files []string) error {
	for _, file := range files {
		if path := r.childPath(dir, "written", key(file)); !exists(path) {
			found, err := r.readFiles(ctx, dir, []string{file}, nil)
			if err != nil {
				return err
			}
			if err := save(path, sighting{Path: file, Entry: found[0]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// baseline loads a worktree's baseline, with the noted files added.
func (r *Repository) baseline(dir string) (*picture, error) {
	base := &picture{Files: map[string]entry{}}
	if found, err := load(r.childPath(dir, "baseline"), base); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("the worktree %s was never set up, so it holds no work", dir)
	}
	notes, err := os.ReadDir(r.childPath(dir, "written"))
	if unlessMissing(err) != nil {
		return nil, err
	}
	for _, note := range notes {
		if len(note.Name()) != len(key("")) { // one that a crash cut short
			continue
		}
		var first sighting
		if _, err := load(r.childPath(dir, "written", note.Name()), &first); err != nil {
			return nil, err
		}
		if _, listed := base.Files[first.Path]; !listed {
			if base.knows(first.Path) { // to have been absent
				first.Entry = entry{}
			}
			base.Files[first.Path] = first.Entry
		}
	}
	return base, nil
}
