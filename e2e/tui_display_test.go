//go:build unix

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tutti/tutti/rig/screen"
)

var colours = regexp.MustCompile(`\x1b\[([\d;:]*;)?([349][0-8]|10[0-7])([;:][\d;:]*)?m`)

func TestUIUsesNoColourUnderNO_COLOR(t *testing.T) {
	for value, want := range map[string]bool{"": true, "1": false} {
		t.Run("NO_COLOR="+value, func(t *testing.T) {
			w := lockedWorld(t)
			w.env["NO_COLOR"] = value
			w.play(agent("LEAD", do(write("main.go", "package main\n")), say(richAnswer)))
			term := w.ui("--mode", "ask", "LEAD").reads("› 1 yes", "+package main").press("enter").see("The end.").shows(whenIdle)
			term.press("ctrl+t").shows("› ✓ lead").press("esc").shows(whenIdle).leaves()
			equal(t, "colours", colours.MatchString(term.Since(0)), want)
		})
	}
}

func TestUIFollowsAResize(t *testing.T) {
	w := newWorld(t)
	long := strings.ReplaceAll(numbered("word%02d", 30), "\n", " ")
	w.play(agent("LEAD", say("One."), w.after(marked("resized"), say(long))))
	draft := strings.Repeat("draft ", 15) + "end"
	term := w.uiAt(120, 30).turn("LEAD", "One.").sends("again").shows(whenWorking).types(draft).caretAt("end", 95)
	term.resize(60, 12).shows("ctx").caretAt("end", 41)
	w.mark("resized")
	term.see("word08\nword09", "word30").resize(100, 40).caretAt("end", 95).press("ctrl+u").shows(whenIdle).leaves()
	inOrder(t, term.text(), append([]string{"One.", "again"}, strings.Fields(long)...)...)
	lacks(t, term.text(), "draft", "cache", "esc interrupts")
}

func TestUISurvivesATinyTerminal(t *testing.T) {
	w := lockedWorld(t)
	w.nested(do(bash("touch ran")))
	term := w.ui("--mode", "ask", "LEAD").shows("needs approval")
	for _, keys := range [][]string{nil, {"ctrl+t"}, {"enter"}} {
		term.press(keys...).resize(1, 1).resize(10, 3).shows("…").resize(80, 24).shows("j2")
	}
	term.press("ctrl+t").shows("Agents").press("esc").reads("4 no", whenWorking).types("1").see("Finished.")
}

func TestUICountsWideCharactersInCells(t *testing.T) {
	w := newWorld(t)
	w.play(
		agent("LEAD", do(spawn("KID 日本語の長い課題をここで確認してください 🎉 そして報告"), spawn("KID plain")),
			say(strings.Repeat("漢字と絵文字🎉", 6)+"\n\n| 名前 | n |\n|---|---|\n| 🎉 | 1 |\n| abc | 2 |")),
		agent("KID", w.after(never, say("unsaid"))),
	)
	rows := w.ui("LEAD").golden("tui-wide").showing("2 working").Rows
	last := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "2 working") })
	equal(t, "cells in the tree's wide row", ansi.StringWidth(rows[last-2]), ansi.StringWidth(rows[last-1]))
}

func TestUIRingsOnlyForSomeoneWhoLooksAway(t *testing.T) {
	w := lockedWorld(t)
	w.play(agent("LEAD", say("One."), do(bash("touch ran")), say("Two.")))
	term := w.ui("--mode", "ask")
	typed := time.Now()
	bells := term.turn("LEAD", "One.").types("x").shows("❯ x").Screen().Bells
	if bells > 0 && time.Since(typed) < 5*time.Second {
		t.Error("it rang for someone who had just typed")
	}
	term.did(term.Focus(false)).press("enter")
	term.until("a bell for the approval", func(s screen.Screen) bool { return s.Bells == bells+1 })
	term.reads("needs approval").press("enter")
	term.until("a bell for the turn's end", func(s screen.Screen) bool { return s.Bells == bells+2 })
	inOrder(t, term.Since(0), "\x1b]9;tutti: an agent needs you", "\x1b]9;tutti: the turn has ended")
}

func TestUIWritesNothingWhileIdle(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("KID", "wait", true)), say("Finished.")), agent("KID", say("report")))
	term := w.ui().turn("LEAD", "Finished.").types("x").caretAt("❯ x", 3)
	mark := term.Mark()
	time.Sleep(1500 * time.Millisecond) // longer than any of its timers
	equal(t, "written", term.Since(mark), "")
}

// On a quick start, the query for synchronized output goes out in the middle of an update.
func TestUIDrawsWholeFramesThoughItAskedDuringAnUpdate(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", w.after(never, say("unsaid"))))
	cmd := w.command("sh", "-c", `printf %s "$1" && exec "$0" LEAD`, binaryPath, ansi.SetModeSynchronizedOutput)
	term := w.attach(cmd, screen.Options{Cols: 80, Rows: 24}).shows("❯ LEAD", whenWorking)
	term.until("the terminal's answers to be taken", func(s screen.Screen) bool { return slices.Contains(s.Modes, "grapheme widths") })
	mark := term.Mark()
	term.types("x").shows("❯ x")
	has(t, term.Since(mark), ansi.SetModeSynchronizedOutput, ansi.ResetModeSynchronizedOutput)
}
