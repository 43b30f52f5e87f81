package lock

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// keptCapabilities are those that root needs for builds and tests. The others
// reach round Landlock: into processes, the kernel's memory or raw disks.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_KILL |
	1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_AUDIT_WRITE

// hideMemory is needed because, for a moment, a thread of ours shares a
// command's domain, within which Landlock lets /proc show memory.
var hideMemory = sync.OnceValue(func() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) })

// launch is a command to start, and where to say how that went.
type launch struct {
	command *exec.Cmd
	started chan error
}

// start hands the command to a restricted thread, which it takes after. The next
// command's thread gets ready meanwhile: that is a tenth of a short command's time.
func (s *sandbox) start(command *exec.Cmd) error {
	s.first.Do(func() { go s.startNext() })
	next := launch{command, make(chan error, 1)}
	s.launches <- next
	go s.startNext()
	return <-next.started
}

// startNext starts one command, unless the sandbox closes first.
func (s *sandbox) startNext() {
	_ = onDoomedThread(func() error {
		err := s.restrictThread()
		if next, open := <-s.launches; open && err != nil {
			next.started <- fmt.Errorf("entering Repo Lock: %w", err)
		} else if open {
			next.started <- next.command.Start()
		}
		return nil
	})
}

// onDoomedThread runs work on a thread that ends with it.
func onDoomedThread(work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- work()
			return
		}
		// The main thread never ends. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		done <- onDoomedThread(work)
	}()
	return <-done
}

func (s *sandbox) restrictThread() error {
	if err := hideMemory(); err != nil {
		return err
	}
	// This also keeps root from regaining capabilities when it runs a program.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := dropCapabilities(); err != nil {
		return os.NewSyscallError("capset", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(s.ruleset), 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept := [2]unix.CapUserData{{Effective: held[0].Effective & keptCapabilities, Permitted: held[0].Permitted & keptCapabilities}}
	if kept == held {
		return nil
	}
	return unix.Capset(&header, &kept[0])
}
