//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestUITreeStaysReadableAt200Agents(t *testing.T) {
	for _, cols := range []int{60, 120} {
		t.Run(fmt.Sprint(cols), func(t *testing.T) {
			w := newWorld(t)
			var kids []standin.Call
			for i := range 200 {
				kids = append(kids, spawn(fmt.Sprintf("KID, check module %03d for races and leaks", i+1)))
			}
			w.play(agent("LEAD", do(kids...), say("Waiting.")), agent("KID", w.after(never, say("report"))))
			term := w.uiAt(cols, 24, "--max-agents", "150", "LEAD").shows("waiting for 200 jobs", "150 working · 50 queued")
			term.goldenView(fmt.Sprint("tui-tree-", cols))
			term.press("ctrl+t").shows("1/201").press("end").shows("201/201").goldenView(fmt.Sprint("tui-agents-", cols))
			term.types("module 137").shows("1/1", "j137").press("enter").shows("Message j137", "check module 137")
			term.press("esc", "esc").shows(whenWorking).press("ctrl+x", "ctrl+x").shows(whenIdle).gone("queued").leaves()
			once(t, term.text(), "192 more started", "192 more ended")
		})
	}
}

func TestUIOpensAnAgentAndMessagesIt(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID, read the notes", "wait", true)), say("Finished.")),
		agent("KID", standin.Step{Text: "Reading.", Calls: []standin.Call{read("notes.txt")}},
			w.after(marked("sent"), do(read("notes.txt"))), w.after(marked("seen"), say("the report"))),
	)
	term := w.ui("LEAD")
	w.await(asked("KID", 2))
	term.shows("1 working").press("ctrl+t", "down", "enter").shows("Message j1", "Reading.")
	term.sends("be brief").shows("↳ be brief").goldenView("tui-agent")
	w.mark("sent")
	term.shows("❯ be brief").gone("queued")
	w.mark("seen")
	term.shows("the report").press("esc", "esc").see("Finished.").shows(whenIdle)
	once(t, news(w.last("KID")), "be brief")
	inOrder(t, term.leaves().text(), "❯ LEAD", "→ j1", "✓ j1", "the report", "Finished.")
	lacks(t, term.text(), "Reading.")
}

func TestUICancelsOneAgentAndLeavesTheOther(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("STUCK"), spawn("KID")), say("Waiting."), say("Finished.")),
		agent("STUCK", w.after(never, say("unsaid"))), agent("KID", w.after(marked("cancelled"), say("the report"))),
	)
	term := w.ui("LEAD").shows("waiting for j1, j2").press("ctrl+t", "down", "enter").shows("Message j1")
	term.sends("unread words").shows("1 message queued").press("ctrl+x").shows("ctrl+x again cancels j1").press("ctrl+x")
	term.shows("❯ unread words").press("esc").shows("1 working · 1 cancelled")
	w.mark("cancelled")
	term.press("esc").see("✓ j2").shows("❯ unread words").press("ctrl+u").shows(whenIdle)
	once(t, heard(w.last("LEAD")), frame("j1", "cancelled"), "the report")
}

func TestUIFollowsAShellJobsOutputAndCancelsIt(t *testing.T) {
	w := lockedWorld(t)
	w.write("job.sh", "echo first-line; "+w.blockUntil(marked("opened"))+"; echo second-line; sleep 600")
	w.play(agent("LEAD", do(background("sh job.sh")), say("Waiting."), say("Finished.")))
	term := w.ui("LEAD").shows("waiting for j1").press("ctrl+t", "down", "enter").shows("first-line", "A command takes no messages")
	w.mark("opened")
	term.shows("second-line").sends("hello").shows("a command takes no messages; esc goes back", "❯ hello")
	term.press("ctrl+u", "ctrl+x", "ctrl+x").shows("cancelled").press("esc", "esc").see("Finished.")
	has(t, news(w.last("LEAD")), frame("j1", "cancelled"))
	lacks(t, heard(w.last("LEAD")), "hello")
}

func TestUIMessagesAnAgentThatHasEnded(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "wait", true)), say("Finished."), say("Noted.")), agent("KID", say("the report"), say("the addition")))
	term := w.ui().turn("LEAD", "Finished.").press("ctrl+t", "down", "enter").shows("Message j1").sends("and more?").shows("the addition")
	has(t, news(w.last("KID")), "and more?")
	inOrder(t, term.press("esc", "esc").see("Noted.").shows(whenIdle).leaves().text(), "Finished.", "the addition", "Noted.")
	once(t, news(w.last("LEAD")), "the addition")
}
