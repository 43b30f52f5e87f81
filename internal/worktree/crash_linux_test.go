//go:build amd64 || arm64

package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// crashBeforeWrite is crash, but kills the victim itself, just before its nth
// change to the file system. It reports whether the victim made that many.
func (f *fixture) crashBeforeWrite(nth int) (reached bool) {
	runtime.LockOSThread() // a tracer is a thread
	defer runtime.UnlockOSThread()
	cmd := f.victimCommand("")
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); errors.Is(err, syscall.EPERM) {
		f.Skip("this system lets no process trace its child")
	} else {
		f.must(err)
	}
	defer func() { _ = cmd.Process.Release() }()
	for pid, first := cmd.Process.Pid, true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
		f.must(err)
		if !status.Stopped() {
			if thread == pid {
				f.equal("the victim's end", status.Signal(), syscall.SIGKILL)
				return nth <= 0
			}
			continue
		}
		if first {
			f.must(unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
		}
		if status.StopSignal() == syscall.SIGTRAP|0x80 && aboutToWrite(thread) {
			if nth--; nth == 0 {
				f.must(unix.Kill(pid, syscall.SIGKILL))
			}
		}
		_ = unix.PtraceSyscall(thread, 0) // it may be dead
	}
}

func aboutToWrite(thread int) bool {
	var call struct { // ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_WRITE:
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, call.args[0]))
		return filepath.IsAbs(target) // not a pipe
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_FCHMOD:
		return true
	}
	return false
}

func TestAMergeIsMadeOnceWhereverItIsCutOff(t *testing.T) {
	victim(t, func(f *fixture, _ string) {
		_, err := f.track().Merge(f.Context(), "c", f.spec("c"))
		f.must(err)
		f.removed(f.spec("c"))
		die()
	})
	merged := files{"text": numbered(9, "line1", "owner") + "child\n", "n/new": "n"}
	for nth, reached := 1, true; reached && !t.Failed(); nth++ {
		f := committed(t, files{"text": numbered(9), "d/gone": "g"})
		spec := f.isolate(f.spec("c"))
		f.shIn(spec.Path, "echo child >>text; rm -r d; mkdir n; printf n >n/new")
		f.sh("sub line1 owner text")
		before := f.contents(f.root)
		reached = f.crashBeforeWrite(nth)
		what := fmt.Sprint(", after a crash before write ", nth)

		f = f.reopened()
		tracker := f.track()
		if nth%2 == 0 { // the turn may open before the merge is repeated, or with it
			f.writing(tracker, "lead", "other")()
		}
		if _, err := tracker.Merge(t.Context(), "c", spec); !errors.Is(err, ErrNoWorktree) {
			f.must(err)
		}
		f.equal("files"+what, f.contents(f.root), merged)
		f.equal("kept"+what, f.removed(spec), Removal{})
		f.must(tracker.Flush())
		f.undo()
		f.equal("undone"+what, f.contents(f.root), before)

		if _, err := tracker.Merge(t.Context(), "c", spec); !errors.Is(err, ErrNoWorktree) {
			t.Errorf("merging what was removed%s: %v", what, err)
		}
		receipt, err := f.Receipt(spec)
		f.must(err)
		f.equal("receipt"+what, receipt, Receipt{Merged: []string{"d/gone", "n/new", "text"}})
		f.equal("files in the end"+what, f.contents(f.root), before)
		f.equal("leftovers"+what, f.sh("git branch --list 'tutti/*'; ls .git/worktrees; ls ../state/worktrees"), "")
		if !reached && nth < 30 {
			t.Errorf("only %d writes were seen", nth)
		}
	}
}

func TestPruningLeavesNothingOfWorkWhereverItWasCutOff(t *testing.T) {
	victim(t, func(f *fixture, _ string) {
		spec := f.isolate(f.spec("c"))
		f.plant(spec.Path, files{"one": "1", "two": "2"})
		_, err := f.track().Merge(f.Context(), "c", spec)
		f.must(err)
		f.removed(spec)
		die()
	})
	for nth, reached := 1, true; reached && !t.Failed(); nth++ {
		f := committed(t, files{"text": "t"})
		gitBefore := f.sh(gitFiles)
		reached = f.crashBeforeWrite(nth)
		what := fmt.Sprint(", after a crash before write ", nth)

		for _, path := range f.Worktrees() {
			_, err := f.Discard(t.Context(), path)
			f.must(err)
		}
		f.collect(Keep{})
		if got := f.contents(f.root); len(got) > 1 {
			f.equal("files"+what, got, files{"text": "t", "one": "1", "two": "2"})
		}
		f.equal("git's files"+what, f.sh(gitFiles), gitBefore)
		f.equal("leftovers"+what, f.shIn(f.private, "find . '(' -type f -o -path './children/*' ')' ! -name HEAD ! -name description ! -name use ! -name exclude"), "")
	}
}
