//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// crashAt starts a run, and kills it at a moment. Then it marks "resumed".
func (w *world) crashAt(m moment, args ...string) {
	w.t.Helper()
	p := w.start(args...)
	w.await(m)
	p.crash()
	w.checkNoProcessLeft()
	w.mark("resumed")
}

func TestARequestThatWasCutOffIsSentAgain(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			look := standin.Step{Thinking: "Look first.", Calls: []standin.Call{read("notes.txt")}}
			w.play(agent("LEAD", look, w.after(marked("resumed"), say("finished"))))
			w.crashAt(asked("LEAD", 2), "--model", model, "LEAD")
			equal(t, "listed as", w.sessions()[0].Status, "cut_off")
			equal(t, "answer", w.run("--continue").result.Text, "finished")
			equal(t, "messages", len(w.request("LEAD", 3).Messages), len(w.request("LEAD", 2).Messages))
			w.checkExtends("LEAD")
		})
	}
}

func TestACommandThatWasCutOffIsNotRunAgainButTheCallsAfterItRun(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			// More than a pipe holds, so tutti has read the first line by the mark.
			command := "echo x >>ran; echo $((6*7)) so far; seq 100000; " + w.markFromShell("running") + "; sleep 600"
			w.play(agent("LEAD", do(write("before.txt", "x"), bash(command), read("notes.txt"), bash("echo y >>ran")), say("ok")))
			w.crashAt(marked("running"), "--model", model, "LEAD")
			w.run("--continue")
			got := results(w.last("LEAD"))
			lacks(t, got[0], "cut off")
			has(t, got[1], "cut off", "may have had effects", "42 so far")
			has(t, got[2], "the notes")
			equal(t, "runs", w.read("ran"), "x\ny\n")
		})
	}
}

func TestACallThatHadNotStartedGoesThroughTheGateAgain(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(bash(w.markFromShell("running")+"; sleep 600"), write("made.txt", "x")), say("ok")))
	w.crashAt(marked("running"), "LEAD")
	has(t, strings.Join(w.run("--continue", "--mode", "read").result.Refused, "\n"), "made.txt")
	equal(t, "the file", w.read("made.txt"), "")
}

func TestAShellJobThatWasCutOffIsReportedAndNotRunAgain(t *testing.T) {
	w := newWorld(t)
	command := "echo x >>ran; echo $((6*7)) so far; seq 100000; sleep 600 | cat & " + w.markFromShell("running") + "; wait"
	w.play(agent("LEAD", do(background(command)), say("ok")))
	w.crashAt(allOf(marked("running"), happened("parked")), "LEAD")
	w.run("--continue")
	once(t, heard(w.last("LEAD")), frame("j1", "cut_off"), "42 so far")
	equal(t, "runs", w.read("ran"), "x\n")
}

func TestAWaitReattachesAndItsChildGoesOnFromItsLastBoundary(t *testing.T) {
	for name, steps := range map[string][]standin.Step{
		"in the spawn":       {do(spawn("KID", "wait", true)), say("ok")},
		"with the jobs tool": {do(spawn("KID")), do(jobs("wait", "id", "j1")), say("ok")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", steps...), agent("KID", do(bash("echo x >>ran")), w.after(marked("resumed"), say("the report"))))
			w.crashAt(allOf(asked("KID", 2), happened("call_waiting", "lead")), "LEAD")
			w.run("--continue")
			once(t, strings.Join(results(w.last("LEAD")), "\n"), "the report")
			once(t, heard(w.last("LEAD")), "the report")
			equal(t, "children", len(w.log().of("job_started")), 1)
			equal(t, "the child's requests", len(w.requests("KID")), 3)
			equal(t, "runs", w.read("ran"), "x\n")
		})
	}
}

func TestAFinishedChildsAnswerSurvivesACrash(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID")), w.after(marked("resumed"), say("ok"))),
		agent("KID", w.after(asked("LEAD", 2), say("the report"))),
	)
	w.crashAt(happened("job_ended"), "LEAD")
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "the report")
	equal(t, "the child's requests", len(w.requests("KID")), 1)
}

func TestWhatWasReadBeforeACrashCanBeWrittenUnlessItHasChanged(t *testing.T) {
	w := newWorld(t)
	w.write("a \"b\".txt", "old")
	w.write("unread.txt", "old")
	overwrite := do(write("a \"b\".txt", "new"), write("notes.txt", "new"), write("unread.txt", "new"))
	w.play(agent("LEAD", do(read("a \"b\".txt"), read("notes.txt")), w.after(marked("resumed"), overwrite), say("ok")))
	w.crashAt(asked("LEAD", 2), "LEAD")
	w.write("notes.txt", "the person's")
	w.run("--continue")
	has(t, news(w.last("LEAD")), "has changed since", "you have not read it")
	w.holds("a \"b\".txt", "new", "notes.txt", "the person's", "unread.txt", "old")
}

func TestTheNextTurnKeepsItsPrefixThoughThePromptFilesChanged(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.write("AGENTS.md", "Old rules.")
			look := standin.Step{Thinking: "Look <first> & \u2028 think.", Calls: []standin.Call{bash(`printf 'caf\xe9 \x00 <&>'`)}}
			w.play(agent("LEAD", look, say("one"), say("two")))
			w.run("--model", model, "LEAD")
			w.write("AGENTS.md", "New rules.")
			w.profile("late", "")
			equal(t, "answer", w.run("--continue", "go on").result.Text, "two")
			w.checkExtends("LEAD")
		})
	}
}

func TestASessionGoesOnWithAnotherProtocol(t *testing.T) {
	w := newWorld(t)
	turn := []standin.Step{{Thinking: "Look first.", Calls: []standin.Call{read("notes.txt")}}, {Thinking: "Enough.", Text: "ok"}}
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step { return turn[req.Replies%2] }))
	w.run("LEAD")
	for _, model := range []string{gpt, local, claude} {
		w.run("--continue", "--model", model, "again")
		has(t, model, w.last("LEAD").Model)
	}
	occurs(t, 4, heard(w.last("LEAD")), "the notes")
}

func TestContinuingAFinishedSessionPrintsItsAnswerAndAsksNothing(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("the answer")))
	id := w.run("LEAD").result.Session
	equal(t, "output", w.tutti("run", "--continue").exits(0).stdout, "the answer\n")
	elsewhere := w.command(binaryPath, "run", "--resume", id[:6])
	elsewhere.Dir = w.env["TMPDIR"]
	equal(t, "output elsewhere", w.launch(elsewhere).exits(0).stdout, "the answer\n")
	equal(t, "requests", len(w.requests("LEAD")), 1)
}

func TestASessionWhoseDirectoryIsGoneIsRefusedButCanBeShown(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("the answer")))
	id, gone := w.run("LEAD").result.Session, w.repo
	w.repo = w.root + "/moved"
	must(t, os.Rename(gone, w.repo))
	w.tutti("run", "--resume", id, "go on").complains(2, gone)
	has(t, w.tutti("show", id).exits(0).stdout, "the answer")
}

func TestAFinishedChildTakesAFollowUpInALaterProcess(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID", "wait", true)), say("one"), do(jobs("send", "id", "j1", "text", "and the rest")), say("two")),
		agent("KID", standin.Step{Thinking: "Hm.", Text: "first report"}, say("second report")),
	)
	w.run("LEAD")
	w.run("--continue", "ask again")
	once(t, heard(w.last("LEAD")), "first report", "second report")
	w.checkExtends("KID")
}

func TestProgressAfterAResumeKnowsTheOpenJobs(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "wait", true)), say("ok")), agent("KID", w.after(marked("resumed"), do(read("notes.txt"))), say("ok")))
	w.crashAt(asked("KID", 1), "LEAD")
	progress := w.tutti("run", "--continue").exits(0).stderr
	if !regexp.MustCompile(`j1 +read notes.txt\nj1 +done after \d+(\.\d)?s`).MatchString(progress) {
		t.Errorf("the progress is:\n%s", progress)
	}
}

func TestAnAnswerThatFailedCanBeTriedAgain(t *testing.T) {
	w := newWorld(t)
	w.write("schema.json", `{"type":"integer"}`)
	w.play(agent("LEAD", say("one"), say("two"), say("3")))
	w.start("--schema", "schema.json", "LEAD").exits(1)
	equal(t, "answer", string(w.run("--continue").result.Value), "3")
}
