//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/rig/standin"
)

func TestUIFindsASessionByItsWordsAndResumesIt(t *testing.T) {
	w := newWorld(t)
	w.play(agent("FRUIT", say("Try quinces."), say("Then medlars.")), agent("TOOLS", say("Try a hammer.")))
	w.run("FRUIT for jam")
	w.run("TOOLS for nails")
	term := w.ui().sends("/resume").shows("FRUIT for jam", "TOOLS for nails").types("zzz").shows("nothing here")
	term.press("ctrl+u").types("quince").shows("1/1", "Try quinces.").press("enter").shows("❯ FRUIT for jam", "Try quinces.", whenIdle)
	inOrder(t, term.turn("and then?", "Then medlars.").leaves().text(), "new session", "♪ session ", "FRUIT for jam", "Try quinces.", "and then?")
	w.checkExtends("FRUIT")
	equal(t, "sessions", len(w.sessions()), 2)
}

func TestUIStaysWhereItIsIfTheChosenSessionIsOpenElsewhere(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("Finished.")))
	w.ui().turn("LEAD elsewhere", "Finished.")
	term := w.ui().sends("/resume").shows("LEAD elsewhere").press("enter").shows("✗ ").press("esc").see("another tutti process")
	term.turn("LEAD here", "Finished.")
	lacks(t, heard(w.last("LEAD")), "elsewhere")
}

func TestUIForksAndLeavesTheOriginalAsItWas(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", say("One."), say("Two.")))
	term := w.ui().sends("/fork").see("still empty").press("ctrl+u").turn("LEAD", "One.")
	original := w.sessions()[0].ID
	term.sends("/fork").see("a copy of session "+original).turn("in the copy", "Two.").leaves()
	w.checkExtends("LEAD")
	equal(t, "sessions", len(w.sessions()), 2)
	lacks(t, w.tutti("show", original).exits(0).stdout, "in the copy")
}

func TestUIStartsANewSessionWithTheSameSettingsButNotDuringWork(t *testing.T) {
	w := newWorld(t)
	term := w.busy().sends("/new").see("work is still running").press("ctrl+u")
	w.mark("go")
	term.see("Finished.").shows(whenIdle).sends("/mode read").sends("/model " + gpt + " ").sends("/new").see("♪ new session").shows("gpt-6.2-sol · read")
	term.sends("LEAD anew")
	w.await(asked("LEAD", 3))
	has(t, gpt, w.request("LEAD", 3).Model)
	lacks(t, heard(w.request("LEAD", 3)), "the notes")
	equal(t, "sessions", len(w.sessions()), 2)
}

func TestUIExportsAndReplacesNoFile(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(read("notes.txt")), say("**Finished.**")))
	term := w.ui().turn("LEAD, look", "Finished.").sends("/export notes.txt").see("✗ ", "exists")
	term.press("ctrl+u").sends("/export talk.md").see("saved as")
	w.holds("notes.txt", "the notes\n")
	inOrder(t, w.read("talk.md"), "LEAD, look", "**Finished.**")
}

// twoEdits has had two turns, each of which rewrote the file "made".
func (w *world) twoEdits() *terminal {
	w.t.Helper()
	w.play(agent("LEAD", do(write("made", "first\n")), say("One."), do(write("made", "second\n")), say("Two.")))
	return w.ui().turn("LEAD", "One.").turn("change it", "Two.")
}

func (term *terminal) rewindsOne(keys ...string) *terminal {
	term.t.Helper()
	return term.sends("/rewind").shows("Rewind to before", "change it").press("enter").shows("conversation only").press(keys...).press("enter")
}

func TestUIRewindsTheConversationWithOrWithoutTheCode(t *testing.T) {
	for name, c := range map[string]struct {
		keys       []string
		says, file string
	}{"with": {nil, "1 file taken back: made", "first\n"}, "without": {[]string{"down"}, "no file was changed", "second\n"}} {
		t.Run(name, func(t *testing.T) {
			w := lockedWorld(t)
			term := w.twoEdits().rewindsOne(c.keys...).see("rewound", c.says).caretAt("❯ change it", 11)
			w.holds("made", c.file)
			term.press("ctrl+u").sends("try again")
			w.await(asked("LEAD", 5))
			has(t, sent(w.request("LEAD", 5)), "One.", "try again")
			lacks(t, sent(w.request("LEAD", 5)), "change it", "Two.")
		})
	}
}

func TestUIRewindsNothingOverThePersonsOwnEdit(t *testing.T) {
	w := lockedWorld(t)
	term := w.twoEdits()
	w.write("made", "the person's\n")
	term.rewindsOne().see("nothing was rewound").golden("tui-rewind-conflict").sends("go on")
	w.await(asked("LEAD", 5))
	has(t, sent(w.last("LEAD")), "change it", "Two.")
	w.holds("made", "the person's\n")
}

func TestUIShowsTheSessionsDiffByAgent(t *testing.T) {
	w := lockedWorld(t)
	w.play(
		agent("LEAD", say("Nothing yet."), do(write("made", "by the lead\n")), do(spawn("KID", "wait", true)), say("Finished.")),
		agent("KID", do(bash("echo by the kid >>notes.txt")), say("report")),
	)
	term := w.ui().turn("LEAD", "Nothing yet.").sends("/diff").see("has changed no file")
	w.write("mine", "by the person\n")
	term.turn("go", "Finished.").sends("/diff").see("+by the kid").golden("tui-diff")
}

func TestUICompactsOnRequest(t *testing.T) {
	w := newWorld(t)
	w.play(compacted("LEAD", []standin.Step{do(read("notes.txt")), say("One.")}, say("Two.")), side(summary, w.after(marked("seen"), say("the summary"))))
	term := w.ui().turn("LEAD", "One.").sends("/compact keep the dates").shows("compacting").sends("meanwhile").shows("↳ meanwhile")
	w.mark("seen")
	term.see("✓ compacted", "Two.")
	has(t, heard(w.last(summary)), "keep the dates")
	once(t, heard(w.last("LEAD")), "the summary", "meanwhile")
}

func TestUIAnswersASideQuestionAndLeavesTheTranscriptAlone(t *testing.T) {
	w := newWorld(t)
	w.play(improvised("LEAD", func(req *standin.Request) standin.Step {
		switch {
		case strings.Contains(heard(req), "why tabs?"):
			return say("Out of habit.")
		case req.Replies == 0:
			return w.after(marked("answered"), do(read("notes.txt")))
		}
		return say("Finished.")
	}))
	term := w.ui("LEAD").shows(whenWorking).sends("/btw why tabs?").shows("┆ btw: why tabs?\n┆ Out of habit.", whenWorking)
	w.mark("answered")
	term.see("Finished.").gone("side question")
	lacks(t, sent(w.last("LEAD")), "why tabs?", "Out of habit.")
}

func TestUIDoesNotRecallWhatWasRewound(t *testing.T) {
	w := lockedWorld(t)
	w.twoEdits().rewindsOne().see("rewound").press("ctrl+u").leaves()
	lacks(t, w.ui("--continue").see("One.").leaves().text(), "change it", "Two.")
}

func TestUIContinuesATurnThatWasKilled(t *testing.T) {
	w := lockedWorld(t)
	w.play(
		agent("LEAD", do(bash("echo x >>runs"), spawn("KID")), say("Waiting."), say("Finished.")),
		agent("KID", w.after(marked("resumed"), say("the report"))),
	)
	w.ui("LEAD").shows("waiting for j1").crash()
	term := w.ui("--continue").shows("waiting for j1", "1 working")
	w.mark("resumed")
	inOrder(t, term.see("Finished.").shows(whenIdle).leaves().text(), "❯ LEAD", "Waiting.", "the report", "Finished.")
	once(t, heard(w.last("LEAD")), "the report")
	w.holds("runs", "x\n")
}
