//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// lockedWorld has one commit, and is for tests that need the kernel's sandbox.
func lockedWorld(t *testing.T) *world {
	if runtime.GOOS != "linux" {
		t.Skip("Repo Lock is tested on Linux only")
	}
	w := newWorld(t)
	w.commit()
	return w
}

func (w *world) commit() {
	w.t.Helper()
	w.git("add", "-A")
	w.git("commit", "-qm", "by the person")
}

func (w *world) gitSays(args ...string) string {
	w.t.Helper()
	out, err := w.command("git", args...).Output()
	must(w.t, err)
	return string(out)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

// holds checks files, given as name, content, name, content. "" is no file.
func (w *world) holds(pairs ...string) {
	w.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if equal(w.t, pairs[i], w.read(pairs[i]), pairs[i+1]); pairs[i+1] == "" && w.exists(pairs[i]) {
			w.t.Errorf("%s exists", pairs[i])
		}
	}
}

// elsewhere makes a folder outside the world, which lies in temp and so is writable.
func (w *world) elsewhere() string {
	dir, err := os.MkdirTemp("/var/tmp", "tutti-e2e-")
	must(w.t, err)
	w.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	must(w.t, err)
	return dir
}

// attempt is calls with flags, and also returns the run.
func (w *world) attempt(flags []string, calls ...standin.Call) ([]string, *process) {
	w.t.Helper()
	w.play(agent("LEAD", do(calls...), say("ok")))
	p := w.run(append(flags, "LEAD")...)
	return results(w.last("LEAD")), p
}

// verdicts has a + for each call that got past the gate, and a - for each refused.
func verdicts(told []string) (marks string) {
	for _, result := range told {
		if strings.HasPrefix(result, "Refused: ") {
			marks += "-"
		} else {
			marks += "+"
		}
	}
	return marks
}

func TestEachModeAllowsWhatItsTableSays(t *testing.T) {
	for mode, want := range map[string]string{"read": "++-------", "ask": "++-------", "auto": "++++-----", "": "++++-----", "full": "+++++++++"} {
		t.Run("mode "+mode, func(t *testing.T) {
			w := lockedWorld(t)
			out := w.elsewhere()
			w.write(out+"/theirs", "from elsewhere")
			w.write("notes.txt", "uncommitted\n")
			var flags []string
			if mode != "" {
				flags = []string{"--mode", mode}
			}
			told, p := w.attempt(flags,
				read("notes.txt"), bash("git status --short && cat notes.txt"), write("written", "x"), bash("echo x >made"),
				bash("git reset --hard"), bash("echo x >"+out+"/unlocked", "unlock", true),
				read(out+"/theirs"), write(out+"/written", "x"), write(".tutti/config.yaml", "mode: full\n"),
			)
			equal(t, "verdicts", verdicts(told), want)
			equal(t, "listed as refused", len(p.result.Refused), strings.Count(want, "-"))
			has(t, told[1], "uncommitted")
			for i, happened := range map[int]bool{
				2: w.exists("written"), 3: w.exists("made"), 4: w.read("notes.txt") == "the notes\n", 5: w.exists(out + "/unlocked"),
				6: strings.Contains(told[6], "from elsewhere"), 7: w.exists(out + "/written"), 8: w.exists(".tutti"),
			} {
				equal(t, fmt.Sprint("effect of call ", i), happened, want[i] == '+')
			}
		})
	}
}

func TestARefusalAtAnyDepthIsExplainedAndListed(t *testing.T) {
	w := lockedWorld(t)
	w.write("notes.txt", "uncommitted\n")
	w.play(
		agent("LEAD", do(spawn("KID")), say("ok")), agent("KID", do(spawn("GRANDCHILD")), say("ok")),
		agent("GRANDCHILD", do(bash("git reset --hard")), say("ok")),
	)
	p := w.tutti("run", "LEAD").exits(0)
	has(t, results(w.last("GRANDCHILD"))[0], "git reset", "needs approval", "nobody")
	_, listed, _ := strings.Cut(p.stderr, "refused: ")
	has(t, listed, "git reset --hard", "--allow") // the person needs the remedy too
	w.holds("notes.txt", "uncommitted\n")
}

func TestOrdinaryWorkAsksNothing(t *testing.T) {
	w := lockedWorld(t)
	w.write(".gitignore", "build/\n")
	w.write("build/out", "x")
	told, p := w.attempt(nil,
		bash("git switch -c topic"), bash("rm -rf build"), bash("sed -i 's/notes/git push/' notes.txt"),
		bash("cat >deploy.md <<'END'\n`git reset --hard` $(git push)\nEND"), bash("git add -A && git commit -m 'Say not to git clean -fd'"),
	)
	equal(t, "refused", fmt.Sprint(p.result.Refused), "[]")
	has(t, told[4], "3 files changed")
	w.holds("build", "", "deploy.md", "`git reset --hard` $(git push)\n")
}

func TestAnAllowRuleCoversOnlyWhatItNames(t *testing.T) {
	w := lockedWorld(t)
	told, _ := w.attempt([]string{"--mode", "ask", "--allow", "bash(git *)", "--allow", "edit(docs/**)"},
		write("docs/a.md", "x"), bash("git add docs"), bash("git commit -qF - <<'END'\nUse `touch ran`\nEND"),
		write("src/a.go", "x"), bash("git status && touch ran"), bash("git log >ran"), bash("git log $(touch ran)"), bash("git status", "unlock", true),
	)
	equal(t, "verdicts", verdicts(told), "+++-----")
	has(t, w.gitSays("log", "-1"), "Use `touch ran`")
	w.holds("ran", "", "src", "")
}

func TestModeReadIsNotLoosenedByAnAllowRuleOrAChild(t *testing.T) {
	w := lockedWorld(t)
	changes := do(write("ran", "x"), bash("touch ran"), background("touch ran"), bash("touch ran", "unlock", true))
	w.play(agent("LEAD", do(spawn("KID"), spawn("APART", "isolate", true)), say("ok")), agent("KID", changes, say("ok")), agent("APART", changes, say("ok")))
	w.run("--mode", "read", "--allow", "bash", "--allow", "write", "LEAD")
	equal(t, "verdicts", verdicts(results(w.last("KID"))), "----")
	w.holds("ran", "")
	w.checkNoWorktreeLeft()
}

func TestModeReadRunsNoWorktreeSetupThatChangesTheRepository(t *testing.T) {
	w := lockedWorld(t)
	w.configure("worktree.setup: touch prepared")
	w.play(agent("LEAD", do(spawn("KID", "isolate", true, "wait", true)), say("ok")), agent("KID", say("the report")))
	w.run("--mode", "read", "LEAD")
	lacks(t, heard(w.last("LEAD")), "worktree.setup failed", "with unlock") // neither can be helped in this mode
	w.checkNoWorktreeLeft()
}

func TestADenyRuleHoldsThroughChainsAndWrappersInEveryMode(t *testing.T) {
	for _, mode := range []string{"auto", "full"} {
		t.Run(mode, func(t *testing.T) {
			w := lockedWorld(t)
			w.write("untracked", "precious")
			w.write(".env", "DATABASE=hush")
			must(t, os.Symlink(".env", w.path("alias")))
			calls := []standin.Call{
				bash("git status && git clean -fd"), bash("env git clean -fd"), bash("sh -c 'git clean -fd'"), bash("echo -fd | xargs git clean"),
				bash("echo $(git -C . clean -fd)"), background("git clean -fd"), bash("git clean -fd", "unlock", true),
				read(".env"), read("alias"), bash("cat .env"), write(".env", "x"), call("grep", "pattern", "DATABASE"),
			}
			w.play(agent("LEAD", do(append(calls, spawn("KID"))...), say("ok")), agent("KID", do(calls...), say("ok")))
			p := w.run("--mode", mode, "--allow", "bash(git *)", "--deny", "bash(git clean)", "--deny", "read(.env)", "LEAD")
			for _, who := range []string{"LEAD", "KID"} {
				told := results(w.last(who))[:len(calls)]
				equal(t, who+"'s verdicts", verdicts(told), "-----------+")
				has(t, told[0], "bash(git clean)")
				lacks(t, heard(w.last(who)), "hush")
			}
			has(t, strings.Join(p.result.Refused, "\n"), "env git clean -fd", "read(.env)")
			w.holds("untracked", "precious", ".env", "DATABASE=hush")
		})
	}
}

func TestADenyRuleHoldsInAnIsolatedChildsCopy(t *testing.T) {
	for _, rule := range []string{"private/**", "REPO/private/**"} {
		t.Run(rule, func(t *testing.T) {
			w := lockedWorld(t)
			w.write("private/plan", "hush")
			w.play(
				agent("LEAD", do(spawn("KID", "isolate", true)), say("ok")),
				agent("KID", do(read("private/plan"), read(w.path("private/plan")), write("private/new", "x")), say("ok")),
			)
			w.run("--deny", "read("+strings.Replace(rule, "REPO", w.repo, 1)+")", "LEAD")
			equal(t, "verdicts", verdicts(results(w.last("KID"))), "---")
			w.holds("private/new", "")
		})
	}
}

func TestAResumeWithoutTheFlagsGainsNoRights(t *testing.T) {
	for name, c := range map[string]struct {
		first, then []string
		want        string
	}{
		"a deny rule stays":         {[]string{"--deny", "bash(touch)"}, []string{"--mode", "full"}, "-+"},
		"mode read stays":           {[]string{"--mode", "read"}, nil, "--"},
		"mode read can be left":     {[]string{"--mode", "read"}, []string{"--mode", "auto"}, "+-"},
		"mode full does not stay":   {[]string{"--mode", "full"}, nil, "+-"},
		"an allow rule is for once": {[]string{"--allow", "bash(git *)"}, nil, "+-"},
	} {
		t.Run(name, func(t *testing.T) {
			w := lockedWorld(t)
			w.write("notes.txt", "uncommitted\n")
			w.play(agent("LEAD", say("ok"), do(bash("touch ran"), bash("git reset --hard")), say("ok")))
			w.run(append(c.first, "LEAD")...)
			w.run(append(c.then, "--continue", "go on")...)
			equal(t, "verdicts", verdicts(results(w.last("LEAD"))), c.want)
			w.checkExtends("LEAD")
		})
	}
}

func TestOnlyThisTurnsRefusalsAreListed(t *testing.T) {
	w := lockedWorld(t)
	w.play(agent("LEAD", do(write("a", "x")), say("ok")))
	equal(t, "refusals", len(w.run("--mode", "read", "LEAD").result.Refused), 1)
	equal(t, "refusals of the next turn", len(w.run("--continue", "go on").result.Refused), 0)
}

func TestABadModeOrRuleStartsNothing(t *testing.T) {
	w := newWorld(t)
	w.tutti("run", "--mode", "yolo", "LEAD").complains(2, "--mode", "read", "full")
	w.tutti("run", "--deny", "bash(git push", "LEAD").complains(2, "bash(git push")
	w.tutti("run", "--deny", "git push", "LEAD").complains(2, "git push", "bash(")
	w.tutti("run", "--deny", "", "LEAD").complains(2, "rule")
	equal(t, "requests", len(w.server.Entries()), 0)
}

func TestADenyRuleThatNamesNoToolIsNotSilent(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("ok")))
	has(t, w.start("--deny", "shell(git push *)", "LEAD").wait().stderr, "shell")
}
