//go:build darwin || freebsd || netbsd

package worktree

import (
	"io/fs"
	"syscall"
)

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{info.Size(), info.ModTime().UnixNano(), stat.Ctimespec.Nano(), stat.Ino}
}
