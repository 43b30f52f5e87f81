package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// expand returns the paths in the tree at top that a glob matches.
func expand(top, glob string) ([]string, error) {
	if glob = path.Clean(glob); !filepath.IsLocal(glob) {
		return nil, errors.New("it must be a path inside the repository, from its root")
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return doublestar.Glob(root.FS(), glob, doublestar.WithNoFollow())
}

// copyFiles copies files and links, and makes folders without their contents.
// It passes over what has vanished, cannot be read or lies behind a link. It
// returns the entries of the copies whose originals are still as known has them.
func copyFiles(ctx context.Context, from, to string, paths []string, known map[string]entry) (map[string]entry, error) {
	made := make([]entry, len(paths))
	err := inParallel(ctx, paths, func(runs iter.Seq[run]) error {
		sources, targets := &trail{top: from}, &trail{top: to, create: true}
		defer sources.close()
		defer targets.close()
		for run := range runs {
			if err := copyFolder(sources, targets, run.folder, paths[run.from:run.to], known, made[run.from:run.to]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(known) == 0 {
		return nil, err
	}
	time.Sleep(clockTick) // nobody else writes there yet, and from then on a change shows in the stamp
	copies, ended := make(map[string]entry, len(known)), now()
	for i, e := range made {
		if e.Version.exists() && !e.Stamp.freshAt(ended) {
			copies[paths[i]] = e
		}
	}
	return copies, nil
}

func copyFolder(sources, targets *trail, folder string, paths []string, known map[string]entry, made []entry) error {
	source, err := sources.open(folder)
	if err != nil {
		return unlessUnreadable(err)
	}
	target, err := targets.open(folder)
	if err != nil {
		return err
	}
	for i, file := range paths {
		err := errChanged
		for try := 0; try < 3 && errors.Is(err, errChanged); try++ { // a merge may be replacing it
			made[i], err = copyFile(source, target, path.Base(file), known[file])
		}
		if err != nil {
			return fmt.Errorf("copying %s: %w", file, err)
		}
	}
	return nil
}

func unlessUnreadable(err error) error {
	if gone(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func copyFile(source, target *os.Root, name string, known entry) (entry, error) {
	info, err := source.Lstat(name)
	switch {
	case err != nil:
		return entry{}, unlessUnreadable(err)
	case info.IsDir():
		return entry{}, target.MkdirAll(name, 0o777)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := source.Readlink(name)
		if err != nil {
			return entry{}, unlessUnreadable(err)
		}
		return entry{}, target.Symlink(link, name)
	case !info.Mode().IsRegular():
		return entry{}, nil
	}
	in, err := openFile(source, name, info)
	if err != nil {
		return entry{}, unlessUnreadable(err)
	}
	defer func() { _ = in.Close() }()
	copied, err := writeCopy(target, name, in, info)
	if err != nil || known.Fresh || known.Version.opaque() || known.Stamp != stampOf(info) {
		return entry{}, err
	}
	if after, err := in.Stat(); err != nil || stampOf(after) != known.Stamp {
		return entry{}, err
	}
	return entry{Version: version{copied.Mode().Perm(), known.Version.ID}, Stamp: stampOf(copied)}, nil
}

// writeCopy makes as few system calls as it can: they are most of a worktree's cost.
func writeCopy(dir *os.Root, name string, in io.Reader, original fs.FileInfo) (fs.FileInfo, error) {
	mode := original.Mode().Perm()
	out, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(out, io.LimitReader(in, original.Size()))
	// With its time kept, build tools see the file as the owner's do.
	if err := errors.Join(err, out.Close(), dir.Chtimes(name, time.Time{}, original.ModTime())); err != nil {
		return nil, err
	}
	copied, err := dir.Lstat(name)
	if err != nil || copied.Mode().Perm() == mode {
		return copied, err
	}
	if err := dir.Chmod(name, mode); err != nil { // the umask took something
		return nil, err
	}
	return dir.Lstat(name)
}
