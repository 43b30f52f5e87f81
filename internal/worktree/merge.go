package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"

	"github.com/tutti/tutti/internal/worktree/object"
)

// work is what an isolated agent has changed since its baseline.
type work struct {
	base    *picture
	now     *picture
	changes []change
	left    []Left
}

func (r *Repository) work(ctx context.Context, c child) (w work, err error) {
	if err := r.finishReply(ctx, c); err != nil {
		return w, err
	}
	if w.base, err = r.baseline(c.Path); err != nil {
		return w, err
	}
	paths := w.base.paths()
	if w.now, err = r.take(ctx, c.tree(), w.base.Files, paths); err != nil {
		return w, err
	}
	for file := range w.now.Files {
		if _, listed := w.base.Files[file]; !listed {
			paths = append(paths, file)
		}
	}
	for _, file := range paths {
		found := w.now.Files[file]
		switch c := (change{Path: file, From: w.base.Files[file].Version, To: found.Version}); {
		case c.From.same(c.To):
		case !w.base.knows(file):
			if found.Stamp.Changed >= w.base.Began {
				w.left = append(w.left, Left{file, "it was ignored when the work began"})
			}
		case c.opaque():
			w.left = append(w.left, leftOpaque(file))
		case isControl(file):
			w.left = append(w.left, Left{file, "it would change git's or tutti's own files"})
		default:
			w.changes = append(w.changes, c)
		}
	}
	for _, nested := range w.now.Nested {
		if !w.base.Unseen[nested] || changedSince(filepath.Join(c.Path, nested), w.base.Began) {
			w.left = append(w.left, Left{nested, "it is a repository of its own"})
		}
	}
	slices.SortFunc(w.changes, byPath)
	slices.SortFunc(w.left, func(a, b Left) int { return strings.Compare(a.Path, b.Path) })
	return w, nil
}

// changedSince reports whether any file of a nested repository is newer than a time.
func changedSince(dir string, since int64) bool {
	return nil != filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			if err == nil && d.Name() == ".git" {
				return fs.SkipDir
			}
			return err
		}
		if info, err := d.Info(); err != nil || stampOf(info).Changed >= since {
			return errChanged
		}
		return nil
	})
}

// Merge brings an isolated agent's changes into its owner's files, three-way:
// all of them, or with a [*ConflictError] none. A later Merge brings only what
// is new. The changes belong to no session; see [Tracker.Merge].
func (r *Repository) Merge(ctx context.Context, spec Spec) (Applied, error) {
	return r.merge(ctx, spec, func([]string) func() { return func() {} })
}

// Merge is [Repository.Merge], with the files that it writes in the person's
// tree recorded as the agent's. It needs no Writing around it.
func (t *Tracker) Merge(ctx context.Context, agent string, spec Spec) (Applied, error) {
	return t.history.repo.merge(ctx, spec, func(paths []string) func() {
		done, err := t.writing(ctx, agent, paths)
		if err != nil && ctx.Err() == nil { // it is reported later; the work is merged all the same
			t.mu.Lock()
			defer t.mu.Unlock()
			t.turn.fail(errors.Unwrap(err))
		}
		return done
	})
}

func (r *Repository) merge(ctx context.Context, spec Spec, announce func(paths []string) (done func())) (Applied, error) {
	c, unlock, err := r.holdReady(ctx, spec.Path)
	if err != nil {
		return Applied{}, err
	}
	defer unlock()
	owner, err := r.owner(ctx, spec)
	if err != nil {
		return Applied{}, err
	}
	w, err := r.work(ctx, c)
	if err != nil {
		return Applied{}, err
	}
	e, err := r.edit(ctx, owner.dir)
	if err != nil {
		return Applied{}, err
	}
	defer e.close()
	e.left = w.left
	if err := e.add(ctx, w.changes, func() ([]change, error) { return r.arrivals(ctx, owner, w.base) }); err != nil {
		return Applied{}, err
	}
	steps, err := e.steps()
	if err != nil {
		return Applied{}, err
	}
	if owner.dir != r.root {
		err = r.note(ctx, owner.dir, pathsOf(steps))
	} else if len(steps) > 0 {
		defer announce(pathsOf(steps))()
	}
	if err != nil || ctx.Err() != nil {
		return Applied{}, cmp.Or(err, ctx.Err())
	}
	for _, c := range w.changes {
		w.base.Files[c.Path] = w.now.Files[c.Path]
	}
	if len(steps) > 0 {
		w.base.Merged = pathsOf(steps)
	}
	return e.commit(steps, r.childPath(c.Path, "baseline"), w.base)
}

// arrivals returns the owner's files that a baseline lacks, as additions.
func (r *Repository) arrivals(ctx context.Context, owner tree, base *picture) (added []change, err error) {
	p, err := r.takeOwner(ctx, owner)
	if err != nil {
		return nil, err
	}
	for file, found := range p.Files {
		if !base.Files[file].Version.exists() && !isControl(file) {
			added = append(added, change{Path: file, To: found.Version})
		}
	}
	return added, nil
}

// Patch saves what Merge would bring as a patch for git apply, next to the
// worktree. It returns the file's path, or "" if no change fits in one.
func (r *Repository) Patch(ctx context.Context, spec Spec) (path string, changes Changes, err error) {
	c, unlock, err := r.holdReady(ctx, spec.Path)
	if err != nil {
		return "", changes, err
	}
	defer unlock()
	w, err := r.work(ctx, c)
	if err != nil {
		return "", changes, err
	}
	changes, err = r.describe(ctx, w.changes, "--binary")
	if changes.Left = w.left; err != nil || changes.Patch == "" {
		return "", changes, err
	}
	return c.patchPath(), changes, object.WriteFile(c.patchPath(), []byte(changes.Patch))
}

func (c child) patchPath() string { return c.Path + ".patch" }

func isControl(file string) bool {
	return through(file, ".git") || through(file, ".tutti") || guard.NamesControl(file)
}
