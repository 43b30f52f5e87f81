//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tutti/tutti/rig/screen"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

// stillness is how long a screen must stay the same before -update records it.
const stillness = time.Second

// terminal is the binary on a screen. A failed test prints that screen.
type terminal struct {
	*process
	*screen.Terminal
	w *world
}

// onScreen starts any command line in a modern terminal of that size.
func (w *world) onScreen(cols, rows int, args ...string) *terminal {
	w.t.Helper()
	return w.inTerminal(screen.Options{Cols: cols, Rows: rows}, args...)
}

func (w *world) inTerminal(opts screen.Options, args ...string) *terminal {
	w.t.Helper()
	return w.attach(w.command(binaryPath, args...), opts)
}

// attach starts a command that the test has adjusted.
func (w *world) attach(cmd *exec.Cmd, opts screen.Options) *terminal {
	w.t.Helper()
	cmd.Env = append([]string{"TERM=xterm-256color", "LANG=C.UTF-8"}, cmd.Env...) // w.env overrides these
	window, err := screen.Start(cmd, opts)
	must(w.t, err)
	term := &terminal{&process{t: w.t, cmd: cmd, exited: make(chan struct{})}, window, w}
	go func() {
		defer close(term.exited)
		term.status = window.Status()
	}()
	w.t.Cleanup(func() {
		if _ = window.Close(); w.t.Failed() {
			w.t.Logf("the screen of %q:\n%s", cmd.Args[1:], framed(window.Screen()))
		}
	})
	return term
}

// The editor's placeholders tell what the lead is at.
const (
	whenIdle    = "Ask for anything"
	whenWorking = "Type to steer"
	whenHeld    = "Say what to do instead"
)

// ui opens the terminal UI at 80 by 24, and waits until it takes keys.
func (w *world) ui(args ...string) *terminal { w.t.Helper(); return w.uiAt(80, 24, args...) }

func (w *world) uiAt(cols, rows int, args ...string) *terminal {
	w.t.Helper()
	return w.onScreen(cols, rows, args...).opened()
}

func (term *terminal) opened() *terminal {
	term.t.Helper()
	term.until("the editor", func(s screen.Screen) bool { return s.Shows("❯") && slices.Contains(s.Modes, "bracketed paste") })
	return term
}

// sends types a line and presses Enter.
func (term *terminal) sends(text string) *terminal {
	term.t.Helper()
	return term.types(text).press("enter")
}

// turn sends a prompt, and waits for an answer that is new on the screen and for the turn's end.
func (term *terminal) turn(prompt, answer string) *terminal {
	term.t.Helper()
	return term.sends(prompt).see(answer).shows(whenIdle)
}

// reads is shows at a person's pace, which outlasts the time in which a new dialog takes no answer.
func (term *terminal) reads(parts ...string) *terminal {
	term.t.Helper()
	term.shows(parts...)
	time.Sleep(readingPause)
	return term
}

// leaves quits once the work has ended, which an answer on the screen does not
// prove. Until then the UI warns, and the test waits for the warning to lapse.
func (term *terminal) leaves() *terminal {
	term.t.Helper()
	const warning = "ctrl+d again"
	for end := time.Now().Add(patience); time.Now().Before(end); term.gone(warning) {
		if _, err := term.press("ctrl+d").waitAtMost(patience, func(s screen.Screen) bool { return s.Shows(warning) }); err != nil {
			break
		}
	}
	term.restored().exits(0)
	return term
}

// framed draws the rows in view under the end of the scrollback.
func framed(s screen.Screen) string {
	var out strings.Builder
	for _, row := range s.Scrollback[max(0, len(s.Scrollback)-40):] {
		fmt.Fprintf(&out, "   :%s\n", row)
	}
	for y, row := range s.Rows {
		fmt.Fprintf(&out, "%3d|%s\n", y, row)
	}
	return out.String() + fmt.Sprintf("cursor %v, modes %q", s.Cursor, s.Modes)
}

// text is the scrollback and the rows in view.
func (term *terminal) text() string { return term.Screen().Text() }

// until returns the first screen that meets a condition, or stops the test.
func (term *terminal) until(what string, condition func(screen.Screen) bool) screen.Screen {
	term.t.Helper()
	s, err := term.waitAtMost(patience, condition)
	if err != nil {
		term.t.Fatalf("waiting for %s: %v", what, err)
	}
	return s
}

func (term *terminal) waitAtMost(limit time.Duration, condition func(screen.Screen) bool) (screen.Screen, error) {
	ctx, cancel := context.WithTimeout(term.t.Context(), limit)
	defer cancel()
	return term.Wait(ctx, condition)
}

// see waits until all the parts are there at once, in view or in the scrollback.
func (term *terminal) see(parts ...string) *terminal {
	term.t.Helper()
	term.until(fmt.Sprintf("%q", parts), func(s screen.Screen) bool { return found(s, parts) == len(parts) })
	return term
}

// shows waits until all the parts are in view at once.
func (term *terminal) shows(parts ...string) *terminal {
	term.t.Helper()
	term.showing(parts...)
	return term
}

// showing is shows, for a test that looks closer at that screen.
func (term *terminal) showing(parts ...string) screen.Screen {
	term.t.Helper()
	return term.until(fmt.Sprintf("%q in view", parts), func(s screen.Screen) bool {
		return found(screen.Screen{Rows: s.Rows}, parts) == len(parts)
	})
}

// caretAt waits until the terminal's own cursor is in the row that has a text, at a column.
func (term *terminal) caretAt(text string, column int) *terminal {
	term.t.Helper()
	term.until(fmt.Sprintf("the cursor beside %q, in column %d", text, column), func(s screen.Screen) bool {
		return s.CursorVisible && s.Cursor.X == column && strings.Contains(s.Rows[s.Cursor.Y], text)
	})
	return term
}

// tellsApart checks that two texts in view start in different styles.
func (term *terminal) tellsApart(one, other string) {
	term.t.Helper()
	s := term.showing(one, other)
	first, _ := s.Find(one)
	second, _ := s.Find(other)
	if s.Style(first) == s.Style(second) {
		term.t.Errorf("%q and %q look alike", one, other)
	}
}

// gone waits until none of the parts is in view or in the scrollback.
func (term *terminal) gone(parts ...string) *terminal {
	term.t.Helper()
	term.until(fmt.Sprintf("%q to go", parts), func(s screen.Screen) bool { return found(s, parts) == 0 })
	return term
}

// found counts the parts on a screen. Spaces at the end of a row count as there.
func found(s screen.Screen, parts []string) int {
	text := strings.ReplaceAll(s.Text(), "\n", " \n") + " "
	return len(slices.DeleteFunc(slices.Clone(parts), func(part string) bool {
		return !strings.Contains(text, strings.ReplaceAll(part, "\n", " \n"))
	}))
}

func (term *terminal) types(text string) *terminal { term.t.Helper(); return term.did(term.Type(text)) }
func (term *terminal) paste(text string) *terminal {
	term.t.Helper()
	return term.did(term.Paste(text))
}
func (term *terminal) press(keys ...string) *terminal {
	term.t.Helper()
	return term.did(term.Press(keys...))
}

func (term *terminal) resize(cols, rows int) *terminal {
	term.t.Helper()
	return term.did(term.Resize(cols, rows))
}

func (term *terminal) did(err error) *terminal {
	term.t.Helper()
	must(term.t, err)
	return term
}

// restored waits for the exit, and checks that the terminal is as tutti found it.
func (term *terminal) restored() *terminal {
	term.t.Helper()
	term.wait()
	if left := term.Unrestored(); len(left) > 0 {
		term.t.Errorf("not restored: %q", left)
	}
	return term
}

// golden waits until the text, masked, is that of testdata/screens/NAME.txt.
func (term *terminal) golden(name string) *terminal {
	term.t.Helper()
	return term.matches(name, term.masked)
}

// goldenView is golden without the scrollback.
func (term *terminal) goldenView(name string) *terminal {
	term.t.Helper()
	return term.matches(name, func(s screen.Screen) string { return term.masked(screen.Screen{Rows: s.Rows}) })
}

func (term *terminal) matches(name string, masked func(screen.Screen) string) *terminal {
	term.t.Helper()
	path, err := filepath.Abs("testdata/screens/" + name + ".txt")
	must(term.t, err)
	if *update {
		term.w.write(path, term.settled(masked))
	}
	want := term.w.read(path)
	if want == "" {
		term.t.Fatalf("%s is missing: run the test with -update", path)
	}
	if s, err := term.waitAtMost(patience, func(s screen.Screen) bool { return masked(s) == want }); err != nil {
		term.t.Fatalf("waiting for the golden screen (-update rewrites it): %v\n%s", err, udiff.Unified(name, "screen", want, masked(s)))
	}
	return term
}

func (term *terminal) settled(masked func(screen.Screen) string) string {
	term.t.Helper()
	text := masked(term.until("any text", func(s screen.Screen) bool { return s.Text() != "" }))
	for end := time.Now().Add(patience); time.Now().Before(end); {
		s, err := term.waitAtMost(stillness, func(s screen.Screen) bool { return masked(s) != text })
		if text = masked(s); err != nil {
			return text
		}
	}
	term.t.Fatal("the screen keeps changing: hold the run, or mask what moves")
	return ""
}

var (
	// masks replace what differs from run to run, in order.
	masks = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`…\S*/001\b`), "<tmp>"}, // a world's root, cut short
		{regexp.MustCompile(`[\x{2800}-\x{28ff}]`), "*"},
		{regexp.MustCompile(`\$\d+(\.\d+)?|cost unknown`), "<cost>"},
		{regexp.MustCompile(`\b(context|ctx) \d+%`), "<context>"}, // it grows with the system prompt
		{regexp.MustCompile(`\b\d{4}-\d\d-\d\d\b`), "<date>"},
		{regexp.MustCompile(`\b\d+(:\d\d){1,2}\b|\b(\d+[hm] ?)*\d+(\.\d+)?(ms|s|m|h)\b`), "<time>"},
	}
	padding = regexp.MustCompile(`(\S)  +`)
)

// masked also shrinks the padding in a row that it changes, since that depends
// on the length of what was masked.
func (term *terminal) masked(s screen.Screen) string {
	own := []string{term.w.root, "<tmp>"}
	for _, folder := range glob(term.w.home + "/sessions/*") {
		own = append(own, filepath.Base(folder), "<session>")
	}
	replacer := strings.NewReplacer(own...)
	var out strings.Builder
	for original := range strings.SplitSeq(s.Text(), "\n") {
		row := replacer.Replace(original)
		for _, mask := range masks {
			row = mask.pattern.ReplaceAllLiteralString(row, mask.with)
		}
		if row != original {
			row = padding.ReplaceAllString(row, "$1  ")
		}
		out.WriteString(row + "\n")
	}
	return out.String()
}

// numbered returns n lines, each the format with its number from 1.
func numbered(format string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format+"\n", i+1)
	}
	return out.String()
}

// inOrder checks that each part occurs once, after the one before.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for i, part := range parts {
		if n := strings.Count(text, part); n != 1 {
			t.Fatalf("%q occurs %d times, want 1, in:\n%s", part, n, brief(text))
		} else if i > 0 && strings.Index(text, part) < strings.Index(text, parts[i-1]) {
			t.Fatalf("%q comes before %q in:\n%s", part, parts[i-1], brief(text))
		}
	}
}
