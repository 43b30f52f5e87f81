//go:build unix

package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// crash runs this test in a process of its own, which must die by KILL.
// The test calls victim first.
func (f *fixture) crash(argument string) {
	f.Helper()
	cmd := f.victimCommand(argument)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		f.Fatalf("the process was not killed:\n%s", out)
	}
}

func (f *fixture) victimCommand(argument string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^"+f.Name()+"$")
	cmd.Env = append(f.environ, "VICTIM="+f.base, "ARGUMENT="+argument)
	return cmd
}

// victim runs doomed and exits, if this is the process that crash started.
func victim(t *testing.T, doomed func(f *fixture, argument string)) {
	if base := os.Getenv("VICTIM"); base != "" {
		doomed(attach(t, base), os.Getenv("ARGUMENT"))
		t.FailNow()
	}
}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func TestATurnCutOffCanBeUndone(t *testing.T) {
	victim(t, func(f *fixture, _ string) {
		tracker := f.track()
		f.write(tracker, "a", ".env", "new")
		f.writing(tracker, "b", "half")
		f.writing(tracker, "c", "")
		time.Sleep(2 * heartbeat) // only the heartbeat shows that tutti lived this long
		f.sh("echo 1 >half; echo 2 >made; rm doomed; sub line1 agent text")
		die()
	})
	f := committed(t, files{".gitignore": ".env", "doomed": "d", "text": numbered(9), "theirs": "t"})
	f.plant(f.root, files{".env": "old"})
	want := f.contents(f.root)
	f.crash("")
	time.Sleep(2 * heartbeat)
	f.sh("printf mine >theirs; printf mine >later")
	f.equal("diff", f.listed(), []string{"a modified .env", "b added half", "c added made", "c deleted doomed", "c modified text"})
	f.undo()
	want["theirs"], want["later"] = "mine", "mine"
	f.holds(want)
}

func TestAMergeCutOffCanBeRepeated(t *testing.T) {
	victim(t, func(f *fixture, _ string) {
		// Git stops answering after three files, and tutti dies waiting.
		f.wrapGit(`case "$*" in *cat-file*) for i in 1 2 3; do read id; echo $id | git "$@"; done; read id; kill -9 $PPID; exit;; esac`)
		f.merged(f.spec("c"))
	})
	f := committed(t, files{"a": "a", "b/x": "x", "old": numbered(9), "y": "y", "z": "z"})
	spec := f.isolate(f.spec("c"))
	f.shIn(spec.Path, "echo 1 >a; rm -r b; echo 2 >b; echo 3 >c; mv old renamed; echo 4 >y; echo 5 >z")
	f.crash("")
	f.equal("half-way", f.contents(f.root), files{"a": "1\n", "b": "2\n", "c": "3\n", "y": "y", "z": "z"})
	f.merged(spec)
	f.holds(f.contents(spec.Path))
}

func TestAGitThatOutlivesACrashIsWaitedFor(t *testing.T) {
	victim(t, func(f *fixture, subcommand string) {
		f.wrapGit(`case "$*" in *" ` + subcommand + ` "*) kill -9 $PPID; sleep 0.5; git "$@"; touch ~/late; exit;; esac`)
		f.isolate(f.spec("c"))
	})
	for _, subcommand := range []string{"update-ref", "worktree add"} {
		f := committed(t, files{"a": "a"})
		state := f.gitState()
		f.crash(subcommand)
		spec := f.isolate(f.spec("c"))
		f.equal(subcommand+" had ended", exists(filepath.Join(f.base, "late")), true)
		f.equal("status", f.shIn(spec.Path, "git status --porcelain -b"), "## tutti/c\n")
		f.removed(spec)
		f.equal("after "+subcommand, f.gitState()+f.sh("ls .git/worktrees"), state)
	}
}

func TestAWorktreeSurvivesACrashAtEveryGitCall(t *testing.T) {
	life := func(f *fixture) {
		spec := f.isolate(f.spec("c"))
		f.equal("status", f.shIn(spec.Path, "git status --porcelain -b; cat a"), "## tutti/c\n M a\nb")
		f.equal("kept", f.removed(spec), Removal{})
	}
	victim(t, func(f *fixture, nth string) {
		f.wrapGit(fmt.Sprintf(`git "$@"; status=$?; printf . >>~/calls; [ $(wc -c <~/calls) -lt %s ] || [ $PPID != %d ] || kill -9 $PPID; exit $status`, nth, os.Getpid()))
		life(f)
		f.plant(f.base, files{"lived": ""})
		die()
	})
	f := committed(t, files{"a": "a"})
	f.sh("printf b >a")
	state := f.gitState()
	for nth := 1; !exists(filepath.Join(f.base, "lived")); nth++ {
		f.sh("rm -f ~/calls")
		f.crash(fmt.Sprint(nth))
		life(f.reopened())
		f.equal(fmt.Sprint("after call ", nth), f.gitState()+f.sh("ls .git/worktrees"), state)
	}
}
