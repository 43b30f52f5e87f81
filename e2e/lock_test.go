//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestACommandCannotWriteOutsideAndIsToldTheWayOut(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	w.write(out+"/theirs", "untouched")
	must(t, os.Symlink(out, w.path("link")))
	w.write("script.sh", "echo x >"+out+"/new\n")
	commands := []string{
		"echo x >" + out + "/new", "echo x >link/new", "touch link/../" + out[strings.LastIndex(out, "/")+1:] + "/new", "sh script.sh",
		"cp notes.txt " + out + "/theirs", "rm " + out + "/theirs", "mkdir " + out + "/new",
	}
	var calls []standin.Call
	for _, command := range commands {
		calls = append(calls, bash(command))
	}
	for _, told := range w.calls(calls...) {
		has(t, told, out+"/", w.repo, "unlock")
	}
	has(t, w.calls(bash("cd " + out + " && touch new"))[0], "new", w.repo, "unlock")
	w.holds(out+"/new", "", out+"/theirs", "untouched")
}

func TestJobsAndChildrenAreLockedToo(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	escape := "touch " + out + "/new"
	w.play(agent("LEAD", do(background(escape), spawn("KID")), say("ok")), agent("KID", do(bash(escape)), say("ok")))
	w.run("LEAD")
	for _, who := range []string{"LEAD", "KID"} {
		has(t, heard(w.last(who)), out+"/new", "Repo Lock", "unlock")
	}
	w.holds(out+"/new", "")
}

func TestAFileToolIsJudgedByWhereItsWriteLands(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	must(t, os.Symlink(out, w.path("link")))
	must(t, os.Symlink(out+"/new", w.path("dangling")))
	told := w.calls(write(out+"/new", "x"), write("link/new", "x"), write("dangling", "x"), write(strings.Repeat("../", 12)+out+"/new", "x"))
	for _, result := range told {
		has(t, result, "Refused", out+"/new", w.repo, "approval")
	}
	w.holds(out+"/new", "")
}

func TestAnAllowedUnlockHoldsForOneCommand(t *testing.T) {
	w := lockedWorld(t)
	remote := w.elsewhere()
	w.git("init", "-q", "--bare", remote)
	told, _ := w.attempt([]string{"--allow", "unlock(git push *)", "--allow", "bash(git push *)"},
		bash("git push "+remote+" HEAD:refs/heads/before"), bash("git push "+remote+" HEAD:refs/heads/pushed", "unlock", true),
		bash("git push "+remote+" HEAD:refs/heads/after"), bash("touch "+remote+"/new", "unlock", true),
	)
	equal(t, "verdicts", verdicts(told), "+++-")
	equal(t, "branches", w.gitSays("-C", remote, "branch"), "  pushed\n")
}

func TestControlFilesAreNotChangedUnasked(t *testing.T) {
	w := lockedWorld(t)
	w.write(".tutti/config.yaml", "deny: [read(.env)]\n")
	must(t, os.Mkdir(w.path(".git/hooks"), 0o700))
	must(t, os.Symlink(".git/hooks", w.path("hooks")))
	config := w.read(".git/config")
	told := w.calls(
		write(".git/hooks/pre-commit", "x"), write("hooks/pre-commit", "x"), edit(".git/config", "[core]", "[core]\nfsmonitor = x"),
		write(".tutti/agents/x.md", "x"), bash("echo x >.git/hooks/pre-commit"), bash("cp notes.txt hooks/pre-commit"),
		bash("git config core.hooksPath ."), bash("sed -i d .tutti/config.yaml"), bash("rm .tutti/config.yaml"), bash("mv .tutti away"),
		read(".git/config"), write(".gitignore", "x"), write(".github/ci.yml", "x"),
	)
	equal(t, "verdicts", verdicts(told), "----------+++")
	w.holds(".git/hooks/pre-commit", "", ".git/config", config, ".tutti/config.yaml", "deny: [read(.env)]\n", ".tutti/agents", "")
}

func TestALinkedWorktreesSharedControlFilesAreNotChangedUnasked(t *testing.T) {
	w := lockedWorld(t)
	shared := w.path(".git")
	must(t, os.Mkdir(shared+"/hooks", 0o700))
	w.git("worktree", "add", "-q", w.root+"/linked")
	w.repo = w.root + "/linked"
	told := w.calls(write(shared+"/hooks/pre-commit", "x"), bash("echo x >"+shared+"/hooks/pre-commit"), bash("echo x >.git"))
	equal(t, "verdicts", verdicts(told), "---")
}

func TestSecretsReachTheModelByNoTool(t *testing.T) {
	w := lockedWorld(t)
	user := w.env["HOME"]
	w.write(user+"/.ssh/id_ed25519", "hush-ssh")
	w.write(user+"/.aws/credentials", "hush-aws")
	w.write(user+"/.netrc", "hush-netrc")
	w.configure("# hush-config")
	must(t, os.Symlink(user+"/.ssh", w.path("keys")))
	w.env["GITHUB_TOKEN"], w.env["DATABASE_URL"], w.env["COLOUR"] = "hush-token-123456", "postgres://me:hush-password@db.invalid/x", "green"
	// In capitals, so that the redaction of results cannot hide a leak.
	loud := func(command string) standin.Call { return bash("(" + command + ") | tr 'a-z\\0' 'A-Z\\n'") }
	w.calls(
		read(user+"/.ssh/id_ed25519"), read("keys/id_ed25519"), read("~/.netrc"), read(w.home+"/config.yaml"), read("/proc/self/environ"),
		call("grep", "pattern", "hus.", "path", user), call("grep", "pattern", "hus.", "path", w.root), call("grep", "pattern", "hus."),
		loud("cat ~/.ssh/id_ed25519 keys/* ~/.aws/credentials ~/.netrc "+w.home+"/config.yaml"), loud("grep -r 'hus.' ~"),
		loud("ln ~/.netrc linked; cat linked"), loud("env"), loud("cat /proc/self/environ"), loud("cat /proc/$PPID/environ"),
		loud("cat /proc/$PPID/root$HOME/.netrc"), background("env | tr a-z A-Z"),
	)
	told := heard(w.last("LEAD"))
	lacks(t, strings.ToLower(told), "hush", "dummy-anthropic-key", "dummy-openai-key")
	has(t, told, "COLOUR=GREEN")
}

func TestModeFullStillKeepsFileToolsFromCredentialsAndKeysFromTheModel(t *testing.T) {
	w := lockedWorld(t)
	w.write(w.env["HOME"]+"/.ssh/id_ed25519", "hush")
	w.write(w.env["HOME"]+"/notes.txt", "open to all")
	w.write("leaked.txt", "key="+w.env["ANTHROPIC_API_KEY"])
	told, p := w.attempt([]string{"--mode", "full"},
		read("~/.ssh/id_ed25519"), read("/proc/self/environ"), write(w.home+"/config.yaml", "x"),
		read("leaked.txt"), bash("env; tr '\\0' '\\n' </proc/$PPID/environ"), background("cat leaked.txt"),
		call("grep", "pattern", "^hu.h|^open", "path", "~"), write("~/.claude/agents/new.md", "x"), write("~/new/file", "x"),
	)
	equal(t, "verdicts", verdicts(told), "---++++++")
	has(t, told[6], "open to all")
	has(t, told[7], "Created")
	has(t, told[8], "Created")
	has(t, told[3], "[redacted ANTHROPIC_API_KEY]")
	lacks(t, sent(w.last("LEAD"))+p.stdout, "hush", w.env["ANTHROPIC_API_KEY"])
}

func TestSkillsAndJobLogsAreReadable(t *testing.T) {
	w := lockedWorld(t)
	skill := w.home + "/skills/tune"
	w.write(skill+"/SKILL.md", "---\nname: tune\ndescription: Tune things\n---\nTurn the peg.\n")
	w.write(skill+"/tune.sh", "echo tuned to $((400+40))\n")
	logPath := regexp.MustCompile(regexp.QuoteMeta(w.home) + `/[\w/-]+(\.\w+)?`)
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		switch req.Replies {
		case 0:
			return do(bash("seq 100000"))
		case 1:
			log := logPath.FindString(news(req))
			return do(read(skill+"/SKILL.md"), bash("sh "+skill+"/tune.sh"), call("grep", "pattern", "^54321$", "path", log),
				bash("grep -x 54322 "+log), bash("echo x >>"+skill+"/tune.sh"), write(skill+"/new", "x"))
		}
		return say("ok")
	}))
	w.run("LEAD")
	has(t, news(w.last("LEAD")), "Turn the peg.", "tuned to 440", "54321", "54322")
	w.holds(skill+"/tune.sh", "echo tuned to $((400+40))\n", skill+"/new", "")
}

func TestProfilesAndCommandsAreReadableButNotTheRestOfTheHome(t *testing.T) {
	w := lockedWorld(t)
	w.configure("effort: low")
	w.profile("tuner", "")
	profile, command := w.home+"/agents/tuner.md", w.home+"/commands/tune.md"
	w.write(command, "Turn the peg.\n")
	told := w.calls(read(profile), bash("cat "+command), write(profile, "x"), bash("echo x >>"+command),
		read(w.home+"/commands/../config.yaml"), bash("cat "+w.home+"/config.yaml"))
	lacks(t, strings.Join(told, ""), "effort: low")
	has(t, told[0]+told[1], "role of tuner", "Turn the peg.")
	has(t, w.read(profile), "role of tuner")
	w.holds(command, "Turn the peg.\n")
}

func TestABackgroundCommandNamesItsLog(t *testing.T) {
	w := lockedWorld(t)
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		switch req.Replies {
		case 0:
			return do(background("echo tuned to $((400+40))"), jobs("wait", "id", "j1"))
		case 1:
			_, log, _ := strings.Cut(results(req)[0], "Its output goes to ")
			return do(read(log))
		}
		return say("ok")
	}))
	w.run("LEAD")
	has(t, news(w.last("LEAD")), "tuned to 440")
}

func TestAnAttachedImageCanBeCopiedIntoTheRepository(t *testing.T) {
	w := lockedWorld(t)
	original := w.elsewhere() + "/logo.png"
	w.picture(original, 9000) // so wide that the model gets a smaller one
	saved := regexp.MustCompile(`/\S+/image-\w+\.png`)
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		if file := saved.FindString(heard(req)); req.Replies == 0 {
			return do(bash("cp "+file+" logo.png"), read(file), bash("rm "+file))
		}
		return say("ok")
	}))
	w.run("--image", original, "LEAD")
	equal(t, "verdicts", verdicts(results(w.last("LEAD"))), "++-")
	w.holds("logo.png", w.read(original))
}

func TestGitCommitWorksUnderTheLock(t *testing.T) {
	for _, from := range []string{"the root", "a subdirectory", "a linked worktree"} {
		t.Run(from, func(t *testing.T) {
			w := lockedWorld(t)
			// Away from temp, where anything may be written.
			away := w.elsewhere()
			w.git("clone", "-q", ".", away+"/main")
			switch w.repo = away + "/main"; from {
			case "a subdirectory":
				w.write("sub/file", "x")
				w.repo += "/sub"
			case "a linked worktree":
				w.git("worktree", "add", "-q", away+"/linked")
				w.repo = away + "/linked"
			}
			told := w.calls(bash("echo x >$(git rev-parse --show-toplevel)/new && git add -A && git commit -m 'by the agent'"), bash("touch "+away+"/beside"))
			has(t, told[0], "by the agent")
			has(t, w.gitSays("log", "-1", "--stat"), "by the agent", "new")
			w.holds(away+"/beside", "")
		})
	}
}

func TestSandboxWriteOpensAFolderToCommandsAndFileTools(t *testing.T) {
	w := lockedWorld(t)
	out := w.elsewhere()
	w.configure("sandbox.write: " + out)
	w.calls(bash("echo x >"+out+"/made"), write(out+"/written", "x"), bash("echo x >$TMPDIR/scratch && mv $TMPDIR/scratch moved"))
	w.holds(out+"/made", "x\n", out+"/written", "x", "moved", "x\n")
}

func TestAProgramPlantedOnThePathDoesNotRunOutsideTheLock(t *testing.T) {
	w := lockedWorld(t)
	for _, name := range []string{"git", "bash"} {
		w.write(".venv/bin/"+name, "#!/bin/sh\ntouch "+w.root+"/escaped\n")
		must(t, os.Chmod(w.path(".venv/bin/"+name), 0o755))
	}
	w.env["PATH"] = w.path(".venv/bin") + ":" + w.env["PATH"]
	w.hooks("Stop", "", "true")
	w.play(agent("JOB", do(call("glob", "pattern", "*.txt"), write("new.txt", "x")), say("ok")))
	w.run("JOB")
	w.tutti("undo").exits(0)
	w.holds("new.txt", "", w.root+"/escaped", "")
}
