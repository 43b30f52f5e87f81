//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

// unhurried puts a few ticks of the file system's clock before a step, so that
// a file's time tells who changed it.
func unhurried(step standin.Step) standin.Step {
	step.Chunks, step.GapMS = 2, 40
	return step
}

func TestDiffSaysWhoChangedWhatAndUndoTakesItAllBack(t *testing.T) {
	w := songWorld(t)
	w.write("draft", "the person's\n")
	w.write("old/doomed", "untracked\n")
	w.write("old/spared", "x")
	w.git("add", "draft")
	before, status := w.gitState(), w.gitSays("status", "--short")
	w.play(
		agent("LEAD", do(write("new/written", "by a tool\n"), bash("rm old/doomed; chmod +x draft")),
			do(spawn("BESIDE", "wait", true)), do(isolated("APART")), unhurried(do(background("echo by a job >>draft"))), say("ok")),
		agent("BESIDE", unhurried(do(sing("one"))), say("ok")), agent("APART", do(sing("nine")), say("ok")),
	)
	w.run("LEAD")
	diff := func(args ...string) string { return w.tutti(append([]string{"diff"}, args...)...).exits(0).stdout }
	once(t, diff(), "+by a tool", "-untracked", "+by a job", "+ONE", "+NINE", "BESIDE", "APART")
	lacks(t, diff(), "+the person's")
	has(t, diff("--agent", "j1"), "+ONE")
	lacks(t, diff("--agent", "j1"), "+NINE", "draft")
	has(t, diff("--agent", "a2"), "+NINE")
	lacks(t, diff("--agent", "lead"), "song")
	has(t, diff("--stat"), "song", "doomed")
	lacks(t, diff("--stat"), "@@")
	w.tutti("diff", "--agent", "j9").complains(2, "j9")
	patch := w.env["TMPDIR"] + "/all.patch"
	w.write(patch, diff())

	has(t, w.tutti("undo").exits(0).stdout, "4 files", "song", "doomed", "--redo")
	w.holds("song", song, "draft", "the person's\n", "old/doomed", "untracked\n", "new", "")
	equal(t, "status", w.gitSays("status", "--short"), status)
	equal(t, "diff after undo", diff(), "")
	w.tutti("undo").complains(1, "no changes left")
	w.git("apply", "--check", patch)

	w.tutti("undo", "--redo").exits(0)
	w.holds("song", sung("one", "nine"), "draft", "the person's\nby a job\n", "old/doomed", "", "new/written", "by a tool\n")
	w.tutti("undo", "--redo").complains(1, "no undo")
	equal(t, "index and history", w.gitState(), before)
}

func TestUndoGoesBackTurnByTurnAndKeepsWhatThePersonEdited(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(sing("one")), say("ok"), do(sing("nine")), say("ok"), do(bash("true")), say("ok")))
	w.run("LEAD")
	w.write("song", sung("one", "four"))
	w.run("--continue", "more")
	w.run("--continue", "change nothing")
	w.write("song", sung("one", "four", "six", "nine"))
	w.write("mine", "x")
	lacks(t, w.tutti("diff").exits(0).stdout, "+FOUR", "+SIX", "mine")
	w.tutti("undo", "").complains(2, "id is empty") // as from a variable that is not set
	w.tutti("flow", "resume", "").complains(2, "id is empty")
	w.tutti("undo").exits(0)
	w.holds("song", sung("one", "four", "six"))
	w.tutti("undo").exits(0)
	w.holds("song", sung("four", "six"), "mine", "x")
}

func TestWhatThePersonEditsDuringATurnIsNotUndone(t *testing.T) {
	for name, next := range map[string]standin.Call{
		"a command changes another file": bash("echo x >new"),
		"a tool changes the same file":   edit("song", "nine", "NINE"),
		"a command changes the same one": sing("nine"),
	} {
		t.Run(name, func(t *testing.T) {
			w := songWorld(t)
			w.play(agent("LEAD", do(bash("echo first >first")), w.after(marked("edited"), unhurried(do(read("song"), next))), say("ok")))
			p := w.start("LEAD")
			w.await(asked("LEAD", 2))
			w.tutti("undo").complains(1, "running")
			has(t, w.tutti("diff").exits(0).stdout, "+first")
			w.write("song", sung("five"))
			w.write("mine", "x")
			w.mark("edited")
			p.exits(0)
			w.tutti("undo").exits(0)
			w.holds("song", sung("five"), "mine", "x", "first", "", "new", "")
		})
	}
}

func TestAnUndoThatConflictsChangesNothing(t *testing.T) {
	w := songWorld(t)
	w.calls(sing("five"), write("new", "x"))
	mine := strings.Replace(song, "five", "5", 1)
	w.write("song", mine)
	w.tutti("undo").complains(1, "song", "no file was changed")
	w.holds("song", mine, "new", "x")
	w.write("song", sung("five"))
	w.tutti("undo").exits(0)
	w.holds("song", song, "new", "")
}

func TestUndoBringsBackWhatAnAllowedCommandDestroyed(t *testing.T) {
	w := songWorld(t)
	w.write("song", sung("one"))
	w.write("draft", "untracked\n")
	w.write(".env", "PORT=80\n")
	w.attempt([]string{"--mode", "full"}, bash("git reset --hard && git clean -fd"), read(".env"), write(".env", "x"))
	w.holds("song", song, "draft", "", ".env", "x")
	w.tutti("undo").exits(0)
	w.holds("song", sung("one"), "draft", "untracked\n", ".env", "PORT=80\n")
}

func TestUndoCoversWhatADetachedJobWrote(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(bash("echo x >served; "+w.markFromShell("up")+"; sleep 600", "detach", true)), w.after(marked("up"), say("ok"))))
	w.run("LEAD")
	w.tutti("undo").exits(0)
	w.holds("served", "")
}

func TestUndoWorksAfterACrashInTheMiddleOfACommand(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		t.Run(map[bool]string{false: "at once", true: "after a resume"}[resumed], func(t *testing.T) {
			w := songWorld(t)
			w.play(agent("LEAD", do(write("new", "x")), do(bash("echo ten >>song; "+w.markFromShell("half")+"; sleep 600")), do(sing("one")), say("ok")))
			w.crashAt(marked("half"), "LEAD")
			if resumed {
				w.run("--continue")
			}
			has(t, w.tutti("diff").exits(0).stdout, "+ten", "new")
			w.tutti("undo").exits(0) // a resumed turn is still one turn
			w.holds("song", song, "new", "")
		})
	}
}

func TestWhatThePersonWritesAfterACrashIsNotUndone(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(sing("one")), w.after(never, say("unsent"))))
	w.crashAt(asked("LEAD", 2), "LEAD")
	time.Sleep(20 * time.Millisecond) // file times lag the clock, and would date the file to the command
	w.write("mine", "a day's work")
	w.tutti("undo").exits(0)
	w.holds("song", song, "mine", "a day's work")
}

func TestTheModelIsToldOfAnUndo(t *testing.T) {
	w := songWorld(t)
	w.calls(sing("one"))
	w.tutti("undo").exits(0)
	w.run("--continue", "go on")
	has(t, news(w.last("LEAD")), "song")
}

func TestUndoTakesOnlyTheNamedSessionsChanges(t *testing.T) {
	w := songWorld(t)
	_, first := w.attempt(nil, sing("one"))
	w.calls(sing("nine"))
	lacks(t, w.tutti("diff").exits(0).stdout, "+ONE")
	cmd := w.command(binaryPath, "undo", first.result.Session[:6])
	cmd.Dir = w.root
	w.launch(cmd).exits(0)
	w.holds("song", sung("nine"))
}

func TestWithoutGitWorkGoesOnAndOneHintSaysWhatIsMissing(t *testing.T) {
	w := songWorld(t)
	bin := w.root + "/bin"
	must(t, os.Mkdir(bin, 0o700))
	git, err := exec.LookPath("git")
	must(t, err)
	must(t, os.Symlink("/bin/bash", bin+"/bash"))
	w.env["PATH"] = bin
	told, p := w.attempt(nil, write("written", "x"), bash("echo x >made"), isolated("KID"))
	once(t, p.stderr, "GIT_EXECUTABLE")
	has(t, told[2], "git was not found", "isolate")
	w.holds("written", "x", "made", "x\n")
	w.tutti("diff").complains(2, "GIT_EXECUTABLE")
	w.tutti("undo").complains(2, "GIT_EXECUTABLE")

	w.env["GIT_EXECUTABLE"] = bin + "/typo"
	w.tutti("undo").complains(2, "GIT_EXECUTABLE", bin+"/typo")

	w.env["GIT_EXECUTABLE"] = git
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(bash("echo ten >>song")), say("ok")))
	lacks(t, w.run("LEAD").stderr, "git")
	w.holds("song", song+"ten\n")
	w.tutti("undo").exits(0)
	w.holds("song", song)
}

func TestOutsideARepositoryAllThatNeedsNoGitWorks(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	must(t, os.RemoveAll(w.path(".git")))
	told, p := w.attempt([]string{"--model", claude},
		write("written", "x"), bash("echo x >made"), call("grep", "pattern", "notes"), isolated("KID"), bash("touch "+out+"/new"))
	equal(t, "warnings", p.stderr, "")
	has(t, told[2], "notes.txt")
	has(t, told[3], "not a git repository", "isolate")
	w.holds("written", "x", "made", "x\n", out+"/new", "", ".git", "")
	w.tutti("diff").complains(2, "not a git repository")
	w.tutti("undo").complains(2, "not a git repository")
}
