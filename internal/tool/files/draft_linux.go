package files

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func createUnnamed(dir *os.Root, perm fs.FileMode) (*os.File, error) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil, err // linkUnnamed would fail
	}
	return dir.OpenFile(".", os.O_WRONLY|unix.O_TMPFILE, perm)
}

func linkUnnamed(file *os.File, dir *os.Root, name string) error {
	handle, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", file.Fd()), int(handle.Fd()), name, unix.AT_SYMLINK_FOLLOW)
}
