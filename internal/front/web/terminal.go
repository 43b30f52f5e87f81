package web

import (
	"bytes"
	"io"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/tutti/tutti"
)

const (
	maxCols, maxRows, scrollbackRows = 400, 200, 1000
	// pendingInputs is how many requests may wait for a program to read them.
	pendingInputs = 64
)

// terminal is a shell, and the screen that it has drawn. The emulation is done
// here, so a page only shows rows, and one that is reloaded finds them as they were.
type terminal struct {
	*tutti.Terminal
	changed signal
	input   chan []byte
	users   sync.Map // the Revoked of each who has used it

	mu     sync.Mutex
	screen *vt.Emulator
	modes  map[ansi.Mode]bool
}

func newTerminal(shell *tutti.Terminal, cols, rows int) *terminal {
	t := &terminal{Terminal: shell, input: make(chan []byte, pendingInputs), screen: vt.NewEmulator(cols, rows), modes: map[ansi.Mode]bool{}}
	t.screen.SetScrollbackSize(scrollbackRows)
	t.screen.SetCallbacks(vt.Callbacks{EnableMode: func(m ansi.Mode) { t.modes[m] = true }, DisableMode: func(m ansi.Mode) { t.modes[m] = false }})
	// The emulator loops as often as these sequences say, with the screen locked. No real count exceeds a row.
	for _, final := range "@ILMPSTXZb" {
		t.screen.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			if count, _, _ := params.Param(0, 1); count > maxCols {
				params[0] = maxCols
			}
			return false
		})
	}
	return t
}

// run returns when the shell has exited.
func (t *terminal) run() {
	go func() { _, _ = io.Copy(writer(t.draw), t.Terminal) }()                      // until it is hung up
	go func() { _, _ = io.Copy(writer(func(p []byte) { t.offer(p) }), t.screen) }() // answers to programs' queries
	go func() {
		for {
			select {
			case typed := <-t.input:
				_, _ = t.Write(typed) // it fails only as the shell ends
			case <-t.Done():
				return
			}
		}
	}()
	<-t.Done()
	_ = t.Close()
	_ = t.screen.InputPipe().(io.Closer).Close() // the emulator's own Close races with its Read
}

// writer takes a copy of all that is written to it.
type writer func([]byte)

func (w writer) Write(p []byte) (int, error) {
	w(bytes.Clone(p))
	return len(p), nil
}

// offer never waits, since the screen may be locked until it returns.
func (t *terminal) offer(typed []byte) bool {
	select {
	case t.input <- typed:
		return true
	default:
		return false
	}
}

func (t *terminal) draw(output []byte) {
	t.change(func() { _, _ = t.screen.Write(output) }) // it is never closed
}

func (t *terminal) resize(cols, rows int) error {
	t.change(func() {
		if excess := t.screen.CursorPosition().Y + 1 - rows; excess > 0 { // vt would cut the cursor's row off
			_, _ = t.screen.WriteString(ansi.ScrollUp(excess))
		}
		t.screen.Resize(cols, rows)
	})
	return t.Resize(uint16(cols), uint16(rows))
}

func (t *terminal) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.changed.raise()
	defer func() { _ = recover() }() // output that the emulator cannot follow must not end the hub
	do()
}
