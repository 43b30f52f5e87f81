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
// It passes over what has vanished, cannot be read or lies behind a link.
func copyFiles(ctx context.Context, from, to string, paths []string) error {
	return inParallel(ctx, paths, func(runs iter.Seq[run]) error {
		for run := range runs {
			if err := copyFolder(from, to, run.folder, paths[run.from:run.to]); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyFolder(from, to, folder string, paths []string) error {
	source, err := openFolder(from, folder, false)
	if err != nil {
		return unlessUnreadable(err)
	}
	defer func() { _ = source.Close() }()
	target, err := openFolder(to, folder, true)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	for _, file := range paths {
		err := errChanged
		for try := 0; try < 3 && errors.Is(err, errChanged); try++ { // a merge may be replacing it
			err = copyFile(source, target, path.Base(file))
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

func copyFile(source, target *os.Root, name string) error {
	info, err := source.Lstat(name)
	switch {
	case err != nil:
		return unlessUnreadable(err)
	case info.IsDir():
		return target.MkdirAll(name, 0o777)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := source.Readlink(name)
		if err != nil {
			return unlessUnreadable(err)
		}
		return target.Symlink(link, name)
	case !info.Mode().IsRegular():
		return nil
	}
	in, err := openFile(source, name, info)
	if err != nil {
		return unlessUnreadable(err)
	}
	defer func() { _ = in.Close() }()
	out, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	// With its time kept, build tools see the file as the owner's do.
	return errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close(), target.Chtimes(name, time.Time{}, info.ModTime()))
}
