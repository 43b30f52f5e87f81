package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/worktree/object"
)

// ErrInUse says that a turn, a merge or an undo is under way in the repository.
var ErrInUse = errors.New("an agent is at work in this repository")

// useFile is locked, shared, by all who read or write objects, and by Collect
// alone. Its time is that of the last Collect.
const useFile = "use"

// use keeps Collect away. Every named lock includes it.
func (r *Repository) use(ctx context.Context) (leave func(), err error) {
	if err := os.MkdirAll(r.private, 0o700); err != nil {
		return nil, err
	}
	file := flock.New(r.path(useFile))
	if _, err := file.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	info, err := os.Stat(file.Path())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.using.Lock()
	defer r.using.Unlock()
	if !info.ModTime().Equal(r.collected) { // what this process remembers as stored may be gone
		r.collected = info.ModTime()
		r.latest.Store(nil)
		r.copies.Clear()
		r.objects.Forget()
	}
	return func() { _ = file.Close() }, nil
}

// Stored returns every repository of which the state folder holds snapshots.
func Stored(environ []string, state string) (all []*Repository) {
	folders, _ := os.ReadDir(filepath.Join(state, "snapshots")) // there may be none
	for _, folder := range folders {
		text, _ := os.ReadFile(filepath.Join(state, "snapshots", folder.Name(), "description"))
		if root := strings.TrimSuffix(string(text), "\n"); key(root) == folder.Name() {
			all = append(all, Open(NewGit(environ, root), root, state))
		}
	}
	return all
}

// Root returns the top of the working tree.
func (r *Repository) Root() string { return r.root }

// Folder returns the private git directory.
func (r *Repository) Folder() string { return r.private }

// Keep says what Collect leaves.
type Keep struct {
	// Sessions lists those that exist. It is asked once their histories have been listed.
	Sessions func() ([]string, error)
	// Latest keeps the latest snapshot, which makes the next one quick.
	Latest bool
	// DryRun only counts, and does so as if the worktrees in Without were gone.
	DryRun  bool
	Without []string
}

// Collect removes the histories of sessions that are gone, and then the contents
// that no history or worktree needs. It fails with ErrInUse rather than wait.
func (r *Repository) Collect(keep Keep) (freed int64, err error) {
	alone := flock.New(r.path(useFile))
	defer func() { _ = alone.Close() }()
	if got, err := alone.TryLock(); err != nil {
		return 0, err
	} else if !got {
		return 0, ErrInUse
	}
	if !keep.DryRun && exists(r.root) {
		e, err := r.editAlone(r.root, func() {}) // takes back half an undo, while the records for that are there
		if err != nil {
			return 0, err
		}
		e.close()
	}
	dead, err := r.deadRecords(keep)
	if err != nil {
		return 0, err
	}
	wanted, freed, err := r.mark(dead)
	if err == nil && !keep.DryRun {
		err = os.Chtimes(alone.Path(), time.Time{}, time.Now())
		for path := range dead {
			err = errors.Join(err, removeAll(path))
		}
	}
	if err != nil {
		return 0, err
	}
	swept, err := r.objects.Sweep(wanted, keep.DryRun)
	if err == nil && !keep.DryRun && len(wanted) == 0 && !exists(r.root) && len(r.Worktrees()) == 0 {
		err = os.RemoveAll(r.private) // nobody can be waiting for its lock
	}
	return freed + swept, err
}

// deadRecords returns the files and folders, other than objects, that nobody needs.
func (r *Repository) deadRecords(keep Keep) (map[string]bool, error) {
	dead := map[string]bool{r.path("locks"): true}
	for _, path := range slices.Concat(r.entries("sessions"), r.entries("receipts")) {
		dead[path] = true
	}
	for _, path := range r.entries("children") {
		if !exists(filepath.Join(path, "record")) {
			dead[path] = true
		}
	}
	for _, path := range slices.Concat(r.entries(), r.entries("intents"), r.entries("info")) {
		if name := filepath.Base(path); strings.HasPrefix(name, "tmp_") || name == "stamps" && !keep.Latest {
			dead[path] = true
		}
	}
	if len(r.Worktrees()) == 0 && (!keep.Latest || r.parcelsAreOld()) {
		dead[r.path("parcels")] = true
	}
	for _, path := range keep.Without {
		dead[r.childPath(path)] = true
	}
	sessions, err := keep.Sessions()
	if err != nil {
		return nil, err
	}
	alive := map[string]bool{}
	for _, session := range sessions {
		alive[session] = true
		delete(dead, r.history(session).dir)
	}
	for _, path := range r.entries("receipts") {
		var receipt storedReceipt
		if _, _ = load(path, &receipt); alive[SessionOf(receipt.Worktree)] || receipt.Worktree == "" && keep.Latest {
			delete(dead, path)
		}
	}
	return dead, nil
}

// entries returns the paths in a private folder, which need not exist.
func (r *Repository) entries(parts ...string) (paths []string) {
	found, _ := os.ReadDir(r.path(parts...))
	for _, entry := range found {
		paths = append(paths, filepath.Join(r.path(parts...), entry.Name()))
	}
	return paths
}

// mark returns the objects that the living records name, and the size of the
// dead ones. It decodes nothing, so a damaged record or one of a new kind still counts.
func (r *Repository) mark(dead map[string]bool) (wanted map[object.ID]bool, deadBytes int64, err error) {
	wanted = map[object.ID]bool{}
	err = filepath.WalkDir(r.private, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return unlessMissing(err)
		case d.IsDir() && d.Name() == "objects": // ours, or those of a git directory that borrows none of ours
			return fs.SkipDir
		case dead[path] && d.IsDir():
			deadBytes += Size(path)
			return fs.SkipDir
		case dead[path]:
			deadBytes += Size(path)
		case d.Type().IsRegular() && path != r.path(useFile):
			data, err := os.ReadFile(path)
			noteIDs(wanted, data)
			return unlessMissing(err)
		}
		return nil
	})
	return wanted, deadBytes, err
}

// noteIDs finds IDs as gob writes them: the length, then the text.
func noteIDs(ids map[object.ID]bool, record []byte) {
	const length = 40
	var raw [length / 2]byte
	for part := range bytes.SplitSeq(record, []byte{length}) {
		if len(part) >= length {
			if _, err := hex.Decode(raw[:], part[:length]); err == nil {
				ids[object.ID(part[:length])] = true
			}
		}
	}
}

// Size adds up the files at or under a path. What it cannot read counts as nothing.
func Size(path string) (total int64) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, _ error) error {
		if d != nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
