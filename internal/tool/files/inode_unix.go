//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func hasOtherNames(_ *os.File, info fs.FileInfo) bool {
	return info.Sys().(*syscall.Stat_t).Nlink > 1
}

// tryLock keeps out other processes, and changes through another hard link. A
// file system without locks is no reason to fail.
func tryLock(file *os.File) (unlock func(), err error) {
	fd := int(file.Fd())
	if err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errLocked
	}
	// Closing would not unlock while a forked child still shares the descriptor.
	return func() { _ = unix.Flock(fd, unix.LOCK_UN) }, nil
}

// copyAttributes returns [fs.ErrPermission] if to cannot be made to pass for from.
func copyAttributes(to, from *os.File, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if to.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		return fs.ErrPermission
	}
	copyExtendedAttributes(int(to.Fd()), int(from.Fd()))
	if to.Chmod(info.Mode()) != nil { // last, because chown clears setuid
		return fs.ErrPermission
	}
	return nil
}

// copyExtendedAttributes carries over what it may of access lists and labels.
func copyExtendedAttributes(to, from int) {
	buffer := make([]byte, 64<<10)
	n, err := unix.Flistxattr(from, buffer)
	if err != nil {
		return
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:n]), func(r rune) bool { return r == 0 }) {
		if n, err := unix.Fgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(to, name, buffer[:n], 0)
		}
	}
}
