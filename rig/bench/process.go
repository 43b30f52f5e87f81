//go:build linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const maxTreeKB = 8 << 20

// cost is what a process and all its descendants used.
type cost struct {
	startNS, endNS int64
	cpu            time.Duration
	peak           resident
}

// adoptOrphans makes the rig the parent of anything a CLI leaves behind, so
// that daemons are measured and killed too. Runs must not overlap.
func adoptOrphans() error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	_, err := os.Stat(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	return err
}

// supervise runs cmd until it exits or ctx ends, then kills what is left of it.
func supervise(ctx context.Context, cmd *exec.Cmd, now func() int64) (c cost, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cpuBefore := usedCPU(syscall.RUSAGE_CHILDREN)
	c.startNS = now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	exited := make(chan error)
	go func() {
		err := cmd.Wait()
		c.endNS = now()
		exited <- err
	}()
	// Sample memory often enough for a run of milliseconds, then back off.
	for running, began := true, time.Now(); running; {
		select {
		case err = <-exited:
			running = false
		case <-ctx.Done():
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Process.Kill() // in case it left its group
			<-exited
			running, err = false, context.Cause(ctx)
		case <-time.After(min(time.Millisecond+time.Since(began)/10, 50*time.Millisecond)):
			held := treeMemory()
			if c.peak = (resident{max(c.peak.kb, held.kb), max(c.peak.privateKB, held.privateKB)}); c.peak.kb > maxTreeKB {
				abort(fmt.Errorf("stopped at %d MB of memory", c.peak.kb>>10))
			}
		}
	}
	killOrphans()
	c.cpu = usedCPU(syscall.RUSAGE_CHILDREN) - cpuBefore
	return c, err
}

func killOrphans() {
	for left := children(os.Getpid()); len(left) > 0; left = children(os.Getpid()) {
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}

// usedCPU is the rig's own, or that of the children it has reaped.
func usedCPU(who int) time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(who, &u)
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// treeCPU is what the rig's living descendants have used. It reads their CPU
// clocks, since /proc counts only in ticks of 10 ms.
func treeCPU() (sum time.Duration) {
	const schedulerClock = 2
	for _, pid := range descendants() {
		var used unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) == nil {
			sum += time.Duration(used.Nano())
		}
	}
	return sum
}

// resident is an amount of memory, and the part of it that is not a copy of files such as the program's own.
type resident struct{ kb, privateKB int }

// treeMemory is the resident memory of the rig's descendants now, or the largest
// any one of them has been, whichever is more. The kernel's ru_maxrss will not
// do: a child inherits the rig's own figure.
func treeMemory() resident {
	var sum, highest, private int
	for _, pid := range descendants() {
		if !sharesParentMemory(pid) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			sum += statusKB(status, "VmRSS:")
			private += statusKB(status, "RssAnon:")
			highest = max(highest, statusKB(status, "VmHWM:"))
		}
	}
	return resident{max(sum, highest), private}
}

// sharesParentMemory reports whether pid has forked but not yet run a program.
func sharesParentMemory(pid int) bool {
	const forkNoExec = 0x40
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 7 {
		return true // gone
	}
	flags, _ := strconv.Atoi(fields[6])
	return flags&forkNoExec != 0
}

func statusKB(status []byte, field string) (kb int) {
	_, rest, _ := bytes.Cut(status, []byte(field))
	_, _ = fmt.Sscan(string(rest), &kb)
	return kb
}

func descendants() []int {
	pids := children(os.Getpid())
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children(pids[i])...)
	}
	return pids
}

func children(pid int) (pids []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for _, field := range strings.Fields(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}
