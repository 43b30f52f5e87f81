//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
)

// keyless takes the models from all that starts from now on.
func (w *world) keyless() {
	for name := range w.env {
		if strings.HasSuffix(name, "_API_KEY") || name == "TUTTI_MODEL" {
			w.env[name] = ""
		}
	}
}

// gated is a command that makes a mark, and goes on once the file of that name is in the temp folder.
func (w *world) gated(name string) string {
	return fmt.Sprintf("%s; %s; until test -e $TMPDIR/%s-open; do sleep 0.05; done", w.tally(name), w.markFromShell(name), name)
}

func TestAFlowOfCommandsRunsOnWorkersWithNoKey(t *testing.T) {
	w := songWorld(t)
	w.keyless()
	w.configure("worktree: {copy: [.env], setup: 'mkdir node_modules; echo set-up >node_modules/x'}")
	w.write(".env", "SECRET=stays-at-home\n")
	w.write("sub/uncommitted", "mine\n")
	hub, m := w.w1()
	hub.worker("w2")
	w.steps(
		`id: build, on: w1, cwd: sub, env: {V: "a 'b'"}, run: 'echo noise >&2; echo built >../node_modules/out; echo "$V" >made; cat uncommitted ../node_modules/x ../.env 2>/dev/null; true', check: 'test -s made -a -s ../node_modules/out'`,
		`id: where, needs: [build], each: [w1, w2], on: "{{.item}}", run: 'test -s sub/made && pwd | grep -o "machines/w." '`,
		`id: data, on: w2, run: 'echo {\"n\":7}', schema: {type: object}`,
		`id: fails, on: w2, continue_on_error: true, run: 'echo x >lost; echo why >&2; exit 3'`,
		`id: unchecked, on: w2, continue_on_error: true, run: 'echo x >lost', check: 'echo not good; false'`,
		`id: slow, on: w2, continue_on_error: true, timeout: 300ms, run: 'echo begun; sleep 600'`,
		`id: here, on: "{{if false}}w1{{end}}", run: 'cat .env'`,
		`id: end, needs: [build, where, data, fails, unchecked, slow, here], output: "{{.steps.build.output}} {{json .steps.where.output}} {{.steps.data.output.n}} {{.steps.here.output}}"`)
	p := w.startIt().gives(`mine` + "\n" + `set-up ["machines/w1","machines/w2"] 7 SECRET=stays-at-home`)
	equal(t, "checked", p.endOf("build", "done").Checked, true)
	has(t, p.endOf("fails", "failed").Cause, "on worker w2", "exit status 3", "why")
	has(t, p.endOf("unchecked", "failed").Cause, "the check", "not good")
	has(t, p.endOf("unchecked", "failed").Changes, "is kept for lost")
	has(t, p.endOf("slow", "timed_out").Cause, "timed out", "begun")
	equal(t, "files", w.read("sub/made")+w.read("lost")+w.read("node_modules/out"), "a 'b'\n")
	w.tutti("undo").exits(0)
	equal(t, "after undo", w.read("sub/made"), "")
	m.checkTidy()
}

func TestARemoteStepIsRetriedCachedAndKeepsItsLog(t *testing.T) {
	w := songWorld(t)
	w.w1()
	w.steps(`id: it, on: w1, cache: true, retries: 1, run: '` + w.tally("it") + `; test $(wc -l <$TMPDIR/it) != 1 || { seq 30000; exit 1; }; echo ok'`)
	text := w.startIt().gives("ok").events.of("job_ended")[0].Outcome.Text
	_, log, _ := strings.Cut(text, w.home)
	log, _, _ = strings.Cut(log, " ")
	lacks(t, text, "\n15000\n")
	has(t, w.read(w.home+log), "\n15000\n")
	equal(t, "cached", w.startIt().gives("ok").endOf("it", "done").Cached, true)
	equal(t, "runs", w.tallied("it"), 2)
	w.checkNoWorktreeLeft()
}

func TestARemoteAgentStepIsCheckedAndRepairedOnTheWorker(t *testing.T) {
	w := songWorld(t)
	w.steps(`id: it, on: w1, prompt: WORK, check: 'pwd | grep -q machines && grep ONE song && grep NINE song'`,
		`id: look, needs: [it], on: w1, mode: read, prompt: LOOK`)
	w.play(improvised("WORK", func(req *standin.Request) standin.Step {
		switch {
		case req.Replies > 0:
			return say("sang")
		case strings.Contains(heard(req), "Your work is not done"):
			return do(sing("nine"))
		}
		return do(sing("one"))
	}), agent("LOOK", do(bash("touch x"), bash("cat song")), say("seen")))
	w.w1()
	w.keyless()
	equal(t, "checked", w.startIt().gives("seen").endOf("it", "done").Checked, true)
	has(t, heard(w.last("LOOK")), "Refused", "NINE")
	w.holds("song", sung("one", "nine"))
	w.checkNoWorktreeLeft()
}

func TestARemoteCommandHasTheStricterRights(t *testing.T) {
	w := songWorld(t)
	w.w1("deny: ['bash(touch theirs)']")
	w.configure("ask: ['bash(touch ours)']")
	w.steps(`id: theirs, on: w1, run: touch theirs`, `id: ours, on: w1, run: touch ours`, `id: check, on: w1, run: touch checked, check: touch ours`)
	p := w.startIt().failsWith("step theirs: its command was refused", "step ours: its command was refused", "step check: its command was refused")
	equal(t, "refusals", len(p.events.of("refused")), 3)
	w.configure()
	w.resumeIt().failsWith("step theirs")
	equal(t, "files", len(glob(w.repo+"/ours"))+len(glob(w.repo+"/checked"))-len(glob(w.repo+"/theirs")), 2)
}

func TestARemoteCommandAsksForApprovalAndCanBeCancelled(t *testing.T) {
	w := songWorld(t)
	hub, m := w.w1("mode: ask")
	w.steps(`id: asks, on: w1, run: touch made`, `id: hangs, needs: [asks], on: w1, run: "`+w.hangOnce("hangs")+`"`)
	w.startIt().failsWith("on worker w1", "nobody is there")
	var started struct{ Session string }
	hub.request("POST", "/api/sessions", map[string]any{"input": map[string]any{"flow": "it"}}).is(200).into(&started)
	first := hub.asking(started.Session, 0)
	has(t, first.Approval.Args+first.Approval.Reason, "touch made", "on worker w1")
	hub.answer(first, started.Session, "once")
	hub.answer(hub.asking(started.Session, first.Seq), started.Session, "once")
	w.await(marked("hangs"))
	hub.request("POST", "/api/sessions/"+started.Session+"/cancel", map[string]any{"id": "j1"}).is(200)
	m.checkTidy()
	equal(t, "merged", len(glob(w.repo+"/made")), 1)
}

func TestARemoteStepSaysThatNoWorkerHasItsLabel(t *testing.T) {
	w := songWorld(t)
	w.steps(`id: it, on: gpu, timeout: 500ms, run: "true"`)
	w.startIt().failsWith("tutti serve", "leave on out")
	w.w1()
	has(t, w.tutti("flow", "run", "it").exits(1).stderr, `waiting: no worker with the label "gpu" is connected`, `no worker with the label "gpu" took it`)
	w.checkNoWorktreeLeft()
}

func TestARemoteCommandOutlivesACrashButNotAnInterrupt(t *testing.T) {
	for runs, stop := range map[int]func(*process){1: (*process).crash, 2: func(p *process) { p.signal(syscall.SIGINT).exits(130) }} {
		t.Run(fmt.Sprint(runs, " runs"), func(t *testing.T) {
			w := songWorld(t)
			hub, _ := w.w1()
			w.steps(`id: it, on: w1, run: "` + w.gated("it") + `; echo once >>log; echo over"`)
			p := w.startIt()
			w.await(marked("it"))
			if stop(p); runs == 2 {
				hub.awaitWorker("w1", func(info tutti.WorkerInfo) bool { return info.Busy == 0 })
				w.start("--continue").failsWith("cut off")
			}
			w.write(w.env["TMPDIR"]+"/it-open", "")
			w.resumeIt().gives("over")
			equal(t, "runs", w.tallied("it"), runs)
			w.holds("log", "once\n")
			w.checkNoWorktreeLeft()
		})
	}
}

func TestARemoteCommandMovesWhenItsWorkerDies(t *testing.T) {
	w := songWorld(t)
	w.configure(shortLease)
	hub := w.serve()
	first := hub.worker("w1", "--label", "linux")
	w.steps(`id: it, on: linux, run: "echo once >>log; ` + w.hangOnce("it") + `; pwd"`)
	p := w.startIt()
	w.await(marked("it"))
	hub.worker("w2", "--label", "linux")
	first.signal(syscall.SIGKILL)
	has(t, p.exits(0).endOf("it", "done").Text, "machines/w2")
	w.holds("log", "once\n")
}
