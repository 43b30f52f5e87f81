package worktree

import (
	"io/fs"
	"syscall"
)

// stampOf makes do with the times of creation and last write.
func stampOf(info fs.FileInfo) stamp {
	created, modified := info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), info.ModTime().UnixNano()
	return stamp{info.Size(), modified, max(created, modified), uint64(created)}
}
