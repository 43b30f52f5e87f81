package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/internal/worktree/object"
)

// draft is the name under which a file is written before it takes its own.
const draft = ".tutti-draft"

// Applied says what a merge, an undo or a redo did.
type Applied struct {
	// Files were written or deleted.
	Files []string `json:"files,omitempty"`
	// Left were passed over.
	Left []Left `json:"left,omitempty"`
}

// edit is the sole right to apply changes to a tree: all of them, or none.
type edit struct {
	plan
	unlock func()
}

// intent is stored before an edit's first write. The edit counts once its
// record has left Staged for its real name; until then it is taken back.
type intent struct {
	Steps  []change
	Staged string
}

// edit waits for its turn at the tree, and takes back an edit that a crash cut off.
func (r *Repository) edit(ctx context.Context, top string) (*edit, error) {
	unlock, err := r.lock(ctx, "edit "+top)
	if err != nil {
		return nil, err
	}
	return r.editAlone(top, unlock)
}

// editAlone is edit for one whom nobody else can disturb.
func (r *Repository) editAlone(top string, unlock func()) (*edit, error) {
	r.objects.Refresh()
	e := &edit{plan{repo: r, top: top, blobs: &blobs{git: r.inPrivate()}, disk: map[string]entry{}, want: map[string]version{}}, unlock}
	var cut intent
	found, err := load(e.intentPath(), &cut)
	if found {
		err = e.takeBack(cut)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *edit) close() {
	e.blobs.close()
	e.unlock()
}

func (r *Repository) intentPath(top string) string { return r.path("intents", key(top)) }

func (e *edit) intentPath() string { return e.repo.intentPath(e.top) }

// commit makes the writes and saves a record of them at recordPath, as one
// step. It cannot be cancelled.
func (e *edit) commit(steps []change, recordPath string, record any) (Applied, error) {
	staged := recordPath + ".staged"
	if err := save(staged, record); err != nil {
		return Applied{}, err
	}
	if err := save(e.intentPath(), intent{steps, staged}); err != nil {
		return Applied{}, err
	}
	ordered := deletionsFirst(steps)
	for i, step := range ordered {
		if err := e.write(step); err != nil {
			if errors.Is(err, errChanged) || errors.Is(err, errNotFolder) {
				err = &ConflictError{[]string{step.Path}}
			}
			return Applied{}, errors.Join(err, e.takeBack(intent{ordered[:i], staged}))
		}
	}
	if err := os.Rename(staged, recordPath); err != nil {
		return Applied{}, errors.Join(err, e.takeBack(intent{steps, staged}))
	}
	return Applied{pathsOf(steps), e.left}, os.Remove(e.intentPath())
}

// takeBack restores the files that an unfinished edit wrote and nobody has changed since.
func (e *edit) takeBack(cut intent) error {
	if exists(cut.Staged) {
		for _, step := range cut.Steps {
			_ = inFolder(e.top, step.Path, false, func(dir *os.Root, _ string) error { return dir.Remove(draft) }) // at most one exists
		}
		for _, step := range deletionsFirst(reversed(cut.Steps)) {
			if err := e.write(step); err != nil && !errors.Is(err, errChanged) && !gone(err) {
				return fmt.Errorf("taking back a half-made change: %w", err)
			}
		}
	}
	return errors.Join(os.Remove(e.intentPath()), unlessMissing(os.Remove(cut.Staged)))
}

// deletionsFirst lets a file take a folder's place, and a folder a file's.
func deletionsFirst(steps []change) []change {
	writes := func(c change) bool { return c.To.exists() }
	deletes := func(c change) bool { return !c.To.exists() }
	return append(slices.DeleteFunc(slices.Clone(steps), writes), slices.DeleteFunc(slices.Clone(steps), deletes)...)
}

// write takes one step, or returns errChanged if the file is not as the step expects.
func (e *edit) write(step change) error {
	err := inFolder(e.top, step.Path, !step.From.exists(), func(dir *os.Root, name string) error {
		if err := expect(dir, name, step.From); err != nil {
			return err
		}
		if !step.To.exists() {
			return dir.Remove(name)
		}
		defer func() { _ = dir.Remove(draft) }()
		if err := e.writeDraft(dir, step.To); err != nil {
			return err
		}
		if err := expect(dir, name, step.From); err != nil { // again, as late as can be
			return err
		}
		if info, err := dir.Lstat(name); err == nil && info.IsDir() && !removeEmpty(dir, name) {
			return errChanged
		}
		return dir.Rename(draft, name)
	})
	if !step.To.exists() {
		e.prune(step.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errChanged
	}
	if err != nil {
		return fmt.Errorf("%s: %w", step.Path, err)
	}
	return nil
}

func expect(dir *os.Root, name string, v version) error {
	hasher := reader{put: func(data []byte) (object.ID, error) { return object.Hash(data), nil }}
	found, err := hasher.read(dir, name, entry{})
	if err == nil && !found.Version.same(v) {
		return errChanged
	}
	return err
}

func (e *edit) writeDraft(dir *os.Root, v version) error {
	data, err := e.blobs.get(v.ID)
	if err != nil {
		return err
	}
	if v.link() {
		return dir.Symlink(string(data), draft)
	}
	file, err := dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Chmod(v.Mode), file.Close())
}

// prune removes the folders that a deletion left empty, as git does.
func (e *edit) prune(file string) {
	for folder := range ancestors(file) {
		if inFolder(e.top, folder, false, removeFolder) != nil {
			return
		}
	}
}

func removeFolder(dir *os.Root, name string) error {
	if info, err := dir.Lstat(name); err != nil || !info.IsDir() {
		return errNotFolder
	}
	return dir.Remove(name)
}

// removeEmpty removes a folder that holds nothing but folders.
func removeEmpty(dir *os.Root, name string) bool {
	entries, _ := os.ReadDir(filepath.Join(dir.Name(), name))
	for _, entry := range entries {
		if !entry.IsDir() || !removeEmpty(dir, path.Join(name, entry.Name())) {
			return false
		}
	}
	return removeFolder(dir, name) == nil
}
