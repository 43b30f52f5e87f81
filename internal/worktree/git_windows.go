package worktree

import (
	"context"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach keeps the console's Ctrl-C from git.
func detach(_ context.Context, cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// bequeathing only does the work: a process cannot inherit a lock here.
func bequeathing(ctx context.Context, _ string, work func(context.Context) error) error {
	return work(ctx)
}
