package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Why a Place could not be opened.
var (
	ErrIsDir   = errors.New("is a directory")
	ErrNotDir  = errors.New("not a directory")
	ErrSpecial = errors.New("is a pipe, socket or device, not a regular file")
	errSwapped = errors.New("was replaced while it was being opened; try again")
)

// Place is a path that Paths has allowed.
//
// Its methods descend through [os.Root], so the kernel keeps them inside the
// allowed folder. They also refuse any link put in the way since the path was
// judged, which os.Root alone would follow into a hidden or control folder.
type Place struct {
	// Path is absolute and holds no link.
	Path string

	zone *zone  // nil outside every zone
	rel  string // to the zone
}

// Open opens the place for reading, if it is a regular file.
func (p Place) Open() (file *os.File, info fs.FileInfo, err error) {
	err = p.inParent(false, func(dir *os.Root, name string) error {
		file, info, err = OpenRegular(dir, name, os.O_RDONLY)
		return err
	})
	return file, info, err
}

// OpenDir opens the place, if it is a directory.
func (p Place) OpenDir() (dir *os.Root, err error) {
	err = p.inside(false, func(lent *os.Root) error {
		dir, err = lent.OpenRoot(".")
		return err
	})
	return dir, err
}

// OpenParent opens the directory that holds the place, and returns the place's
// name in it. With create, it makes the directories that are missing.
func (p Place) OpenParent(create bool) (dir *os.Root, name string, err error) {
	err = p.inParent(create, func(lent *os.Root, _ string) error {
		dir, err = lent.OpenRoot(".")
		return err
	})
	return dir, filepath.Base(p.Path), err
}

func (p Place) inParent(create bool, use func(dir *os.Root, name string) error) error {
	parent := Place{Path: filepath.Dir(p.Path), zone: p.zone, rel: filepath.Dir(p.rel)}
	if parent.Path == p.Path {
		return ErrIsDir
	}
	if p.rel == "." {
		if checkIsDir(p.Path) == nil {
			return ErrIsDir
		}
		parent.zone = nil // the zone is a single file
	}
	return parent.inside(create, func(dir *os.Root) error { return use(dir, filepath.Base(p.Path)) })
}

// inside lends use the directory at the place.
func (p Place) inside(create bool, use func(*os.Root) error) error {
	lend := func(dir *os.Root, err error) error {
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		return use(dir)
	}
	if p.zone == nil {
		return lend(openUnconfined(p.Path, create))
	}
	if p.rel == "." {
		if create {
			if err := p.zone.create(); err != nil {
				return err
			}
		}
		dir, err := p.zone.handle()
		if err != nil {
			return err
		}
		return use(dir)
	}
	return p.inParent(create, func(parent *os.Root, name string) error {
		if create {
			if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return lend(OpenSubdir(parent, name))
	})
}

func openUnconfined(dir string, create bool) (*os.Root, error) {
	if create {
		if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // the umask decides, as with mkdir
			return nil, err
		}
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	return openSameDir(os.OpenRoot, dir, info)
}

// OpenSubdir opens a directory that is directly in dir, and not a link.
func OpenSubdir(dir *os.Root, name string) (*os.Root, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	return openSameDir(dir.OpenRoot, name, info)
}

// openSameDir opens name, if it is still the directory that want describes.
func openSameDir(open func(string) (*os.Root, error), name string, want fs.FileInfo) (*os.Root, error) {
	if !want.IsDir() {
		return nil, ErrNotDir
	}
	dir, err := open(name)
	if err != nil {
		return nil, err
	}
	if got, err := dir.Stat("."); err != nil || !os.SameFile(got, want) {
		_ = dir.Close()
		return nil, errSwapped
	}
	return dir, nil
}

// OpenRegular opens a regular file that is directly in dir, and not a link. It
// never blocks on a pipe or a device.
func OpenRegular(dir *os.Root, name string, flag int) (*os.File, fs.FileInfo, error) {
	// An atomic save by someone else may fall between the look and the open.
	const attempts = 100
	for range attempts {
		want, err := dir.Lstat(name)
		switch {
		case err != nil:
			return nil, nil, err
		case want.IsDir():
			return nil, nil, ErrIsDir
		case want.Mode()&fs.ModeSymlink != 0:
			return nil, nil, errSwapped
		case !want.Mode().IsRegular():
			return nil, nil, ErrSpecial
		}
		file, err := dir.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, nil, err
		}
		if got, err := file.Stat(); err == nil && os.SameFile(got, want) {
			return file, got, nil
		}
		_ = file.Close()
	}
	return nil, nil, errSwapped
}
