package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Prepare makes a linked worktree on a new branch at the owner's HEAD, with the
// owner's files and index as they are now. made is false if it was there
// already. What a crash left half made, it makes again.
func (r *Repository) Prepare(ctx context.Context, spec Spec) (made bool, err error) {
	c, unlock, err := r.holdChild(ctx, spec.Path)
	if err != nil {
		return false, err
	}
	defer unlock()
	if c.Ready && exists(c.Path) {
		return false, nil
	}
	own, err := r.locate(ctx)
	if err != nil {
		return false, err
	}
	if c.Path != "" {
		if _, err := r.dismantle(ctx, own, c, removeAll); err != nil {
			return false, err
		}
	}
	if exists(spec.Path) || !filepath.IsAbs(spec.Path) {
		return false, fmt.Errorf("a worktree needs an absolute path that is free, and %s is not one", spec.Path)
	}
	if err := unlessMissing(os.Remove(r.receiptPath(spec.Path))); err != nil {
		return false, err
	}
	owner, err := r.owner(ctx, spec)
	if err != nil {
		return false, err
	}
	files, err := r.filesToCopy(ctx, owner, spec.Copy)
	if err != nil {
		return false, err
	}
	if c, err = r.link(ctx, own, owner, spec); err == nil {
		err = r.fill(ctx, owner, c, files)
	}
	if err == nil {
		c.Ready = true
		err = save(r.childPath(c.Path, "record"), c)
	}
	if err != nil && c.Path != "" {
		_, undone := r.dismantle(ctx, own, c, removeAll)
		err = errors.Join(err, undone)
	}
	return err == nil, err
}

// inCommon runs git on the part of the repository that all its worktrees share.
func (r *Repository) inCommon(own layout) call {
	git := r.in(tree{r.root, own.commonDir})
	git.options = append(git.options, "-c", "user.name=tutti", "-c", "user.email=tutti@localhost",
		"-c", "core.logAllRefUpdates=false") // on a full disk git leaves the log of a branch that it failed to make
	return git
}

// link makes the branch and an empty worktree. It returns a record, even with an
// error, once there may be something to clean up.
func (r *Repository) link(ctx context.Context, own layout, owner tree, spec Spec) (c child, err error) {
	git := r.inCommon(own)
	if _, err := git.run(ctx, "check-ref-format", "--branch", spec.Branch); err != nil {
		return c, err
	}
	if c.Start, err = resolve(ctx, r.in(owner), "HEAD"); err != nil {
		return c, err
	}
	unborn := c.Start == ""
	if unborn {
		if c.Start, err = emptyCommit(ctx, git); err != nil {
			return c, err
		}
	}
	if git, err = git.disarmed(ctx); err != nil {
		return c, err
	}
	err = r.holdingGit(ctx, branchesLock, func(ctx context.Context) error {
		if c.Branch, err = freeBranch(ctx, git, spec.Branch); err != nil {
			return err
		}
		c.Path = spec.Path
		if err := save(r.childPath(c.Path, "record"), c); err != nil {
			return err
		}
		// The empty old value makes sure that the branch is new.
		_, err := git.run(ctx, "update-ref", "--no-deref", "refs/heads/"+c.Branch, c.Start, "")
		return err
	})
	if err != nil {
		return c, err
	}
	if err := r.runHolding(ctx, worktreesLock, git, "worktree", "add", "--quiet", "--no-checkout", "--", c.Path, c.Branch); err != nil {
		return c, err
	}
	if c.GitDir, err = gitDirOf(c.Path); err == nil && unborn {
		err = r.runHolding(ctx, branchesLock, git, "update-ref", "--no-deref", "-d", "refs/heads/"+c.Branch)
	}
	return c, err
}

// gitDirOf believes a worktree's .git file, so no agent may have been there yet.
func gitDirOf(worktree string) (string, error) {
	text, err := os.ReadFile(filepath.Join(worktree, ".git"))
	if err != nil {
		return "", err
	}
	dir := strings.TrimSuffix(strings.TrimPrefix(string(text), "gitdir: "), "\n")
	if !filepath.IsAbs(dir) { // worktree.useRelativePaths; Join would take ".." back over a link
		dir = worktree + string(filepath.Separator) + dir
	}
	return filepath.EvalSymlinks(dir)
}

// resolve returns the commit that a name stands for, or "".
func resolve(ctx context.Context, git call, name string) (string, error) {
	return git.lookUp(ctx, "rev-parse", "--quiet", "--verify", name)
}

func freeBranch(ctx context.Context, git call, wanted string) (string, error) {
	for n, name := 2, wanted; ; n++ {
		if taken, err := resolve(ctx, git, "refs/heads/"+name); err != nil || taken == "" {
			return name, err
		}
		name = fmt.Sprint(wanted, "-", n)
	}
}

// emptyCommit gives git something to make a worktree at, in a repository without commits.
func emptyCommit(ctx context.Context, git call) (string, error) {
	empty, err := git.lookUp(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return git.lookUp(ctx, "commit-tree", "--no-gpg-sign", "-m", "Nothing", empty)
}

// fill copies files instead of checking them out, which would run filters.
func (r *Repository) fill(ctx context.Context, owner tree, c child, files []string) error {
	index, err := indexFiles(owner.gitDir)
	if err != nil {
		return err
	}
	if _, err := copyFiles(ctx, owner.gitDir, c.GitDir, index, nil); err != nil {
		return err
	}
	var known map[string]entry
	if latest := r.latest.Load(); latest != nil && owner.dir == r.root {
		known = latest.Files
	}
	copies, err := copyFiles(ctx, owner.dir, c.Path, files, known)
	r.copies.Store(c.Path, copies)
	return err
}

// filesToCopy returns the owner's files, what the globs match, and the folders
// of submodules, which git would otherwise show as deleted.
func (r *Repository) filesToCopy(ctx context.Context, owner tree, globs []string) ([]string, error) {
	listed, err := r.list(ctx, owner)
	if err != nil {
		return nil, err
	}
	matched, err := r.matching(ctx, owner.dir, globs)
	return slices.Concat(listed.files, listed.others(matched)), err
}

// matching returns what the globs match in the tree at top, with all that is below it.
func (r *Repository) matching(ctx context.Context, top string, globs []string) (matched []string, err error) {
	state := r.stateIn(top)
	for _, glob := range globs {
		matches, err := expand(top, glob)
		if err != nil {
			return nil, fmt.Errorf("worktree.copy: %q: %w", glob, err)
		}
		for _, match := range matches {
			err := filepath.WalkDir(filepath.Join(top, match), func(at string, d fs.DirEntry, _ error) error {
				if file, _ := inside(top, at); !through(file, ".git") && (state == "" || !under(file, state)) {
					matched = append(matched, file)
				} else if d != nil && d.IsDir() {
					return fs.SkipDir
				}
				return ctx.Err()
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return matched, nil
}
