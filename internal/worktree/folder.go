package worktree

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"
)

var (
	errNotFolder = errors.New("a file or link is where a folder should be")
	errChanged   = errors.New("it changed meanwhile")
)

// trail opens folders of the tree at top, and follows no link on the way: os.Root alone
// would follow one into .git. Those above the last stay open, since the next is mostly near it.
type trail struct {
	top    string
	create bool
	names  []string   // of the last folder
	dirs   []*os.Root // the top, and one for each name
}

// open returns a folder, which is good until the next call.
func (t *trail) open(folder string) (*os.Root, error) {
	if len(t.dirs) == 0 {
		top, err := os.OpenRoot(t.top)
		if err != nil {
			return nil, err
		}
		t.dirs = append(t.dirs, top)
	}
	var names []string
	if folder != "." {
		names = strings.Split(folder, "/")
	}
	shared := 0
	for shared < min(len(names), len(t.names)) && names[shared] == t.names[shared] {
		shared++
	}
	t.keep(shared + 1)
	for _, name := range names[shared:] {
		next, err := openSubfolder(t.dirs[len(t.names)], name, t.create)
		if err != nil {
			return nil, err
		}
		t.names, t.dirs = append(t.names, name), append(t.dirs, next)
	}
	return t.dirs[len(t.names)], nil
}

// keep closes all but the first n folders.
func (t *trail) keep(n int) {
	for _, dir := range t.dirs[n:] {
		_ = dir.Close()
	}
	t.dirs, t.names = t.dirs[:n], t.names[:max(n-1, 0)]
}

func (t *trail) close() { t.keep(0) }

func openSubfolder(dir *os.Root, name string, create bool) (*os.Root, error) {
	info, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = dir.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			info, err = dir.Lstat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errNotFolder
	}
	sub, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := sub.Stat("."); err != nil || !os.SameFile(info, opened) {
		_ = sub.Close()
		return nil, errChanged
	}
	return sub, nil
}

// inFolder lends use the folder that holds a file, and the file's name there.
func inFolder(top, file string, create bool, use func(dir *os.Root, name string) error) error {
	folders := trail{top: top, create: create}
	defer folders.close()
	dir, err := folders.open(path.Dir(file))
	if err != nil {
		return err
	}
	return use(dir, path.Base(file))
}

// openFile opens the regular file that info describes, and nothing put in its place.
func openFile(dir *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		_ = file.Close()
		return nil, errChanged
	}
	return file, nil
}

// gone reports whether an error means that no file is at the path.
func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder) }

// ancestors yields the folders above a path, nearest first, without the top.
func ancestors(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(file, '/'); end > 0 && yield(file[:end]); {
			end = strings.LastIndexByte(file[:end], '/')
		}
	}
}

// under reports whether file is folder or lies in it.
func under(file, folder string) bool {
	rest, ok := strings.CutPrefix(file, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// run is a stretch of a list of paths that share a folder.
type run struct {
	folder   string
	from, to int
}

// inParallel shares a list of paths among goroutines, by folder. Each gets one
// call of work. A sorted list opens the fewest folders.
func inParallel(ctx context.Context, paths []string, work func(iter.Seq[run]) error) error {
	const longest, pathsPerWorker, mostWorkers = 256, 64, 8
	var runs []run
	for i, file := range paths {
		if folder, last := path.Dir(file), len(runs)-1; last >= 0 && runs[last].folder == folder && i-runs[last].from < longest {
			runs[last].to++
		} else {
			runs = append(runs, run{folder, i, i + 1})
		}
	}
	group, working := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), mostWorkers, 1+len(paths)/pathsPerWorker) {
		group.Go(func() error {
			return work(func(yield func(run) bool) {
				for working.Err() == nil {
					if i := int(taken.Add(1)) - 1; i >= len(runs) || !yield(runs[i]) {
						return
					}
				}
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
