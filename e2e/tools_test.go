//go:build unix

package e2e

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// calls runs one reply's calls, and returns their results as the model gets them.
func (w *world) calls(calls ...standin.Call) []string {
	w.t.Helper()
	w.play(agent("LEAD", do(calls...), say("ok")))
	w.run("LEAD")
	return results(w.last("LEAD"))
}

func TestEditsChangeNoByteOutsideTheirMatch(t *testing.T) {
	w := newWorld(t)
	cases := []struct{ name, before, from, to, after string }{
		{"crlf.txt", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"bom.txt", "\ufeffone\ntwo\n", "one", "1", "\ufeff1\ntwo\n"},
		{"tab.go", "{\n\t\ta()\n\t\tb()\n}\n", "\ta()\n\tb()", "\ta()\n\tc()", "{\n\t\ta()\n\t\tc()\n}\n"},
		{"quotes.txt", "say \"hi\"\n", `"hi"`, "“it’s”", "say “it’s”\n"},
		{"edited.sh", "echo a\n", "a", "b", "echo b\n"},
	}
	calls := []standin.Call{read("written.sh"), write("written.sh", "echo b\n")}
	for _, c := range cases {
		w.write(c.name, c.before)
		calls = append(calls, edit(c.name, c.from, c.to))
	}
	w.write("written.sh", "echo a\n")
	scripts := []string{"edited.sh", "written.sh"}
	for _, name := range scripts {
		must(t, os.Chmod(w.path(name), 0o755))
	}
	w.calls(calls...)
	for _, c := range cases {
		equal(t, c.name, w.read(c.name), c.after)
	}
	for _, name := range scripts {
		info, err := os.Stat(w.path(name))
		must(t, err)
		equal(t, name, info.Mode(), 0o755)
		equal(t, name, w.read(name), "echo b\n")
	}
}

func TestEditsToOneFileFromManyAgentsAllLand(t *testing.T) {
	w := newWorld(t)
	w.write("shared.txt", "END\n")
	kid := spawn("KID")
	w.play(
		agent("LEAD", do(kid, kid, kid, kid, kid, kid), say("ok")),
		agent("KID", w.after(asked("KID", 6), do(edit("shared.txt", "END", "a\nEND"), edit("shared.txt", "END", "b\nEND"))), say("ok")),
	)
	w.run("LEAD")
	occurs(t, 6, w.read("shared.txt"), "a\n", "b\n")
}

func TestAWriteNeverOverwritesAChangeThatItHasNotSeen(t *testing.T) {
	w := newWorld(t)
	got := w.calls(read("notes.txt"), bash("echo more >>notes.txt"), write("notes.txt", "stale"))
	has(t, got[2], "changed")
	equal(t, "the file", w.read("notes.txt"), "the notes\nmore\n")
}

func TestReadsAndSearchesJudgeByContentAndStaySmall(t *testing.T) {
	w := newWorld(t)
	half := strings.Repeat("x", 500_000)
	w.write("long.txt", half+"needle"+half+"\n")
	w.write("text.jpeg", "only words")
	w.write("empty.jpeg", "")
	var archive strings.Builder
	zipped := zip.NewWriter(&archive)
	_, err := zipped.Create("inner-name")
	must(t, err)
	must(t, zipped.Close())
	w.write("a.zip", archive.String())

	got := w.calls(read("long.txt"), call("grep", "pattern", "needle"), read("a.zip"), read("text.jpeg"), read("empty.jpeg"))
	atMost(t, "bytes read", len(got[0]), 40<<10)
	atMost(t, "bytes found", len(got[1]), 2<<10)
	has(t, got[0], "cut")
	has(t, got[1], "cut", "needle")
	atMost(t, "bytes of the refusal", len(got[2]), 300)
	lacks(t, got[2], "inner-name", "\x00")
	has(t, got[3], "only words")
	has(t, got[4], "empty")
	w.run("--continue", "go on")
}

func TestCommandsNeverHangTheTurn(t *testing.T) {
	w := newWorld(t)
	w.env["EDITOR"], w.env["PAGER"] = "sleep 600 #", "sleep 600 #"
	w.git("add", ".")
	got := w.calls(
		bash("(while :; do echo x; sleep 1; done) & echo ok"),
		bash("cat; echo after cat"),
		bash("git commit"),
		bash("echo so far; while :; do echo y; sleep 0.1; done | cat", "timeout", 0.7),
	)
	has(t, got[0], "ok")
	has(t, got[1], "after cat")
	has(t, got[2], "empty commit message")
	has(t, got[3], "so far", "timed out")
}

func TestAFloodOfOutputIsCappedInMemoryAndOnDisk(t *testing.T) {
	w := newWorld(t)
	flood := "yes | head -c 150000000; " + w.markFromShell("flooded") + "; yes"
	w.play(agent("LEAD", do(background(flood)), w.after(marked("measured"), do(jobs("cancel", "id", "j1"))), say("ok")))
	p := w.start("LEAD")
	w.await(marked("flooded"))
	if runtime.GOOS == "linux" { // rusage would count this process's memory too
		_, peak, _ := strings.Cut(w.read(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)), "VmHWM:")
		kib, err := strconv.Atoi(strings.Fields(peak)[0])
		must(t, err)
		atMost(t, "KiB of memory", kib, 140<<10)
	}
	w.mark("measured")
	p.exits(0)
	has(t, news(w.last("LEAD")), "capped")
	atMost(t, "bytes told", len(news(w.last("LEAD"))), 64<<10)
	stored := 0
	must(t, filepath.WalkDir(w.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored += len(w.read(path))
		}
		return err
	}))
	atMost(t, "bytes on disk", stored, 20<<20)
}

func TestTheModelCanReadWhatWasCutFromLongOutput(t *testing.T) {
	w := newWorld(t)
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		switch req.Replies {
		case 0:
			return do(bash("seq 100000"))
		case 1:
			return do(call("grep", "pattern", "^54321$", "path", regexp.MustCompile(`/\S+\.log`).FindString(news(req))))
		}
		return say("ok")
	}))
	w.run("LEAD")
	got := results(w.last("LEAD"))
	has(t, got[0], "1\n2\n3\n", "99999\n100000")
	lacks(t, got[0], "54321")
	has(t, got[1], ":54321")
}

func TestACommandStillRunningAtTheDefaultTimeoutBecomesAJob(t *testing.T) {
	w := newWorld(t)
	w.configure("bash.timeout: 50ms")
	w.play(agent("LEAD", do(bash("echo x >>ran; "+w.blockUntil(happened("parked"))+"; echo $((6*7)) at last")), say("ok")))
	w.run("LEAD")
	has(t, results(w.last("LEAD"))[0], "still running", "j1")
	once(t, heard(w.last("LEAD")), frame("j1", "done"), "42 at last")
	equal(t, "runs", w.read("ran"), "x\n")
}

func TestCommandsNeverSeeTheKeys(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"GEMINI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "TUTTI_TOKEN"} {
		w.env[name] = "dummy-" + name
	}
	w.env["COLOUR"] = "teal"
	w.play(
		agent("LEAD", do(bash("env"), background("env"), spawn("KID")), say("ok")),
		agent("KID", do(bash("env")), say("ok")),
	)
	p := w.run("LEAD")
	occurs(t, 3, heard(w.last("LEAD"))+heard(w.last("KID")), "COLOUR=teal")
	lacks(t, p.stdout+p.stderr+w.read(w.database()), "dummy-")
}

func TestTuttiWritesNothingOfItsOwnIntoTheRepository(t *testing.T) {
	w := newWorld(t)
	w.calls(spawn("KID"), background("seq 100000"), edit("notes.txt", "the", "my"))
	left, err := w.command("git", "status", "--porcelain", "--ignored").Output()
	must(t, err)
	equal(t, "git status", string(left), "?? notes.txt\n")
}
