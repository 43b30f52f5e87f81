//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestAbandonedWorkMeansANonZeroExitAndCanBeResumed(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID")), w.after(asked("KID", 1), failing(say("waiting"), standin.Fault{Status: 400})), say("finished")),
		agent("KID", w.after(happened("parked", "lead"), say("the report"))),
	)
	equal(t, "status", w.start("LEAD").exits(1).result.Status, "failed")
	equal(t, "answer", w.run("--continue").result.Text, "finished")
	once(t, heard(w.last("LEAD")), "the report")
}

func TestACallThatNobodyCanApproveIsDeniedAtOnceAtAnyDepth(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(write("lead.txt", "x"), spawn("MIDDLE", "wait", true)), say("ok")),
		agent("MIDDLE", do(spawn("LEAF", "wait", true)), say("ok")),
		agent("LEAF", do(write("leaf.txt", "x")), say("ok")),
	)
	p := w.run("--mode", "ask", "LEAD")
	equal(t, "files", w.read("lead.txt")+w.read("leaf.txt"), "")
	has(t, results(w.last("LEAD"))[0], "approv")
	has(t, results(w.last("LEAF"))[0], "approv")
	has(t, strings.Join(p.result.Refused, "\n"), "lead.txt", "leaf.txt")
}

func TestAnInterruptedCommandIsReportedAsStarted(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", do(bash("echo x >>a; "+w.markFromShell("running")+"; sleep 60"), write("b", "x")), say("finished")))
			p := w.start("LEAD")
			w.await(marked("running"))
			equal(t, "status", p.signal(signal).exits(130).result.Status, "interrupted")
			w.checkNoProcessLeft()

			equal(t, "answer", w.run("--continue").result.Text, "finished")
			has(t, results(w.last("LEAD"))[0], "started", "may have had effects")
			has(t, results(w.last("LEAD"))[1], "Not run")
			equal(t, "files", w.read("a")+w.read("b"), "x\n")
		})
	}
}

func TestAnInterruptKeepsChildrenAndResultsForTheNextTurn(t *testing.T) {
	w := newWorld(t)
	w.configure("jobs.wave: all")
	w.play(
		agent("LEAD", do(spawn("QUICK"), spawn("SLOW")), say("ok")),
		agent("QUICK", w.after(happened("parked", "lead"), say("quick report"))),
		agent("SLOW", w.after(marked("resumed"), say("slow report"))),
	)
	p := w.start("LEAD")
	w.await(happened("job_ended", "j1"))
	p.signal(os.Interrupt).exits(130)
	w.mark("resumed")
	w.run("--continue", "and one more thing")
	told := heard(w.last("LEAD"))
	once(t, told, "quick report", "slow report", "and one more thing")
	if strings.Index(told, "and one more thing") > strings.Index(told, "quick report") {
		t.Errorf("the person's letter is not first:\n%s", told)
	}
}

func TestAnInterruptDuringARetryWaitExitsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", failing(say("finished"), status(429, 300))))
	p := w.start("LEAD")
	w.await(happened("retry"))
	p.signal(os.Interrupt).exits(130)
	equal(t, "answer", w.run("--continue").result.Text, "finished")
	once(t, heard(w.last("LEAD")), "LEAD")
}

func TestPipedInputIsAddedToThePrompt(t *testing.T) {
	for name, c := range map[string]struct {
		args        []string
		piped, want string
	}{
		"after a prompt": {[]string{"run", "LEAD", "review this"}, "+ a line\n", "LEAD review this\n\n+ a line"},
		"alone":          {[]string{"run"}, "LEAD from a pipe\n", "LEAD from a pipe"},
		"not UTF-8":      {[]string{"run", "LEAD"}, "caf\xe9 \x00 end", " end"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", say("ok")))
			cmd := w.command(binaryPath, c.args...)
			cmd.Stdin = strings.NewReader(c.piped)
			w.launch(cmd).exits(0)
			once(t, heard(w.last("LEAD")), c.want)
		})
	}
}
