package disk

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// mountAt tells a test process that it has a mount namespace of its own, and where to mount.
const mountAt = "RIG_DISK"

// Page is the unit in which a disk gives out room.
var Page = int64(os.Getpagesize())

// Disk is a small file system in memory, which holds the test's TempDir.
type Disk struct {
	t   *testing.T
	dir string
}

// Own mounts the disk in a process that [Run] started, and returns nil in any other.
func Own(t *testing.T, megabytes int) *Disk {
	dir := os.Getenv(mountAt)
	if dir == "" {
		return nil
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", megabytes, "m")); err != nil {
		t.Skipf("no disk of its own: %v", err)
	}
	d := &Disk{t, dir}
	d.must(os.Setenv("GOTMPDIR", dir))
	return d
}

// Run runs t's top-level test again, with flags, in a process where [Own] gives it a disk.
func Run(t *testing.T, environ []string, flags ...string) {
	test, _, _ := strings.Cut(t.Name(), "/")
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^" + test + "$", "-test.v"}, flags...)...)
	cmd.Env = append(append(os.Environ(), environ...), mountAt+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); cmd.ProcessState == nil || strings.Contains(string(out), "--- SKIP") {
		t.Skipf("this system gives a test no mount namespace: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Fill takes all of the disk but some bytes.
func (d *Disk) Fill(spare int64) (free func()) {
	file, err := os.Create(d.dir + "/filler")
	d.must(err)
	var size int64
	for step := int64(16 << 20); step >= Page; {
		if err := syscall.Fallocate(int(file.Fd()), 0, size, step); err == nil {
			size += step
		} else if !errors.Is(err, syscall.EINTR) {
			step /= 2
		}
	}
	d.must(errors.Join(file.Truncate(size-spare), file.Close()))
	// Emptied first, since a sandbox's rule holds on to a file that is deleted.
	return func() { d.must(errors.Join(os.Truncate(file.Name(), 0), os.Remove(file.Name()))) }
}

func (d *Disk) must(err error) {
	if d.t.Helper(); err != nil {
		d.t.Fatal(err)
	}
}
