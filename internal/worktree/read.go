package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"

	"github.com/tutti/tutti/internal/worktree/object"
)

// MaxFileSize is the size of the largest file whose content a snapshot holds.
const MaxFileSize = 32 << 20

// version is what a path holds. The zero value is no file.
type version struct {
	Mode fs.FileMode // permissions, or ModeSymlink, or ModeIrregular if opaque
	ID   object.ID
}

func (v version) exists() bool { return v.ID != "" }

// opaque reports that the file was too large or unreadable. Its ID is not a
// blob's, but still changes when the file does.
func (v version) opaque() bool { return v.Mode&fs.ModeIrregular != 0 }

func (v version) link() bool       { return v.Mode&fs.ModeSymlink != 0 }
func (v version) executable() bool { return v.Mode&0o100 != 0 }

// same compares as git does: of the permissions, only the owner's execute bit counts.
func (v version) same(other version) bool { return v.ID == other.ID && v.gitMode() == other.gitMode() }

func (v version) gitMode() string {
	switch {
	case v.link():
		return "120000"
	case v.executable():
		return "100755"
	}
	return "100644"
}

// entry is a version as it was found on disk.
type entry struct {
	Version version
	Stamp   stamp
	// Fresh says that the file could have changed again without a new stamp.
	Fresh bool
}

// reader reads files into the private git directory, for one goroutine.
type reader struct {
	put    func([]byte) (object.ID, error)
	buffer bytes.Buffer
}

// read returns what is at a name, without opening it if known still holds.
// Folders, pipes and devices count as no file.
func (r *reader) read(dir *os.Root, name string, known entry) (found entry, err error) {
	for range 3 { // an editor may be replacing it
		if found, err = r.readOnce(dir, name, known); !errors.Is(err, errChanged) {
			return found, err
		}
	}
	return opaque(found.Stamp), nil
}

func (r *reader) readOnce(dir *os.Root, name string, known entry) (entry, error) {
	began := now()
	info, err := dir.Lstat(name)
	if err != nil {
		return unreadable(stamp{}, err)
	}
	if info.Mode().Type()&^fs.ModeSymlink != 0 {
		return entry{}, nil
	}
	found := entry{Version: version{Mode: info.Mode().Perm()}, Stamp: stampOf(info)}
	if found.Stamp == known.Stamp && !known.Fresh {
		return known, nil
	}
	if info.Size() > MaxFileSize {
		return opaque(found.Stamp), nil
	}
	if !info.Mode().IsRegular() {
		found.Version.Mode = fs.ModeSymlink
	}
	if err := r.fill(dir, name, info); err != nil {
		return unreadable(found.Stamp, err)
	}
	found.Fresh = found.Stamp.freshAt(began)
	found.Version.ID, err = r.put(r.buffer.Bytes())
	return found, err
}

func (r *reader) fill(dir *os.Root, name string, info fs.FileInfo) error {
	r.buffer.Reset()
	if !info.Mode().IsRegular() {
		target, err := dir.Readlink(name)
		r.buffer.WriteString(target)
		return err
	}
	file, err := openFile(dir, name, info)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	r.buffer.Grow(int(info.Size()) + bytes.MinRead)
	_, err = r.buffer.ReadFrom(io.LimitReader(file, info.Size()))
	return err
}

func opaque(s stamp) entry {
	return entry{Version: version{fs.ModeIrregular, object.Hash(fmt.Append(nil, "opaque", s.Size, s.Modified))}, Stamp: s}
}

// unreadable says what a failure to read means for the file.
func unreadable(s stamp, err error) (entry, error) {
	switch {
	case gone(err):
		return entry{}, nil
	case errors.Is(err, fs.ErrPermission):
		return opaque(s), nil
	}
	return entry{Stamp: s}, err
}

// readFiles returns what is at each path of the tree at top, and stores it.
func (r *Repository) readFiles(ctx context.Context, top string, paths []string, known map[string]entry) ([]entry, error) {
	found := make([]entry, len(paths))
	return found, inParallel(ctx, paths, func(runs iter.Seq[run]) error {
		batch := r.objects.Batch()
		files, folders := reader{put: batch.Put}, &trail{top: top}
		defer folders.close()
		for run := range runs {
			if err := files.readFolder(folders, run.folder, paths[run.from:run.to], known, found[run.from:run.to]); err != nil {
				return err
			}
		}
		return batch.Flush()
	})
}

func (r *reader) readFolder(folders *trail, folder string, paths []string, known map[string]entry, found []entry) error {
	dir, err := folders.open(folder)
	if err != nil {
		all, err := unreadable(stamp{}, err)
		for i := range found {
			found[i] = all
		}
		return err
	}
	for i, file := range paths {
		if found[i], err = r.read(dir, path.Base(file), known[file]); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}
