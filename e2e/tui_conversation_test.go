//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/screen"
	"github.com/tutti/tutti/rig/standin"
)

const richAnswer = "# The plan\n\nIt takes **two** steps, and `go vet` checks both. This sentence is here so that the paragraph has to wrap.\n\n" +
	"1. Parse\n   - the head\n   - the body\n2. Print\n\n```go\nfunc main() {\n\tprintln(\"hello\")\n}\n```\n\n" +
	"| Name | Size |\n|---|--:|\n| small | 1 |\n| large | 1000 |\n\n> A quote.\n\nThe end."

// stalled sends the first half of a reply, and never the rest.
func stalled(text string) standin.Step {
	return failing(standin.Step{Text: text, Chunks: 20}, standin.Fault{StallMS: 600_000})
}

func todos(statuses ...string) standin.Call {
	var items []map[string]string
	for i, status := range statuses {
		items = append(items, map[string]string{"text": fmt.Sprint("Chore ", i+1), "status": status})
	}
	return call("todo", "items", items)
}

func TestUIPaintsMarkdownAlikeHoweverItStreams(t *testing.T) {
	for protocol, chunks := range map[string]int{"messages": 150, "responses": 7, "completions": 1} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", standin.Step{Thinking: "Let me think.", Text: richAnswer, Chunks: chunks, GapMS: 2}))
			term := w.uiAt(80, 40, "--model", models[protocol]).turn("LEAD, make a plan", "The end.")
			has(t, heard(w.last("LEAD")), "LEAD, make a plan")
			term.tellsApart("func main", `"hello"`)
			term.leaves().golden("tui-markdown")
		})
	}
}

func TestUIShowsDeedsFoldedAndUnfoldsThem(t *testing.T) {
	w := lockedWorld(t)
	w.write("main.go", "package main\n\nvar old = 1\n")
	w.play(agent("LEAD",
		standin.Step{Thinking: numbered("thought %d.", 6), Text: "Looking.", Calls: []standin.Call{read("main.go")}},
		do(edit("main.go", "old = 1", "fresh = 2")), do(write("long.txt", numbered("written %d.", 20))),
		do(bash("seq -f 'out %g.' 30")), do(bash("echo broken; exit 3")), do(read("missing.txt")),
		do(todos("done", "in_progress", "pending")), w.after(marked("seen"), say("Finished."))))
	term := w.uiAt(80, 60, "LEAD").golden("tui-deeds")
	term.tellsApart("-var old", "+var fresh")
	has(t, heard(w.last("LEAD")), "out 15.")
	w.mark("seen")
	term.see("Finished.").shows(whenIdle).press("ctrl+o").shows("out 15.", "Chore 3").press("pgup").shows("thought 6.", "written 20.")
	term.press("esc").shows("Finished.", "… 26 lines more").gone("out 15.")
	once(t, term.leaves().text(), "Looking.", "Finished.", "out 30.")
}

func TestUIPrintsEachRowOfALongReplyOnceAndInOrder(t *testing.T) {
	const each = 120
	reply := numbered("para-%03d\n", each) + numbered("- item-%03d", each) + "\n```\n" + numbered("code-%03d", each) + "```\n\n" +
		strings.ReplaceAll(numbered("word-%03d", 4*each), "\n", " ") + "\n\nthe-end"
	want := strings.Fields(numbered("para-%03d", each) + numbered("item-%03d", each) + numbered("code-%03d", each) + numbered("word-%03d", 4*each))
	for _, opts := range []screen.Options{{Cols: 80, Rows: 24}, {Cols: 60, Rows: 12}, {Cols: 60, Rows: 12, Legacy: true}} {
		for _, chunks := range []int{1, 200} {
			t.Run(fmt.Sprint(opts, chunks), func(t *testing.T) {
				w := newWorld(t)
				w.play(agent("LEAD", standin.Step{Text: reply, Chunks: chunks, GapMS: 3}))
				term := w.inTerminal(opts).opened().turn("LEAD", "the-end").leaves()
				inOrder(t, term.text(), append([]string{"♪ tutti", "❯ LEAD"}, append(want, "the-end", "--resume")...)...)
				lacks(t, term.text(), whenIdle, whenWorking, "esc interrupts", "cache")
			})
		}
	}
}

func TestUILeavesNothingOfAFrameThatGrowsAndShrinks(t *testing.T) {
	for _, rows := range []int{12, 24} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			w := newWorld(t)
			var (
				steps []standin.Step
				want  []string
			)
			for i := range 8 {
				text := numbered(fmt.Sprintf("- round-%d-%%02d", i), 15)
				kid := spawn("KID", "wait", true)
				steps = append(steps, standin.Step{Text: text, Chunks: 5, GapMS: 10, Calls: []standin.Call{kid, kid, kid, kid}})
				want = append(want, strings.Fields(strings.ReplaceAll(text, "- ", ""))...)
			}
			w.play(agent("LEAD", append(steps, say("the-end"))...), agent("KID", standin.Step{Text: "report", DelayMS: 50}))
			text := w.uiAt(80, rows).turn("LEAD", "the-end").leaves().text()
			inOrder(t, text, want...)
			occurs(t, 32, text, "→ j", "✓ j", "report")
			lacks(t, text, whenWorking, "esc interrupts", "ctrl+t", "cache", "\n\n\n")
		})
	}
}

func TestUIShowsAReplyWhileItStreamsAndMarksOneThatIsInterrupted(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", stalled(numbered("Part %02d.\n", 20))))
	term := w.ui().sends("LEAD").see("Part 05.").shows("writing", whenWorking).press("esc").shows("cut short, and not kept", whenHeld)
	lacks(t, term.text(), "Part 20.")
	term.press("enter").see("Part 20.").shows(whenIdle)
	lacks(t, sent(w.last("LEAD")), "Part 05.")
}

func TestUIStatusLineSumsTheWholeTree(t *testing.T) {
	w := newWorld(t)
	w.configure(fmt.Sprintf("models: {%s: {window: 100000, input: 10, output: 100, cache_read: 1}}", claude))
	using := func(step standin.Step, usage standin.Usage) standin.Step {
		step.Usage = &usage
		return step
	}
	w.play(
		agent("LEAD", using(do(spawn("KID", "wait", true)), standin.Usage{Input: 10_000, Output: 1000}),
			using(say("Finished."), standin.Usage{Input: 10_000, CacheRead: 30_000, Output: 1000})),
		agent("KID", using(say("report"), standin.Usage{Input: 10_000, Output: 1000})),
	)
	term := w.ui("--effort", "high", "--mode", "ask", "--max-cost", "50")
	term.turn("LEAD", "Finished.").shows("claude-sonnet-5-6 high · ask · context 41% · cache 50% · $0.6300 of $50")
	term.resize(60, 24).shows("· ask · ctx 41% · cache 50% · $0.6300 of $50")
	term.sends("/cost").see("60000 tokens in (30000 cached), 3000 out", "$0.4300  lead", "$0.2000  j1")
}

func TestUIReaderFollowsTheConversationUnderAList(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(marked("covered"), do(bash("echo $((40+2))-out"))), say("Finished.")))
	term := w.ui("--mode", "ask", "LEAD").shows(whenWorking).press("ctrl+o").shows("esc back").sends("/effort").shows("Effort")
	w.mark("covered")
	term.shows("lead needs you").press("esc").shows("esc back").reads("needs approval", "asks: ")
}
