package web

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// maxTyped bounds one request.
const maxTerminals, maxTyped = 16, 1 << 20

// terminals holds one for each session that has asked for it.
type terminals struct {
	mu   sync.Mutex
	open map[string]*terminal
}

// terminalRequest is any of: start, resize, type, close.
type terminalRequest struct {
	Start, Close bool
	Cols, Rows   int
	Text         string
}

func (s *UI) serveTerminal(w http.ResponseWriter, r *http.Request) error {
	var in terminalRequest
	if err := api.ReadJSON(http.MaxBytesReader(w, r.Body, maxTyped), &in); err != nil {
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
