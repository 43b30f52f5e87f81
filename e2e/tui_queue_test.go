//go:build unix

package e2e

import "testing"

// busy opens the UI on a lead whose first reply, a call, waits for the mark "go".
func (w *world) busy() *terminal {
	w.t.Helper()
	w.play(agent("LEAD", w.after(marked("go"), do(read("notes.txt"))), say("Finished.")))
	term := w.ui().sends("LEAD")
	w.await(asked("LEAD", 1))
	return term.shows("❯ LEAD", whenWorking).gone("queued") // for a moment, the prompt itself is
}

func TestUIQueuesTypingForTheNextBoundary(t *testing.T) {
	w := newWorld(t)
	term := w.busy().sends("first steer").sends("second steer").types("a draft").golden("tui-queue")
	w.mark("go")
	term.see("Finished.").gone("queued").shows("❯ a draft")
	inOrder(t, news(w.request("LEAD", 2)), "the notes", "first steer", "second steer")
	inOrder(t, term.press("ctrl+u").leaves().text(), "● read", "first steer", "second steer", "Finished.")
	lacks(t, heard(w.last("LEAD")), "a draft")
}

func TestUITypingWakesAParkedTurn(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID")), say("Waiting."), say("Still at it.")), agent("KID", w.after(never, say("unsaid"))))
	w.ui("LEAD").shows("waiting for j1").sends("how is it going?").see("Still at it.").shows("waiting for j1", "1 working")
	has(t, news(w.request("LEAD", 3)), "how is it going?")
}

func TestUITakesAQueuedMessageBackToEdit(t *testing.T) {
	for _, key := range []string{"alt+up", "up"} {
		t.Run(key, func(t *testing.T) {
			w := newWorld(t)
			term := w.busy().sends("use tabs").shows("1 message queued").press(key).shows("❯ use tabs").gone("queued")
			term.press("ctrl+w").sends("spaces").shows("↳ use spaces")
			w.mark("go")
			term.see("Finished.").press("alt+up").shows("no message is queued")
			once(t, heard(w.last("LEAD")), "use spaces")
			lacks(t, heard(w.last("LEAD"))+term.text(), "use tabs")
		})
	}
}

func TestUILosesNoTypingToAnInterruptOrACancel(t *testing.T) {
	for name, keys := range map[string][]string{"esc": {"esc"}, "ctrl+x": {"ctrl+x", "ctrl+x"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			term := w.busy().sends("one more").sends("two more").sends("three more").types("a draft").shows("3 messages queued")
			term.press(keys...).shows("❯ one more\n  two more\n  three more\n  a draft").caretAt("a draft", 9).gone("queued")
			equal(t, "requests", len(w.requests("LEAD")), 1)
			w.mark("go")
			term.press("enter").see("Finished.")
			inOrder(t, heard(w.last("LEAD")), "LEAD", "one more", "two more", "three more", "a draft")
		})
	}
}

func TestUIEscLeavesJobsRunningAndCtrlXEndsThem(t *testing.T) {
	w := lockedWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID"), background("sleep 600")), w.after(marked("cancelled"), say("Finished."))),
		agent("KID", w.after(never, say("unsaid"))),
	)
	term := w.ui("LEAD")
	w.await(asked("LEAD", 2))
	term.shows("2 working").press("esc").shows(whenHeld, "2 working")
	term.press("ctrl+x").shows("ctrl+x again").types("x").press("backspace", "ctrl+x").shows("ctrl+x again", "2 working")
	term.press("ctrl+x").gone("2 working", "1 working")
	w.mark("cancelled")
	term.turn("what happened?", "Finished.").press("ctrl+x").shows("nothing is running")
	once(t, heard(w.last("LEAD")), "j1 (cancelled)", "j2 (cancelled)")
}

func TestUIKeepsAQueuedMessageAcrossLeaving(t *testing.T) {
	w := newWorld(t)
	w.busy().sends("queued words").shows("1 message queued").press("ctrl+d").shows("ctrl+d again").press("ctrl+d").restored().exits(0)
	w.mark("go")
	term := w.ui("--continue").see("Finished.").shows(whenIdle)
	once(t, heard(w.last("LEAD")), "queued words")
	once(t, term.leaves().text(), "queued words")
}
