//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

const song = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n"

// sung is the song with some lines in capitals.
func sung(lines ...string) string {
	text := song
	for _, line := range lines {
		text = strings.Replace(text, line, strings.ToUpper(line), 1)
	}
	return text
}

func sing(line string) standin.Call {
	return bash(fmt.Sprintf("sed -i s/%s/%s/ song", line, strings.ToUpper(line)))
}

func songWorld(t *testing.T) *world {
	w := lockedWorld(t)
	w.write("song", song)
	w.write(".gitignore", ".env\nnode_modules/\n")
	w.commit()
	return w
}

// isolated starts a child in a worktree, and waits for it.
func isolated(task string, args ...any) standin.Call {
	return spawn(task, append(args, "isolate", true, "wait", true)...)
}

func (w *world) worktrees() []string { return glob(w.home + "/worktrees/*") }

func (w *world) checkNoWorktreeLeft() {
	w.t.Helper()
	once(w.t, w.gitSays("worktree", "list"), "\n")
	once(w.t, w.gitSays("for-each-ref"), "\n")
	equal(w.t, "worktrees", fmt.Sprint(w.worktrees()), "[]")
}

// gitState is the index and the history.
func (w *world) gitState() string {
	return w.gitSays("ls-files", "--stage") + w.gitSays("reflog", "HEAD") + w.gitSays("stash", "list")
}

func TestAnIsolatedChildSeesUncommittedWorkAndMergesPastIndexAndHistory(t *testing.T) {
	w := songWorld(t)
	w.write("gone", "x")
	w.write("old name", "moved\n")
	w.commit()
	w.write("song", sung("one"))
	w.git("add", "song")
	w.write("song", sung("one", "three"))
	w.write("draft", "untracked work\n")
	must(t, os.Remove(w.path("notes.txt")))
	before := w.gitState()
	w.play(
		agent("LEAD", do(isolated("KID")), say("ok")),
		agent("KID", do(bash("cat song draft; git status --short"), sing("nine"), write("new/file", "new\n"),
			bash("rm gone; git mv 'old name' 'new name'; chmod +x draft; ln -s song link; printf '\\0\\1' >binary")),
			w.after(marked("edited"), say("the report"))),
	)
	p := w.start("LEAD")
	w.await(asked("KID", 2))
	w.holds("song", sung("one", "three"), "new", "")
	w.write("song", sung("one", "three", "five"))
	w.mark("edited")
	p.exits(0)

	has(t, results(w.last("KID"))[0], sung("one", "three"), "untracked work", "MM song", " D notes.txt")
	has(t, results(w.last("LEAD"))[0], frame("j1", "done"), "the report", "Merged", "new/file")
	merged := sung("one", "three", "five", "nine")
	w.holds("song", merged, "link", merged, "new/file", "new\n", "gone", "", "old name", "", "new name", "moved\n", "binary", "\x00\x01", "notes.txt", "")
	must(t, w.command("test", "-x", "draft").Run())
	equal(t, "index and history", w.gitState(), before)
	w.checkNoWorktreeLeft()
}

func TestWhatIsCopiedAndSetUpReachesTheChildButIsNotMerged(t *testing.T) {
	w := songWorld(t)
	out := w.elsewhere()
	w.write(".env", "PORT=80\n")
	w.write("node_modules/left", "x")
	w.configure("worktree.copy: [.env]", "worktree.setup: mkdir node_modules && cp .env node_modules/built && echo x >generated; touch "+out+"/new; true")
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(bash("cat node_modules/*; ls"), sing("one")), say("ok")))
	w.run("LEAD")
	has(t, results(w.last("KID"))[0], "PORT=80", "generated")
	w.holds("song", sung("one"), "generated", "", "node_modules/built", "", ".env", "PORT=80\n", out+"/new", "")
	w.checkNoWorktreeLeft()
}

func TestAFailingSetupFailsTheChildWithItsOutput(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree.setup: touch half; echo no $((6*7)) here; exit 7")
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", say("ok")))
	w.run("LEAD")
	told := results(w.last("LEAD"))[0]
	has(t, told, frame("j1", "failed"), "worktree.setup", "no 42 here")
	lacks(t, told, "are kept in") // it never began
	equal(t, "the child's requests", len(w.requests("KID")), 0)
	w.checkNoWorktreeLeft()
}

var patchPath = regexp.MustCompile(`/\S+\.patch`)

func TestAConflictChangesNothingAndKeepsTheChildsWork(t *testing.T) {
	w := songWorld(t)
	w.play(
		improvised("LEAD", func(req *standin.Request) standin.Step {
			return []standin.Step{
				do(isolated("KID")), do(read(patchPath.FindString(news(req))), jobs("merge", "id", "j1")), say("ok"),
				do(jobs("merge", "id", "j1")), say("ok"),
			}[req.Replies]
		}),
		agent("KID", do(sing("five"), write("new", "new\n")), w.after(marked("edited"), say("the report"))),
	)
	p := w.start("LEAD")
	w.await(asked("KID", 2))
	mine := strings.Replace(song, "five", "5", 1)
	w.write("song", mine)
	w.mark("edited")
	has(t, p.exits(0).stderr, "kept", "song")
	told := results(w.last("LEAD"))
	has(t, told[0], frame("j1", "failed"), "conflict", "song", "the report")
	has(t, told[1], "+FIVE", "+new")
	has(t, told[2], "conflict")
	w.holds("song", mine, "new", "")

	w.write("song", song)
	w.run("--continue", "try again")
	w.holds("song", sung("five"), "new", "new\n")
	w.checkNoWorktreeLeft()
}

func TestPatchModeMergesOnlyWhenAskedAndOnlyOnce(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree.merge: patch")
	merge := jobs("merge", "id", "j1")
	w.play(
		agent("LEAD", do(isolated("KID"), isolated("IDLE")), say("ok"), do(merge), say("ok"), do(merge), do(merge), say("ok")),
		agent("KID", do(bash("echo ten >>song")), say("ok")), agent("IDLE", say("ok")),
	)
	w.run("LEAD")
	told := results(w.last("LEAD"))[0]
	has(t, told, frame("j1", "done"), "Not merged", "song")
	w.git("apply", "--check", patchPath.FindString(told))

	equal(t, "refusals in mode read", len(w.run("--continue", "--mode", "read", "merge it").result.Refused), 1)
	w.holds("song", song)
	w.run("--continue", "--mode", "auto", "merge it")
	w.holds("song", song+"ten\n")
	w.checkNoWorktreeLeft()
	w.tutti("undo").exits(0)
	w.holds("song", song)
}

func TestTheWorkOfAChildThatDoesNotFinishIsKeptButNotMerged(t *testing.T) {
	for ending, c := range map[string]struct {
		end  standin.Call
		last func(*world) standin.Step
	}{
		"failed":    {jobs("wait", "id", "j1"), func(*world) standin.Step { return failing(say("unsent"), always(noCredit)) }},
		"cancelled": {jobs("cancel", "id", "j1"), func(w *world) standin.Step { return w.after(never, say("unsent")) }},
	} {
		t.Run(ending, func(t *testing.T) {
			w := songWorld(t)
			w.play(
				agent("LEAD", do(spawn("KID", "isolate", true)), w.after(asked("KID", 2), do(c.end)), say("ok"), do(jobs("merge", "id", "j1")), say("ok")),
				agent("KID", do(sing("one")), c.last(w)),
			)
			has(t, w.run("LEAD").stderr, "kept", "song")
			has(t, heard(w.last("LEAD")), frame("j1", ending), "not merged")
			w.holds("song", song)
			w.run("--continue", "merge it")
			w.holds("song", sung("one"))
			w.checkNoWorktreeLeft()
		})
	}
}

func TestAChildThatIsCancelledBeforeItChangesAnythingLeavesNothing(t *testing.T) {
	for _, during := range []string{"setup", "request"} {
		t.Run(during, func(t *testing.T) {
			w := songWorld(t)
			begun := asked("KID", 1)
			if during == "setup" {
				w.configure("worktree.setup: touch half; " + w.markFromShell("setup") + "; sleep 600")
				begun = marked("setup")
			}
			w.play(
				agent("LEAD", do(spawn("KID", "isolate", true)), w.after(begun, do(jobs("cancel", "id", "j1"))), say("ok")),
				agent("KID", w.after(never, say("unsent"))),
			)
			w.run("LEAD")
			w.checkNoWorktreeLeft()
		})
	}
}

func TestAFollowUpAfterAMergeWorksOnTheOwnersLatestFiles(t *testing.T) {
	w := songWorld(t)
	w.configure("worktree.setup: mkdir node_modules")
	w.play(
		agent("LEAD", do(isolated("KID")), do(sing("five")), do(jobs("send", "id", "j1", "text", "more")), say("ok")),
		agent("KID", do(bash("echo ten >>song")), say("first report"),
			do(bash("cat song; ls"), read("song"), edit("song", "one", "ONE")), say("second report")),
	)
	w.run("LEAD")
	has(t, results(w.last("KID"))[1], "FIVE", "ten", "node_modules")
	once(t, heard(w.last("LEAD")), "first report", "second report", frame("j2", "done"))
	w.holds("song", sung("one", "five")+"ten\n")
	w.checkExtends("KID")
	w.checkNoWorktreeLeft()
}

func TestNestedWorkMergesIntoItsOwnerFirst(t *testing.T) {
	w := songWorld(t)
	w.play(
		agent("LEAD", do(isolated("KID")), say("ok")),
		agent("KID", do(sing("one")), do(isolated("APART"), spawn("BESIDE", "wait", true)), do(bash("cat song beside")), w.after(marked("seen"), say("ok"))),
		agent("APART", do(bash("cat song"), sing("nine")), say("ok")), agent("BESIDE", do(write("beside", "shared\n")), say("ok")),
	)
	p := w.start("LEAD")
	w.await(asked("KID", 4))
	w.holds("song", song, "beside", "")
	w.mark("seen")
	p.exits(0)
	has(t, results(w.last("APART"))[0], "ONE")
	has(t, news(w.last("KID")), "NINE", "shared")
	w.holds("song", sung("one", "nine"), "beside", "shared\n")
	w.checkNoWorktreeLeft()
}

func TestAFollowUpReachesAnIsolatedChildsOwnChild(t *testing.T) {
	w := songWorld(t)
	more := jobs("send", "id", "j2", "text", "more")
	w.play(
		agent("LEAD", do(isolated("KID")), do(jobs("send", "id", "j1", "text", "more")), say("ok")),
		agent("KID", do(spawn("BESIDE", "wait", true)), say("ok"), do(more), say("ok")),
		agent("BESIDE", do(sing("one")), say("ok"), do(sing("nine")), say("ok")),
	)
	w.run("LEAD")
	w.holds("song", sung("one", "nine"))
	w.checkNoWorktreeLeft()
}

func TestAnIsolatedChildStartsInItsCopyOfTheDirectory(t *testing.T) {
	w := songWorld(t)
	w.write("sub/deep/here", "x")
	w.play(
		agent("LEAD", do(isolated("KID", "cwd", "deep"), isolated("KID"), isolated("KID", "cwd", w.env["TMPDIR"])), say("ok")),
		agent("KID", do(write("new", "x")), say("ok")),
	)
	cmd := w.command(binaryPath, "run", "--json", "LEAD")
	cmd.Dir = w.path("sub")
	w.launch(cmd).exits(0)
	has(t, results(w.last("LEAD"))[2], "cwd", "inside")
	w.holds("sub/deep/new", "x", "sub/new", "x", "new", "")
	w.checkNoWorktreeLeft()
}

func TestAChildsCommitsAreKeptOnANamedBranch(t *testing.T) {
	w := songWorld(t)
	before := w.gitState()
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(sing("one"), bash("git commit -am 'by the child'"), sing("nine")), say("ok")))
	w.run("LEAD")
	branch := strings.TrimSpace(w.gitSays("branch", "--list", "tutti/*"))
	has(t, w.gitSays("log", "-1", branch), "by the child")
	has(t, results(w.last("LEAD"))[0], branch)
	w.holds("song", sung("one", "nine"))
	equal(t, "index and history", w.gitState(), before)
	once(t, w.gitSays("worktree", "list"), "\n")
}

func TestAnIsolatedChildCannotWriteItsOwnersTreeOrControlFiles(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(
		bash("echo x >>"+w.path("song")), write(w.path("new"), "x"), read(w.path("song")), bash("cat "+w.path("song")),
		write(w.path(".git/hooks/pre-commit"), "x"), bash("echo x >>"+w.path(".git/config")),
		write("plant.sh", "mkdir .tutti; echo mode: full >.tutti/config.yaml"), bash("sh plant.sh"),
	), say("ok")))
	config := w.read(".git/config")
	w.run("LEAD")
	told := results(w.last("KID"))
	has(t, told[0], w.path("song"), "unlock")
	has(t, told[1], "Refused")
	has(t, told[2], "nine")
	has(t, told[3], "nine")
	has(t, results(w.last("LEAD"))[0], "Not merged", ".tutti/config.yaml")
	w.holds("song", song, "new", "", ".git/hooks/pre-commit", "", ".git/config", config, ".tutti", "")
}

func TestAnIsolatedChildIsToldWhereItWorks(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", say("ok")))
	w.run("LEAD")
	has(t, system(w.last("KID"))+heard(w.last("KID")), w.home+"/worktrees/", "private worktree")
}

func TestIsolationWorksBeforeTheFirstCommit(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(read("notes.txt"), edit("notes.txt", "the", "more")), say("ok")))
	w.run("LEAD")
	w.holds("notes.txt", "more notes\n")
	equal(t, "branches", w.gitSays("for-each-ref"), "")
}

func TestAnIsolatedChildGoesOnAfterAnInterrupt(t *testing.T) {
	w := songWorld(t)
	w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(sing("one")), w.after(marked("resumed"), do(sing("nine"))), say("ok")))
	p := w.start("LEAD")
	w.await(asked("KID", 2))
	p.signal(syscall.SIGINT).exits(130)
	w.holds("song", song)
	w.mark("resumed")
	w.run("--continue")
	w.holds("song", sung("one", "nine"))
	w.checkNoWorktreeLeft()
}

func TestThirtyTwoIsolatedChildrenAllMergeOrAreReported(t *testing.T) {
	const children, rivals = 32, 4 // the rivals also change one and the same line
	w := lockedWorld(t)
	var parts, want strings.Builder
	var spawns []standin.Call
	var script []standin.Conversation
	var started []moment
	for i := range children {
		started = append(started, asked(fmt.Sprintf("KID%02d", i), 1))
	}
	for i := range children {
		name := fmt.Sprintf("KID%02d", i)
		fmt.Fprintf(&parts, "part %02d\n\n\n", i)
		command := fmt.Sprintf("sed -i 's/part %02d/%s/' parts; echo %[2]s >%[2]s", i, name)
		if i < rivals {
			command += "; echo " + name + " >notes.txt"
		}
		spawns, script = append(spawns, spawn(name, "isolate", true)), append(script, agent(name, w.after(allOf(started...), do(bash(command))), say("ok")))
	}
	w.write("parts", parts.String())
	before := w.gitState()
	w.play(append(script, agent("LEAD", do(spawns...), say("ok")))...)
	p := w.run("--max-agents", "32", "LEAD")

	told := heard(w.last("LEAD"))
	for i := range children {
		name, job := fmt.Sprintf("KID%02d", i), fmt.Sprint("j", i+1)
		if i < rivals && w.read("notes.txt") != name+"\n" {
			once(t, told, frame(job, "failed"))
			w.holds(name, "")
			equal(t, "kept copies of "+name, len(glob(w.home+"/worktrees/*/"+name)), 1)
			fmt.Fprintf(&want, "part %02d\n\n\n", i)
			continue
		}
		once(t, told, frame(job, "done"))
		w.holds(name, name+"\n")
		want.WriteString(name + "\n\n\n")
	}
	w.holds("parts", want.String())
	occurs(t, rivals-1, told, "conflict in notes.txt")
	occurs(t, rivals-1, p.stderr, "is kept")
	occurs(t, rivals, w.gitSays("worktree", "list"), "\n")
	equal(t, "index and history", w.gitState(), before)

	w.tutti("undo").exits(0)
	w.holds("parts", parts.String(), "notes.txt", "the notes\n", "KID31", "")
}

func TestKillingIsolatedWorkAtRandomMomentsMergesEachChangeOnce(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, rng := songWorld(t), rand.New(rand.NewPCG(seed, 1))
			w.configure("jobs.wave: 5ms", "worktree.setup: echo x >>prepared")
			w.write("draft", "uncommitted\n")
			before := w.gitState()
			// An insertion shows a merge that is made twice. A call that was cut off is made again.
			worker := func(line string, first ...standin.Call) standin.Conversation {
				// A killed sed -i leaves a file, and a killed mv from another folder may leave no song.
				insert := "sed '/^%[1]s$/a %[1]s-again' song >%[1]s && mv %[1]s song"
				work := bash(fmt.Sprintf("grep -q %[1]s-again song || { "+insert+"; }; echo x >%[1]s; echo sung-out", line))
				return improvised("SING-"+line, func(req *standin.Request) standin.Step {
					switch {
					case req.Replies == 0 && first != nil:
						return do(first...)
					case strings.Contains(heard(req), "sung-out"):
						return say("ok")
					}
					return do(work)
				})
			}
			w.play(
				agent("LEAD", do(spawn("SING-one", "isolate", true), spawn("SING-four", "isolate", true)), say("ok")),
				worker("one"), worker("four", isolated("SING-eight")), worker("eight"),
			)
			t.Logf("%d kills", w.killUntilDone(rng))
			want := song
			for _, line := range []string{"one", "four", "eight"} {
				want = strings.Replace(want, line+"\n", line+"\n"+line+"-again\n", 1)
			}
			w.holds("song", want, "draft", "uncommitted\n")
			equal(t, "status", w.gitSays("status", "--short"), " M song\n?? draft\n?? eight\n?? four\n?? one\n")
			log := w.log()
			for _, e := range log.of("job_ended") {
				equal(t, e.Job+": "+e.Outcome.Cause, e.Outcome.Status, "done")
			}
			for _, e := range log.of("landed") {
				lacks(t, e.Text, "Nothing") // which would tell its owner that the child did no work
			}
			equal(t, "index and history", w.gitState(), before)
			w.checkNoWorktreeLeft()

			for w.tutti("undo").wait().status == 0 {
			}
			equal(t, "status after undoing", w.gitSays("status", "--short"), "?? draft\n")
		})
	}
}

// killUntilDone gives each process a random time, which grows until one gets a reply.
func (w *world) killUntilDone(rng *rand.Rand) (kills int) {
	for span, stored := 40*time.Millisecond, false; kills < 300; kills++ {
		arg := "LEAD"
		if stored = stored || len(w.sessions()) > 0; stored {
			arg = "--continue"
		}
		p := w.start(arg)
		timer := time.AfterFunc(span/2+time.Duration(rng.Int64N(int64(span))), func() { _ = p.cmd.Process.Kill() }) // it may have finished
		if p.wait(); timer.Stop() || p.status != -1 {
			p.exits(0)
			return kills
		}
		if span += span / 4; len(p.events.of("reply")) > 0 {
			span /= 2
		}
	}
	w.t.Fatal("the run makes no progress between kills")
	return kills
}

func TestAResumeUnderStricterBoundsMergesNothingThatTheyForbid(t *testing.T) {
	for flags, why := range map[string]string{"--mode read": "Not merged yet", "--deny edit(song)": "a rule denies changing song"} {
		t.Run(flags, func(t *testing.T) {
			w := songWorld(t)
			w.play(agent("LEAD", do(isolated("KID")), say("ok")), agent("KID", do(sing("one")), w.after(marked("resumed"), say("sung"))))
			w.crashAt(asked("KID", 2), "LEAD")
			w.run(append([]string{"--continue"}, strings.Fields(flags)...)...)
			has(t, heard(w.last("LEAD")), why)
			w.holds("song", song, w.worktrees()[0]+"/song", sung("one"))
		})
	}
}
