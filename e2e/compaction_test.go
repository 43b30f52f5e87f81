//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

const smallWindow = 20_000

// tooLong is an overflow that does not state the window.
var tooLong = standin.Fault{Status: 400, Body: providerError("invalid_request_error", "prompt is too long")}

// withSmallWindow tells tutti the default model's size.
func (w *world) withSmallWindow() {
	w.configure(fmt.Sprintf("models: {%s: {window: %d}}", claude, smallWindow))
}

// filling makes a reply report that the window is nearly full.
func filling(step standin.Step) standin.Step {
	step.Usage = &standin.Usage{Input: smallWindow * 9 / 10, Output: 10}
	return step
}

// compacted scripts an agent with one list of steps for before its summary and
// one for after, where the count of steps starts again.
func compacted(marker string, before []standin.Step, after ...standin.Step) standin.Conversation {
	return improvised(marker, func(req *standin.Request) standin.Step {
		steps := before
		if strings.Contains(heard(req), "the summary") {
			steps = after
		}
		return steps[min(req.Replies, len(steps)-1)]
	})
}

func TestCompactionRestatesJobsAndTodosAndResultsStillArrive(t *testing.T) {
	w := newWorld(t)
	w.withSmallWindow()
	todo := call("todo", "items", []map[string]string{{"text": "Paint the fence", "status": "pending"}})
	w.play(
		compacted("LEAD", []standin.Step{do(spawn("EARLY bird"), spawn("LATE owl"), todo), filling(do(read("notes.txt")))}, say("ok")),
		agent("EARLY", w.after(asked(summary, 1), say("early report"))),
		agent("LATE", w.after(happened("parked", "lead"), say("late report"))),
		side(summary, w.after(happened("job_ended", "j1"), say("the summary"))),
	)
	w.run("LEAD, in my own words").only("compacting")
	equal(t, "the summary's tools", tools(w.last(summary)), "")
	once(t, heard(w.request("LEAD", 3)), "LEAD, in my own words", "j2", "LATE owl", "Paint the fence", "the notes", "early report")
	once(t, heard(w.last("LEAD")), "early report", "late report")
}

func TestAResultThatTheModelHasNotAnsweredSurvivesCompaction(t *testing.T) {
	for how, steps := range map[string][]standin.Step{
		"a letter": {do(spawn("KID")), say("waiting")},
		"a wait":   {do(spawn("KID")), do(jobs("wait", "id", "j1"))},
	} {
		for i, often := range []string{"once", "twice"} {
			t.Run(how+" "+often, func(t *testing.T) {
				w := newWorld(t)
				idle := func(h *history) bool { return happened("parked")(h) || happened("call_waiting")(h) }
				w.play(
					compacted("LEAD", append(steps, failing(say("unsent"), tooLong)), failing(say("finished"), slices.Repeat([]standin.Fault{tooLong}, i)...)),
					agent("KID", w.after(idle, say("the report"))),
					side(summary, say("the summary")),
				)
				equal(t, "compactions", len(w.run("LEAD").events.of("compacting")), i+1)
				once(t, heard(w.last("LEAD")), "the report")
			})
		}
	}
}

func TestAFullContextIsCompactedBeforeTheNextTurn(t *testing.T) {
	w := newWorld(t)
	w.withSmallWindow()
	w.play(compacted("LEAD", []standin.Step{filling(say("old answer"))}, say("new answer")), side(summary, say("the summary")))
	equal(t, "compactions", len(w.run("LEAD").events.of("compacting")), 0)
	equal(t, "answer", w.run("--continue", "a new question").result.Text, "new answer")
	has(t, heard(w.last(summary)), "old answer")
	once(t, heard(w.last("LEAD")), "LEAD", "the summary", "a new question")
	has(t, w.tutti("show").exits(0).stdout, "old answer", "new answer")

	w.run("--continue", "and another")
	equal(t, "the next request extends it", w.request("LEAD", 3).Extends(w.request("LEAD", 2)), true)
}

func TestAChildCompactsToo(t *testing.T) {
	w := newWorld(t)
	w.withSmallWindow()
	w.play(
		agent("LEAD", do(spawn("KID with a task")), say("ok")),
		compacted("KID", []standin.Step{filling(do(read("notes.txt")))}, say("the report")),
		side(summary, say("the summary")),
	)
	w.run("LEAD").only("compacting", "a1")
	once(t, heard(w.last("KID")), "KID with a task")
	once(t, heard(w.last("LEAD")), "the report")
}

// reader scripts a lead that reads a big file again and again, on a server
// whose window tutti has not been told.
func (w *world) reader(window, reads int) []standin.Conversation {
	w.write("big.txt", strings.Repeat("a line of some forty bytes, give or take\n", 300))
	lead := improvised("LEAD", func(*standin.Request) standin.Step {
		if len(w.requests("LEAD")) >= reads {
			return say("finished")
		}
		return standin.Step{Thinking: "Read on.", Calls: []standin.Call{read("big.txt")}}
	})
	summaries := side(summary, say("the summary"))
	lead.Window, summaries.Window = window, window
	return []standin.Conversation{lead, summaries}
}

func TestAnOverflowIsCompactedAndTheTurnGoesOn(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.play(w.reader(smallWindow, 12)...)
			p := w.run("--model", model, "LEAD")
			equal(t, "answer", p.result.Text, "finished")
			equal(t, "kind", p.events.of("error")[0].Failure.Kind, "overflow")
			once(t, heard(w.last("LEAD")), "LEAD", "the summary")
		})
	}
}

func TestAWindowOf4096TokensIsLearntAndBudgetedFor(t *testing.T) {
	w := newWorld(t)
	w.play(w.reader(4096, 8)...)
	p := w.run("--model", local, "LEAD")
	equal(t, "window", p.only("window").Window, 4096)
	equal(t, "overflows", len(p.events.of("error")), 1)
	has(t, heard(w.last("LEAD")), "a line of some forty bytes")
}

func TestAPromptThatCannotFitIsSaidPlainlyAndDoesNotEndTheSession(t *testing.T) {
	w := newWorld(t)
	w.play(w.reader(4096, 0)...)
	w.start("--model", local, "LEAD "+strings.Repeat("word ", 5000)).complains(1, "cannot fit", "4096")
	atMost(t, "requests", len(w.server.Entries()), 4)
	equal(t, "answer", w.run("--continue", "LEAD, more briefly").result.Text, "finished")
}

func TestAFailedSummaryIsAClearErrorWithTheHistoryIntact(t *testing.T) {
	for name, step := range map[string]standin.Step{
		"it is rejected": failing(say("unsent"), always(standin.Fault{Status: 400})),
		"it is blank":    say(""),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.withSmallWindow()
			w.play(agent("LEAD", filling(do(read("notes.txt"))), say("finished")), side(summary, step))
			w.start("--model", claude, "LEAD").complains(1, "compaction failed", "history is unchanged")
			atMost(t, "tries", len(w.requests(summary)), 3)

			w.configure("compaction.at: off")
			equal(t, "answer", w.run("--continue").result.Text, "finished")
			has(t, results(w.last("LEAD"))[0], "the notes")
			w.checkExtends("LEAD")
		})
	}
}

func TestAContextThatStillOverflowsIsAClearErrorAfterAFewTries(t *testing.T) {
	w := newWorld(t)
	overflow := failing(say("unsent"), always(tooLong))
	w.play(compacted("LEAD", []standin.Step{do(read("notes.txt")), overflow}, overflow), side(summary, say("the summary")))
	p := w.start("--model", claude, "LEAD").complains(1, "prompt is too long")
	atMost(t, "remedies", strings.Count(p.stderr, "shorten it"), 1)
	atMost(t, "requests", len(w.server.Entries()), 10)
	has(t, w.tutti("show", "--full").exits(0).stdout, "the notes")

	w.play(agent("LEAD", say("finished")))
	w.run("--continue")
	has(t, heard(w.last("LEAD")), "the notes")
}

func TestACrashDuringCompactionLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.withSmallWindow()
	w.play(
		compacted("LEAD", []standin.Step{filling(do(spawn("KID")))}, say("ok")),
		agent("KID", say("the report")),
		side(summary, w.after(marked("resumed"), say("the summary"))),
	)
	w.crashAt(allOf(asked(summary, 1), happened("job_ended")), "LEAD")
	w.run("--continue")
	once(t, heard(w.last("LEAD")), "LEAD", "the summary", "the report")
}
