//go:build unix

package worktree

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's signals from git. On TERM it removes its lock files.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}
