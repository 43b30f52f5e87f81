//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

// childLimits are the two ways in which a stuck child runs out of time.
var childLimits = map[string]struct{ setting, cause string }{
	"deadline":    {"jobs.deadline", "deadline"},
	"no progress": {"jobs.no_progress", "no progress"},
}

func TestAStuckChildIsRetriedOnceAndThenReportedAsTimedOut(t *testing.T) {
	for name, limit := range childLimits {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure(limit.setting + ": 200ms")
			w.play(agent("LEAD", do(spawn("KID")), say("ok")), agent("KID", w.after(never, say("unsent"))))
			has(t, w.run("LEAD").only("job_retried", "j1").Text, limit.cause)
			once(t, heard(w.last("LEAD")), frame("j1", "timed_out"), "Retried once", "Cause: timed out")
		})
	}
}

func TestARetryThatSucceedsIsLabelledAndRepeatsNoCommand(t *testing.T) {
	for name, limit := range childLimits {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure(limit.setting + ": 3s")
			w.play(agent("LEAD", do(spawn("KID")), say("ok")), agent("KID", do(bash("echo x >>ran; sleep 600")), say("the report")))
			w.run("LEAD")
			once(t, heard(w.last("LEAD")), frame("j1", "done"), "Retried once", limit.cause, "the report")
			has(t, news(w.last("KID")), "may have had effects", "last attempt")
			equal(t, "runs", w.read("ran"), "x\n")
		})
	}
}

func TestTheAgentToolSetsAChildsDeadline(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "timeout", 0.1, "wait", true)), say("ok")), agent("KID", w.after(never, say("unsent"))))
	w.run("LEAD")
	has(t, results(w.last("LEAD"))[0], frame("j1", "timed_out"), "100ms")
}

func TestAChildThatIsSlowButAliveIsNotStuck(t *testing.T) {
	for name, step := range map[string]standin.Step{
		"it streams":           {Text: "a report that comes in many small pieces", Chunks: 20, GapMS: 75},
		"its command prints":   do(bash("for i in $(seq 15); do echo $i; sleep 0.1; done")),
		"it waits for its job": do(background("sleep 1.5")),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure("jobs.no_progress: 1s")
			w.play(agent("LEAD", do(spawn("KID")), say("ok")), agent("KID", step, say("the report")))
			equal(t, "retries", len(w.run("LEAD").events.of("job_retried")), 0)
		})
	}
}

func TestTimeInTheQueueDoesNotCountAgainstADeadline(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("SLOW"), spawn("QUEUED", "timeout", 1)), say("ok")),
		agent("SLOW", standin.Step{Text: "ok", DelayMS: 1200}),
		agent("QUEUED", say("ok")),
	)
	equal(t, "retries", len(w.run("--max-agents", "1", "LEAD").events.of("job_retried")), 0)
}

func TestAShellJobEndsAtItsDeadlineWithItsOutput(t *testing.T) {
	w := newWorld(t)
	w.configure("jobs.deadline: 1s")
	w.play(agent("LEAD", do(background("echo $((6*7)) so far; sleep 600")), say("ok")))
	equal(t, "retries", len(w.run("LEAD").events.of("job_retried")), 0)
	once(t, heard(w.last("LEAD")), frame("j1", "timed_out"), "42 so far")
}

func TestMaxAgentsQueuesTheRest(t *testing.T) {
	w := newWorld(t)
	full := allOf(asked("KID", 2), asked("LEAD", 3))
	w.play(
		agent("LEAD", do(slices.Repeat([]standin.Call{spawn("KID")}, 5)...), do(jobs("list")), say("ok")),
		agent("KID", w.after(full, say("the report"))),
	)
	w.run("--max-agents", "2", "LEAD")
	list := news(w.request("LEAD", 3))
	occurs(t, 2, list, "running")
	occurs(t, 3, list, "queued")
	occurs(t, 5, heard(w.last("LEAD")), "the report")
	equal(t, "most at once", w.mostAtOnce(), 2)
}

// mostAtOnce is the most requests of sub-agents that the server had in hand.
func (w *world) mostAtOnce() (most int) {
	entries := slices.DeleteFunc(w.server.Entries(), func(e standin.Entry) bool { return e.Conversation == "LEAD" })
	for _, e := range entries {
		open := 0
		for _, other := range entries {
			if other.ArrivalNS <= e.ArrivalNS && e.ArrivalNS < other.EndNS {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

func TestEveryAgentStartsTwoMoreWithinTheTreesLimits(t *testing.T) {
	for _, c := range []struct {
		agents, depth, want int
		wait                bool
	}{{1, 3, 14, true}, {1, 3, 14, false}, {3, 2, 6, false}, {8, 0, 0, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			w := newWorld(t)
			two := do(spawn("KID", "wait", c.wait), spawn("KID", "wait", c.wait))
			two.DelayMS = 10 // so that requests would overlap if they could
			w.play(agent("LEAD", two, say("ok")), agent("KID", two, say("ok")))
			p := w.run("--max-agents", fmt.Sprint(c.agents), "--max-depth", fmt.Sprint(c.depth), "LEAD")
			equal(t, "children", len(p.events.of("job_started")), c.want)
			equal(t, "results", len(p.events.of("job_ended")), c.want)
			atMost(t, "at once", w.mostAtOnce(), c.agents)
			refused := 0
			for _, e := range p.events.of("call_result") {
				if e.Result.Failed {
					has(t, e.Result.Text, "max_depth")
					refused++
				}
			}
			equal(t, "refused spawns", refused, 2<<c.depth)
		})
	}
}

func TestMaxStepsStopsTheLeadInAResumableState(t *testing.T) {
	w := newWorld(t)
	look := do(read("notes.txt"))
	w.play(agent("LEAD", look, look, look, say("finished")))
	p := w.start("--max-steps", "2", "LEAD").exits(3)
	has(t, p.stderr, "max_steps")
	equal(t, "requests", len(w.requests("LEAD")), 2)
	equal(t, "answer", w.run("--continue", "--max-steps", "2").result.Text, "finished")
	w.checkExtends("LEAD")
}

func TestMaxStepsStopsAChildAndTellsItsOwner(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "wait", true)), say("ok")), agent("KID", do(read("notes.txt"))))
	w.run("--max-steps", "3", "LEAD")
	has(t, heard(w.last("LEAD")), frame("j1", "limit"), "max_steps")
	equal(t, "requests", len(w.requests("KID")), 3)
}

func TestTimeoutStopsTheWholeTreeInAResumableState(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID"), background("sleep 600")), say("ok")),
		agent("KID", w.after(marked("resumed"), say("the report"))),
	)
	has(t, w.start("--timeout", "1s", "LEAD").exits(3).stderr, "time limit")
	w.checkNoProcessLeft()
	w.mark("resumed")
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "the report", frame("j2", "cut_off"))
}

func TestAModelThatRepeatsAFailingCallIsToldAndThenStopped(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("missing.txt"))))
	has(t, w.start("LEAD").exits(3).stderr, "same failing read call")
	once(t, heard(w.last("LEAD")), "you will be stopped")
	atMost(t, "requests", len(w.requests("LEAD")), 10)

	w.write("missing.txt", "here now")
	w.play(agent("LEAD", say("finished")))
	equal(t, "answer", w.run("--continue").result.Text, "finished")
}

func TestAModelThatRestartsAFailingJobIsToldAndThenStopped(t *testing.T) {
	w := newWorld(t)
	var steps []standin.Step
	for i := range 10 {
		steps = append(steps, do(background("echo >>runs; false"), jobs("wait", "id", fmt.Sprint("j", i+1))))
	}
	w.play(agent("LEAD", append(steps, say("ok"))...))
	has(t, w.start("LEAD").exits(3).stderr, "same failing bash call")
	once(t, heard(w.last("LEAD")), "you will be stopped")
	equal(t, "runs", len(w.read("runs")), 6)

	w.play(agent("LEAD", say("finished")))
	equal(t, "answer", w.run("--continue").result.Text, "finished")
}

func TestFailuresBetweenAPersonsAnswersAreNoRepeat(t *testing.T) {
	const rounds = 7
	w := newWorld(t)
	var steps []standin.Step
	for i := range rounds {
		steps = append(steps, do(background("false"), jobs("wait", "id", fmt.Sprint("j", i+1))), do(call("ask", "question", "Is it mended?")))
	}
	w.play(agent("LEAD", append(steps, say("ok"))...))
	hub := w.serve()
	id := hub.begin("LEAD")
	asked := hub.next(id, 0, "question_asked")
	for i := range rounds {
		if i > 0 {
			asked = hub.next(id, asked.Seq, "question_asked")
		}
		hub.request("POST", "/api/sessions/"+id+"/respond", map[string]string{"agent": "lead", "call": asked.Call, "text": "Try again."}).is(http.StatusOK)
	}
	equal(t, "answer", hub.next(id, 0, "turn_ended").Outcome.Text, "ok")
	lacks(t, heard(w.last("LEAD")), "you will be stopped")
}

func TestFailuresBetweenEditsOrSideBySideAreNoRepeat(t *testing.T) {
	for name, round := range map[string]func(i int) []standin.Step{
		"a command": func(i int) []standin.Step {
			return []standin.Step{do(write("try.txt", fmt.Sprint(i))), do(bash("false"))}
		},
		"a job": func(i int) []standin.Step {
			return []standin.Step{do(write("try.txt", fmt.Sprint(i))), do(background("false"), jobs("wait", "id", fmt.Sprint("j", i+1)))}
		},
		"merges": func(i int) []standin.Step {
			var steps []standin.Step
			if i == 0 {
				steps = append(steps, do(isolated("KID"), jobs("wait", "id", "j1")))
			}
			return append(steps, do(jobs("merge", "id", "j1")), do(background("false"), jobs("wait", "id", fmt.Sprint("j", i+2))))
		},
		"other jobs": func(i int) []standin.Step {
			return []standin.Step{do(background(fmt.Sprint("exit ", i+1)), jobs("wait", "id", fmt.Sprint("j", i+1)))}
		},
		"other jobs in one reply": func(i int) []standin.Step {
			if i > 0 {
				return nil
			}
			var calls []standin.Call
			for j := 1; j <= 8; j++ {
				calls = append(calls, background(fmt.Sprint("exit ", j)), jobs("wait", "id", fmt.Sprint("j", j)))
			}
			return []standin.Step{do(calls...)}
		},
		"jobs side by side": func(i int) []standin.Step {
			steps := []standin.Step{do(background("until [ -e go ]; do sleep 0.05; done; false"))}
			if i == 7 {
				steps = append(steps, do(write("go", "")))
			}
			return steps
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := songWorld(t)
			var steps []standin.Step
			for i := range 8 {
				steps = append(steps, round(i)...)
			}
			w.play(agent("LEAD", append(steps, say("ok"))...), agent("KID", do(sing("five")), say("ok")))
			w.run("LEAD")
			lacks(t, heard(w.last("LEAD")), "you will be stopped")
		})
	}
}
