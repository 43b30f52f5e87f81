//go:build unix

package worktree

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// detach keeps the terminal's signals from git. On TERM it removes its lock files.
func detach(ctx context.Context, cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if lock, ok := ctx.Value(bequest{}).(*os.File); ok {
		cmd.ExtraFiles = []*os.File{lock}
	}
}

type bequest struct{}

// bequeathing does work under a lock that each git of that work inherits.
// Package flock does not give out its file.
func bequeathing(ctx context.Context, path string, work func(context.Context) error) error {
	lock, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer func() { _, _ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN), lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work(context.WithValue(ctx, bequest{}, lock))
}
