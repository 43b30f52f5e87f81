package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Removal says what Remove kept.
type Removal struct {
	// Unmerged are the paths for whose sake the whole worktree was kept.
	Unmerged []string
	// Branches hold commits that the agent made.
	Branches []string
}

// Remove deletes a worktree whose work is merged or empty, and its branch unless
// that has commits of its own. If a check fails it deletes nothing. A worktree
// that is not there is no error. The files leave their place at once, and the
// disk by the time that [Tracker.Close] returns.
func (r *Repository) Remove(ctx context.Context, spec Spec) (kept Removal, err error) {
	c, unlock, err := r.holdChild(ctx, spec.Path)
	if err != nil {
		return kept, err
	}
	defer unlock()
	if c.Path == "" {
		return kept, nil
	}
	own, err := r.locate(ctx)
	if err != nil {
		return kept, err
	}
	unmerged, err := r.unmerged(ctx, c)
	if len(unmerged) > 0 {
		return Removal{Unmerged: unmerged}, nil
	}
	if err == nil {
		kept.Branches, err = r.dismantle(ctx, own, c, r.removeLater)
	}
	if errors.Is(err, ErrNoRepository) { // the person's was just found
		err = fmt.Errorf("its git folder %s is damaged; any commits are on branch %s", c.GitDir, c.Branch)
	}
	return kept, err
}

func (r *Repository) unmerged(ctx context.Context, c child) ([]string, error) {
	if !c.Ready || !exists(c.Path) || !r.HasBaseline(Spec{Path: c.Path}) {
		return nil, nil
	}
	w, err := r.work(ctx, c)
	if err != nil {
		return nil, err
	}
	paths := pathsOf(w.changes)
	for _, left := range w.left {
		paths = append(paths, left.Path)
	}
	return paths, nil
}

// dismantle deletes whatever there is of a worktree, its record last, and
// returns the branches that it keeps. removeFiles is given its folder.
func (r *Repository) dismantle(ctx context.Context, own layout, c child, removeFiles func(string) error) (kept []string, err error) {
	ctx, branch := context.WithoutCancel(ctx), "refs/heads/"+c.Branch
	r.copies.Delete(c.Path)
	if !c.Ready {
		if err := r.awaitOrphans(ctx); err != nil {
			return nil, err
		}
	}
	git, err := r.inCommon(own).disarmed(ctx)
	if err != nil {
		return nil, err
	}
	tip, err := resolve(ctx, git, branch)
	if err != nil {
		return nil, err
	}
	commits := ""
	if tip != "" && tip != c.Start {
		if commits, err = git.lookUp(ctx, "rev-list", "-1", tip, "^"+c.Start); err != nil {
			return nil, err
		}
	}
	if c.Ready && exists(c.GitDir) {
		if kept, err = r.keepHead(ctx, git, c); err != nil {
			return nil, err
		}
	}
	if commits != "" {
		kept = append(kept, c.Branch)
	}
	kept = append(kept, r.otherBranches(c)...)
	if c.Ready {
		if err := r.leaveReceipt(c.Path, kept); err != nil {
			return nil, err
		}
	}
	c.Ready = false
	if err := save(r.childPath(c.Path, "record"), c); err != nil {
		return nil, err
	}
	var checkedOut string // by the person
	err = r.holdingGit(ctx, worktreesLock, func(ctx context.Context) (err error) {
		if err = unlink(own, c); err == nil {
			checkedOut, err = git.lookUp(ctx, "for-each-ref", "--format=%(worktreepath)", branch)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if commits == "" && checkedOut != "" {
		kept = append(kept, c.Branch)
	} else if commits == "" && tip != "" {
		if err := r.runHolding(ctx, branchesLock, git, "update-ref", "--no-deref", "-d", branch, tip); err != nil {
			return nil, err
		}
	}
	if err := removeFiles(c.Path); err != nil {
		return kept, err
	}
	// The baseline goes ahead of the record, so that no new worktree inherits it.
	for _, path := range []string{c.patchPath(), r.intentPath(c.Path), r.childPath(c.Path, "baseline"), r.childPath(c.Path, "written"), r.childPath(c.Path)} {
		if err := removeAll(path); err != nil {
			return kept, err
		}
	}
	return kept, nil
}

// keepHead names the branch that holds the agent's commits, if it left its own.
// Commits on no branch get one.
func (r *Repository) keepHead(ctx context.Context, git call, c child) ([]string, error) {
	head, err := resolve(ctx, r.in(c.tree()), "HEAD")
	if err != nil || head == "" || head == c.Start {
		return nil, err
	}
	on, err := r.in(c.tree()).lookUp(ctx, "symbolic-ref", "--quiet", "HEAD")
	if on = strings.TrimPrefix(on, "refs/heads/"); err != nil || on == c.Branch {
		return nil, err
	}
	if on != "" {
		return []string{on}, nil
	}
	if stray, err := git.lookUp(ctx, "rev-list", "-1", head, "--not", "--branches", "--tags", "--remotes"); err != nil || stray == "" {
		// A removal that a crash cut off may have made the branch already.
		made, _ := git.lookUp(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", head, "refs/heads/"+c.Branch+"-detached*")
		return slices.Collect(strings.FieldsSeq(made)), err
	}
	name, err := freeBranch(ctx, git, c.Branch+"-detached")
	if err == nil {
		err = r.runHolding(ctx, branchesLock, git, "update-ref", "--no-deref", "refs/heads/"+name, head, "")
	}
	return []string{name}, err
}

// unlink deletes the repository's entry for a worktree. git worktree remove
// would believe the worktree's .git file, and prune takes the person's entries too.
func unlink(own layout, c child) error {
	ours, _ := os.Stat(c.Path)
	entries, _ := os.ReadDir(filepath.Join(own.commonDir, "worktrees"))
	for _, entry := range entries {
		at := filepath.Join(own.commonDir, "worktrees", entry.Name())
		named := filepath.Dir(strings.TrimSpace(string(readRegular(filepath.Join(at, "gitdir")))))
		if !filepath.IsAbs(named) {
			named = filepath.Join(at, named)
		}
		halfDeleted := entry.Name() == filepath.Base(c.GitDir) && !exists(filepath.Join(at, "gitdir"))
		if theirs, _ := os.Stat(named); named == c.Path || os.SameFile(ours, theirs) || halfDeleted {
			if err := inFolder(own.commonDir, "worktrees/"+entry.Name(), false, (*os.Root).RemoveAll); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeLater moves a folder away and deletes it there, which takes seconds if
// it is large. What a crash or a failure leaves, Collect takes.
func (r *Repository) removeLater(dir string) error {
	away := r.path("tmp_" + rand.Text())
	if os.Rename(dir, away) != nil { // it may be on another disk, or gone
		return removeAll(dir)
	}
	r.removing.Go(func() { _ = removeAll(away) })
	return nil
}

// removeAll also gets past read-only folders, which package caches have.
func removeAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(at string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(at, 0o700) // RemoveAll says what is still wrong
		}
		return nil
	})
	return os.RemoveAll(path)
}
