//go:build unix && !(darwin || freebsd || netbsd)

package worktree

import (
	"io/fs"
	"syscall"
)

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{info.Size(), info.ModTime().UnixNano(), stat.Ctim.Nano(), stat.Ino}
}
