//go:build unix

package search

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/guard"
)

// folder is an open directory. Its entries are opened by one name with
// O_NOFOLLOW, so the kernel keeps a walk below its start. os.Root would do the
// same, but it also stats and polls every entry.
type folder struct {
	file *os.File
	fd   int
}

func openFolder(place guard.Place) (folder, error) {
	root, err := place.OpenDir()
	if err != nil {
		return folder{}, err
	}
	defer func() { _ = root.Close() }()
	file, err := root.Open(".")
	if err != nil {
		return folder{}, err
	}
	defer func() { _ = file.Close() }()
	return folder{fd: int(file.Fd())}.subfolder(".")
}

func (f folder) subfolder(name string) (folder, error) {
	fd, err := f.openat(name, unix.O_DIRECTORY)
	if err != nil {
		return folder{}, err
	}
	return folder{os.NewFile(uintptr(fd), name), fd}, nil
}

func (f folder) list() ([]fs.DirEntry, error) { return f.file.ReadDir(-1) }

func (f folder) close() { _ = f.file.Close() }

func (f folder) open(name string) (io.ReadCloser, error) {
	fd, err := f.openat(name, unix.O_NONBLOCK)
	return descriptor(fd), err
}

func (f folder) openat(name string, flag int) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat(f.fd, name, flag|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
}

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Read(int(d), p) })
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
