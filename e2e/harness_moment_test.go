//go:build unix

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/rig/standin"
)

// history is what has happened in a world so far.
type history struct {
	mu      sync.Mutex
	changed chan struct{} // closed and replaced with each change
	events  events        // printed by any process
	asked   map[string][]*standin.Request
	stderr  strings.Builder // of any process
	marks   []string
	fifos   int
}

func (h *history) note(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	close(h.changed)
	h.changed = make(chan struct{})
}

func (h *history) Write(p []byte) (int, error) {
	h.note(func() { h.stderr.Write(p) })
	return len(p), nil
}

// moment is a point in a run. The test can await it, a reply can come after
// it, and a command can block until it.
type moment func(*history) bool

func never(*history) bool { return false }

// happened is an event in the output of a process that has --json.
func happened(kind tutti.EventType, about ...string) moment {
	return func(h *history) bool { return len(h.events.of(kind, about...)) > 0 }
}

// warned is a text on the standard error of a process that launch started.
func warned(text string) moment {
	return func(h *history) bool { return strings.Contains(h.stderr.String(), text) }
}

// asked is the arrival of a conversation's nth request, from 1.
func asked(marker string, n int) moment {
	return func(h *history) bool { return len(h.asked[marker]) >= n }
}

// marked is a call of mark, or a command's passing of markFromShell.
func marked(name string) moment {
	return func(h *history) bool { return slices.Contains(h.marks, name) }
}

func allOf(moments ...moment) moment {
	return func(h *history) bool { return !slices.ContainsFunc(moments, func(m moment) bool { return !m(h) }) }
}

func (h *history) reach(ctx context.Context, m moment) bool {
	for {
		h.mu.Lock()
		reached, changed := m(h), h.changed
		h.mu.Unlock()
		if reached {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (w *world) await(m moment) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	if !w.reach(ctx, m) {
		w.t.Fatalf("the moment has not come after %v", patience)
	}
}

// after holds a reply back.
func (w *world) after(m moment, step standin.Step) standin.Step {
	step.Hold = func(ctx context.Context, _ *standin.Request) { w.reach(ctx, m) }
	return step
}

// blockUntil returns a shell command that ends at a moment. It works once.
func (w *world) blockUntil(m moment) string {
	fifo := w.fifo()
	go func() {
		if w.reach(w.t.Context(), m) {
			_, _ = fifo.WriteString("\n")
		}
	}()
	return fmt.Sprintf("read -r _ <'%s'", fifo.Name())
}

func (w *world) mark(name string) { w.note(func() { w.marks = append(w.marks, name) }) }

// markFromShell returns a shell command that makes a mark.
func (w *world) markFromShell(name string) string {
	fifo := w.fifo()
	go func() {
		for lines := bufio.NewScanner(fifo); lines.Scan(); {
			w.mark(name)
		}
	}()
	return fmt.Sprintf("echo >'%s'", fifo.Name())
}

// endless returns a shell command that marks "began" and never ends. Once it is killed, "killed" is marked.
func (w *world) endless() string {
	path := w.env["TMPDIR"] + "/endless"
	must(w.t, syscall.Mkfifo(path, 0o600))
	go func() {
		if fifo, err := os.Open(path); err == nil {
			w.mark("began")
			_, _ = io.Copy(io.Discard, fifo)
			_ = fifo.Close()
			w.mark("killed")
		}
	}()
	return fmt.Sprintf("sleep 600 >'%s'", path)
}

// fifo is open for both reading and writing, so that no other open blocks.
func (w *world) fifo() *os.File {
	w.fifos++
	path := fmt.Sprintf("%s/fifo%d", w.env["TMPDIR"], w.fifos)
	must(w.t, syscall.Mkfifo(path, 0o600))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(w.t, err)
	w.t.Cleanup(func() { _ = file.Close() })
	return file
}
