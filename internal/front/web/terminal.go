package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

const (
	maxTerminals, maxCols, maxRows, scrollbackRows = 16, 400, 200, 1000
	// maxTyped bounds one request, and pendingInputs how many may wait for a program to read them.
	maxTyped, pendingInputs = 1 << 20, 64
)

// terminals holds one for each session that has asked for it.
type terminals struct {
	mu   sync.Mutex
	open map[string]*terminal
}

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

// terminalRequest is any of: start, resize, type, close.
type terminalRequest struct {
	Start, Close bool
	Cols, Rows   int
	Text         string
}

func (s *UI) serveTerminal(w http.ResponseWriter, r *http.Request) error {
	var in terminalRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxTyped)).Decode(&in); err != nil {
		return tutti.Usagef("send the terminal at most %d MiB of JSON: %w", maxTyped>>20, err)
	}
	session := r.PathValue("session")
	if in.Start {
		if err := s.startTerminal(session); err != nil {
			return err
		}
	}
	t := s.terminals.of(session)
	if t == nil {
		return tutti.Usagef("the terminal has ended; start another")
	}
	if in.Start || in.Text != "" {
		t.endWith(api.CallerOf(r.Context()).Revoked)
	}
	switch {
	case in.Close:
		_ = t.Close() // it may just have ended
	case in.Text != "" && !t.offer([]byte(in.Text)):
		return tutti.Usagef("the program in the terminal is not reading; wait, or close the terminal")
	case in.Cols > 0 && in.Rows > 0:
		if err := t.resize(min(max(in.Cols, 20), maxCols), min(max(in.Rows, 5), maxRows)); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// endWith hangs up when a device is revoked, or what it has typed would run on.
func (t *terminal) endWith(revoked <-chan struct{}) {
	if _, known := t.users.LoadOrStore(revoked, nil); known {
		return
	}
	go func() {
		select {
		case <-revoked:
			_ = t.Close() // it may just have ended
		case <-t.Done():
		}
	}()
}

// endWithSession hangs up once the session is deleted, here or elsewhere: no page could reach it then.
func (t *terminal) endWithSession(runtime *tutti.Runtime, id string) {
	for tick := time.Tick(listEvery); ; {
		select {
		case <-t.Done():
			return
		case <-tick:
		}
		if _, err := runtime.Find(id); errors.Is(err, tutti.ErrNoSession) {
			_ = t.Close() // it may just have ended
		}
	}
}

func (all *terminals) of(session string) *terminal {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.open[session]
}

// Terminal returns the one that the pane shows, if any. A read-only caller has no such tab.
func (p *pane) Terminal() *terminal {
	if p.Tab != "terminal" {
		return nil
	}
	return p.Page.terminals.of(p.Session)
}

func (s *UI) startTerminal(id string) error {
	const cols, rows = 80, 24
	all := &s.terminals
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[id] != nil {
		return nil
	}
	if len(all.open) == maxTerminals {
		return tutti.Usagef("%d terminals are open; close one first", maxTerminals)
	}
	shell, err := s.shellOf(id, cols, rows)
	if err != nil {
		return err
	}
	t := newTerminal(shell, cols, rows)
	all.open[id] = t
	go t.endWithSession(s.hub.Runtime(), id)
	go func() {
		t.run()
		all.mu.Lock()
		delete(all.open, id)
		all.mu.Unlock()
		t.changed.raise()
	}()
	s.listed.raise()
	return nil
}

func (s *UI) shellOf(id string, cols, rows uint16) (*tutti.Terminal, error) {
	session, err := s.hub.Runtime().Find(id)
	if err != nil {
		return nil, err
	}
	if session.ID != id {
		return nil, tutti.Usagef("name the session by its whole id, %s", session.ID)
	}
	m, err := s.mirrorOf(session, nil)
	if err != nil {
		return nil, err
	}
	w, err := tutti.OpenWorkbench(s.hub.Runtime(), m.Reading)
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }() // only read
	return w.Terminal(cols, rows)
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
