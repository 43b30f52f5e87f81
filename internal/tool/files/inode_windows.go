package files

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

func hasOtherNames(file *os.File, _ fs.FileInfo) bool {
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// tryLock locks a byte far past the end, because Windows locks also stop readers.
func tryLock(file *os.File) (unlock func(), err error) {
	handle, at := windows.Handle(file.Fd()), &windows.Overlapped{OffsetHigh: math.MaxInt32}
	err = windows.LockFileEx(handle, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, at)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return nil, errLocked
	}
	return func() { _ = windows.UnlockFileEx(handle, 0, 1, 0, at) }, nil
}

// copyAttributes leaves owner and access list to be inherited from the folder.
func copyAttributes(to, _ *os.File, info fs.FileInfo) error { return to.Chmod(info.Mode()) }
