//go:build unix

package e2e

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/rig/standin"
)

func TestTheAnswerGoesToStandardOutputAndProgressToStandardError(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", standin.Step{Text: "Delegating.", Calls: []standin.Call{spawn("KID task", "wait", true)}}, say("the answer")),
		agent("KID", do(read("notes.txt")), say("the report")),
	)
	p := w.tutti("run", "LEAD").exits(0)
	equal(t, "output", p.stdout, "the answer\n")
	has(t, p.stderr, "Delegating.", "KID task", "read notes.txt", w.sessions()[0].ID)
	lacks(t, p.stderr, "\x1b")
}

func TestJSONLinesKeepTheirContract(t *testing.T) {
	for ending, c := range map[string]struct {
		last standin.Step
		exit int
	}{
		"done":   {say("the answer"), 0},
		"failed": {failing(say("unsent"), standin.Fault{Status: 400}), 1},
		"limit":  {do(read("notes.txt")), 3},
	} {
		t.Run(ending, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", do(spawn("KID", "wait", true)), c.last), agent("KID", standin.Step{Thinking: "Hm.", Text: "a\nreport", Chunks: 3}))
			lines := slices.Collect(strings.Lines(w.start("--max-steps", "3", "LEAD").exits(c.exit).stdout))
			session := w.sessions()[0].ID
			var stored []string
			for _, line := range lines {
				equal(t, line+" is JSON with a type", gjson.Valid(line) && gjson.Get(line, "type").Str != "", true)
				equal(t, "session", gjson.Get(line, "session").Str, session)
				if seq := gjson.Get(line, "seq"); seq.Exists() {
					stored = append(stored, line)
					equal(t, "seq", int(seq.Int()), len(stored))
					equal(t, line+" has an agent", gjson.Get(line, "agent").Str != "", true)
				}
			}
			has(t, strings.Join(lines, ""), `"type":"text_delta"`, `"type":"thinking_delta"`)
			equal(t, "the log", w.tutti("show", "--json").exits(0).stdout, strings.Join(stored, ""))
			checkResultLine(t, lines[len(lines)-1], ending)
		})
	}
}

func checkResultLine(t *testing.T, line, status string) {
	t.Helper()
	has(t, line, `{"type":"result","status":"`+status+`"`)
	for _, key := range []string{"text", "session", "usage.input", "usage.output", "cost_usd"} {
		equal(t, "the result has "+key, gjson.Get(line, key).Exists(), true)
	}
}

func TestJSONEndsWithAResultEvenIfNothingStarted(t *testing.T) {
	for _, flag := range []string{"--model=nowhere/x", "--timeout=30"} {
		t.Run(flag, func(t *testing.T) {
			checkResultLine(t, newWorld(t).start(flag, "LEAD").exits(2).stdout, "failed")
		})
	}
}

func TestAnAnswerThatCannotBePrintedFailsTheRunAndIsKept(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("the answer")))
	unwritable := w.command("bash", "-c", `exec "$0" run --model "$1" LEAD 1<notes.txt`, binaryPath, claude)
	w.launch(unwritable).complains(1, "cannot print", "--continue")
	equal(t, "output", w.tutti("run", "--continue").exits(0).stdout, "the answer\n")
}

func TestEscapeSequencesNeverReachATerminal(t *testing.T) {
	const nasty = "\x1b[2J\x1b]0;title\a\r\u009b2J\u202e"
	w := newWorld(t)
	w.write("nasty.txt", nasty)
	w.play(
		agent("LEAD",
			standin.Step{Thinking: nasty, Text: "Said" + nasty, Calls: []standin.Call{
				bash("cat nasty.txt; false #" + nasty), read(nasty), spawn("KID"+nasty, "wait", true),
				call("todo", "items", []map[string]string{{"text": nasty, "status": "in_progress"}}),
			}},
			failing(say("unsent"), standin.Fault{Status: 400, Body: providerError("invalid_request_error", `\u001b[2J`)})),
		agent("KID", say(nasty)),
	)
	shown := w.tutti("run", "LEAD"+nasty).exits(1).stderr
	for _, line := range []string{"show", "show --full", "show --agent j1", "sessions --all"} {
		shown += w.tutti(strings.Fields(line)...).exits(0).stdout
	}
	has(t, shown, "Said")
	lacks(t, shown, "\x1b", "\a", "\r", "\u009b", "\u202e")
}

func TestUsageAndCostAreCountedPerAgentAndInAll(t *testing.T) {
	for protocol, model := range models {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.configure("models:",
				fmt.Sprintf("  %s: {input: 10, output: 100, cache_read: 1}", model), "  anthropic/cheap: {input: 1, output: 10, cache_read: 0.1}")
			using := func(step standin.Step) standin.Step {
				step.Usage = &standin.Usage{Input: 1000, Output: 100, CacheRead: 10_000} // $0.03, or a tenth of that
				return step
			}
			w.play(
				agent("LEAD", using(do(spawn("KID", "model", "anthropic/cheap", "wait", true))), using(say("ok"))),
				agent("KID", using(say("ok"))),
			)
			result := w.run("--model", model, "LEAD").result
			equal(t, "tokens", [3]int{result.Usage.Input, result.Usage.Output, result.Usage.CacheRead}, [3]int{3000, 300, 30_000})
			equal(t, "thousandths of a dollar", math.Round(result.CostUSD*1000), 63)
			has(t, heard(w.last("LEAD")), "$0.0030")
			shown := w.tutti("show").exits(0).stdout
			has(t, regexp.MustCompile(`(?m)^lead .*`+model).FindString(shown), "$0.0600")
			has(t, regexp.MustCompile(`(?m)^  j1 .*cheap`).FindString(shown), "$0.0030")
			equal(t, "in the list", w.sessions()[0].Cost, "$0.0630")
			equal(t, "after another turn", math.Round(w.run("--continue", "again").result.CostUSD*1000), 93)
		})
	}
}

func TestAModelWithNoPriceIsNotShownAsFree(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("ok")))
	shown := w.tutti("run", "--model", local, "LEAD").exits(0).stderr
	has(t, shown, "cost unknown")
	lacks(t, shown, "$0")
}

func TestSessionsListsThisDirectorysNewestFirst(t *testing.T) {
	w := newWorld(t)
	has(t, w.tutti("sessions").exits(0).stderr, "tutti run")
	w.play(agent("LEAD", say("ok")), agent("BROKEN", failing(say("unsent"), standin.Fault{Status: 400})))
	first, second := w.run("LEAD first").result.Session, w.start("BROKEN second").exits(1).result.Session
	elsewhere := w.command(binaryPath, "run", "LEAD elsewhere")
	elsewhere.Dir = w.env["TMPDIR"]
	w.launch(elsewhere).exits(0)

	rows := slices.Collect(strings.Lines(w.tutti("sessions").exits(0).stdout))
	if len(rows) != 3 {
		t.Fatalf("want a heading and two rows: %q", rows)
	}
	has(t, rows[1], second, "failed", "BROKEN second")
	has(t, rows[2], first, "done", "LEAD first")
	has(t, w.tutti("sessions", "--all").exits(0).stdout, first, second, "LEAD elsewhere", elsewhere.Dir)
	equal(t, "what --continue takes", w.run("--continue").result.Session, second)
}

func TestShowPrintsTheTranscriptAndTheTree(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID task", "wait", true)), say("the answer")),
		agent("KID", standin.Step{Thinking: "A private thought.", Calls: []standin.Call{read("notes.txt"), background("true")}}, say("the report")),
	)
	id := w.run("LEAD prompt").result.Session
	has(t, w.tutti("show", id[:5]).exits(0).stdout, "LEAD prompt", "the report", "the answer", "\n  j1 ", "\n    j2 ", "KID task", id)
	has(t, w.tutti("show", "--agent", "j1", "--full").exits(0).stdout, "A private thought.", "the notes")
	w.tutti("show", "--agent", "j9").complains(2, "j9")
}

func TestTheDemoFixesARealBugWithNoKeyAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.env["ANTHROPIC_API_KEY"], w.env["OPENAI_API_KEY"] = "", ""
	p := w.tutti("demo").exits(0)
	has(t, p.stderr, "scripted", "explore", "shell")
	has(t, p.stdout, "Fixed.")
	equal(t, "left in temp", len(glob(w.env["TMPDIR"]+"/*")), 0)
	equal(t, "sessions", len(w.sessions("--all")), 0)
	equal(t, "requests", len(w.server.Entries()), 0)

	w.tutti("demo", "--keep").exits(0)
	w.repo = glob(w.env["TMPDIR"] + "/*/bills")[0]
	must(t, w.command("bash", "test.sh").Run())
	w.git("checkout", "-q", ".")
	if w.command("bash", "test.sh").Run() == nil {
		t.Error("the demo's tests pass without its fix")
	}
}
