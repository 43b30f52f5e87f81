//go:build unix

package files

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/guard"
)

func TestChangesKeepModeOwnerAndAttributes(t *testing.T) {
	a := newAgent(t)
	a.put("run.sh", "one")
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
	}
	path := a.path("run.sh")
	check(t, errors.Join(os.Chown(path, owner, -1), os.Chmod(path, 0o755)))
	hasAttributes := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil

	a.ok("read", map[string]any{"path": "run.sh"})
	for _, change := range []func(){
		func() { a.ok("edit", swap("run.sh", "one", "two")) },
		func() { a.ok("write", content("run.sh", "three")) },
	} {
		change()
		info, err := os.Stat(path)
		check(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != 0o755 || uid != owner {
			t.Errorf("mode %v and owner %d, want 0755 and %d", info.Mode(), uid, owner)
		}
		if _, err := unix.Getxattr(path, "user.note", nil); hasAttributes && err != nil {
			t.Errorf("the extended attribute: %v", err)
		}
	}
}

func TestChangesKeepLinks(t *testing.T) {
	a := newAgent(t)
	a.put("f", "one")
	check(t, errors.Join(os.Symlink(a.path("f"), a.path("soft")), os.Symlink("new", a.path("dangling"))))
	a.ok("edit", swap("soft", "one", "two"))
	a.expect("f", "two")
	a.ok("write", content("dangling", "made"))
	a.expect("new", "made")

	check(t, os.Link(a.path("f"), a.path("hard")))
	a.ok("edit", swap("hard", "two", "the longest"))
	a.expect("f", "the longest")
	a.ok("edit", swap("soft", "longest", "end"))
	a.expect("hard", "the end")
}

func TestWriteThroughALinkThatLeadsOutIsRefused(t *testing.T) {
	a, outside := newAgent(t), newAgent(t)
	outside.put("f", "theirs")
	for name, target := range map[string]string{"file": outside.path("f"), "dir": outside.env.Dir, "dangling": outside.path("new")} {
		check(t, os.Symlink(target, a.path(name)))
	}
	want := "outside the repository " + a.env.Paths.Root()
	for _, path := range []string{"file", "dir/f", "dir/sub/new", "dangling"} {
		a.refused("write", content(path, "x"), want)
		a.refused("edit", swap(path, "theirs", "x"), want)
		a.refused("read", args{"path": path}, want)
	}
	outside.expect("f", "theirs")
	outside.expectEntries(1)
}

func TestPipesAndDevicesNeverBlock(t *testing.T) {
	a := newAgent(t)
	check(t, unix.Mkfifo(a.path("pipe"), 0o600))
	a.refused("read", args{"path": "pipe"}, "not a regular file")
	a.refused("read", args{"path": "pipe/x"}, "not a directory")
	a.refused("write", content("pipe", "x"), "not a regular file")
	a.refused("edit", swap("pipe", "a", "b"), "not a regular file")

	paths, err := guard.NewPaths(guard.Bounds{Root: a.env.Dir, Unconfined: true})
	check(t, err)
	a.env.Paths = paths
	a.refused("read", args{"path": os.DevNull}, "not a regular file")
}

func TestEditYieldsToAnotherProcessThatIsSaving(t *testing.T) {
	a := newAgent(t)
	a.put("f", "one")
	file, err := os.Open(a.path("f"))
	check(t, err)
	defer func() { _ = file.Close() }()
	unlock, err := tryLock(file)
	check(t, err)
	a.refused("edit", swap("f", "one", "two"), "locked")
	unlock()
	a.ok("edit", swap("f", "one", "two"))
}

// inChild runs the calling test again in a process of its own, where childDir
// returns dir.
func inChild(t *testing.T, dir string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"FILES_TEST_DIR=" + dir, "GORACE=atexit_sleep_ms=0"}
	return child
}

func childDir() string { return os.Getenv("FILES_TEST_DIR") }

// A limit on file size fails a write part of the way through, as a full disk does.
func TestFullDiskLeavesFilesWhole(t *testing.T) {
	if childDir() != "" {
		a, large := agentIn(t, childDir()), strings.Repeat("x", 2<<20)
		check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		a.refused("write", content("new", large), "file too large")
		a.refused("edit", swap("f", "old", large), "file too large")
		a.refused("edit", swap("linked", "old", large), "file too large")
		return
	}
	a := newAgent(t)
	a.put("f", "old text")
	a.put("linked", "old text")
	check(t, os.Link(a.path("linked"), a.path("twin")))
	if out, err := inChild(t, a.env.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	a.expect("f", "old text")
	a.expect("linked", "old text")
	a.expectEntries(3)
}

func TestPermissionsOfAnOrdinaryUser(t *testing.T) {
	if childDir() != "" {
		if os.Getuid() == 0 {
			check(t, syscall.Setuid(65534))
		}
		a := agentIn(t, childDir())
		a.refused("edit", swap("read-only", "old", "new"), "permission denied")
		a.ok("edit", swap("shared", "old", "new"))
		a.ok("edit", swap("closed/f", "old", "new"))
		return
	}
	a := newAgent(t)
	check(t, os.Mkdir(a.path("closed"), 0o700))
	for name, mode := range map[string]os.FileMode{"read-only": 0o444, "shared": 0o666, "closed/f": 0o666} {
		a.put(name, "old")
		check(t, os.Chmod(a.path(name), mode))
	}
	check(t, errors.Join(os.Chmod(a.path("closed"), 0o555), os.Chmod(a.path("."), 0o777), os.Chmod(a.path(".."), 0o755)))
	out, err := inChild(t, a.env.Dir).CombinedOutput()
	check(t, os.Chmod(a.path("closed"), 0o700))
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	a.expect("read-only", "old")
	a.expect("shared", "new")
	a.expect("closed/f", "new")
	a.expectEntries(3)
	if info, err := os.Stat(a.path("shared")); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		t.Errorf("the shared file changed its owner (%v)", err)
	}
}

func TestKillDuringASaveLeavesTheFileWhole(t *testing.T) {
	if childDir() != "" {
		a := agentIn(t, childDir())
		place, err := a.env.Paths.Writable(a.env.Dir, "f")
		check(t, err)
		file, err := begin(t.Context(), place, false)
		check(t, err)
		d, err := newDraft(file.dir, 0o600, "new text")
		check(t, err)
		defer d.discard()
		fmt.Println("drafted")
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	a := newAgent(t)
	a.put("f", "old text")
	child := inChild(t, a.env.Dir)
	_, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	check(t, errors.Join(inErr, outErr, child.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	check(t, child.Process.Kill())
	_ = child.Wait()
	if line != "drafted\n" {
		t.Fatalf("the child said %q", line)
	}
	a.expect("f", "old text")
	if runtime.GOOS == "linux" {
		a.expectEntries(1)
	}
}

func TestAReaderNeverSeesHalfASave(t *testing.T) {
	a := newAgent(t)
	versions := [2]string{strings.Repeat("a", 200_000), strings.Repeat("b", 100_000)}
	a.ok("write", content("f", versions[0]))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range 20 {
			if _, err := a.call("write", content("f", versions[i%2])); err != nil {
				t.Error(err)
			}
		}
	}()
	for {
		select {
		case <-done:
			return
		default:
			if got := a.get("f"); got != versions[0] && got != versions[1] {
				t.Errorf("saw %d bytes", len(got))
			}
		}
	}
}
