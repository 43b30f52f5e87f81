package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// mirror is a session with its tree. All viewers of one that is open on the hub
// share a live mirror, so a latecomer sees the whole of a reply that is streaming.
type mirror struct {
	tutti.Reading
	live    bool
	changed signal
	// asks is the tree's, for those who must not wait for a page to be rendered.
	asks atomic.Pointer[[]*tutti.Event]

	mu   sync.Mutex
	tree *view.Tree
}

func (s *UI) follow(session *tutti.Session) {
	overview := session.Overview()
	m := &mirror{Reading: session, live: true, tree: view.TreeOf(overview, time.Now())}
	m.asks.Store(new(slices.Clone(m.tree.Asks)))
	events := session.Events(context.Background(), overview.Seq)
	s.mirrors.Store(session.ID(), m)
	go func() {
		for e, err := range events {
			if err != nil {
				break
			}
			if m.apply(e) {
				s.listed.raise()
			}
			m.changed.raise()
		}
		s.mirrors.CompareAndDelete(session.ID(), m)
		s.listed.raise()
	}()
}

// apply reports whether the event matters to a list of sessions.
func (m *mirror) apply(e *tutti.Event) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	asks := len(m.tree.Asks)
	if m.tree.Apply(e); len(m.tree.Asks) != asks {
		m.asks.Store(new(slices.Clone(m.tree.Asks)))
		return true
	}
	return e.Agent == tutti.Lead && (e.Type == chat.TurnStarted || e.Type == chat.TurnEnded)
}

// mirrorOf returns the session's present mirror, which may still be last. Looking
// at a stored session does not open it, so a terminal remains free to.
func (s *UI) mirrorOf(session tutti.Summary, last *mirror) (*mirror, error) {
	if m, open := s.mirrors.Load(session.ID); open {
		return m.(*mirror), nil
	}
	for _, m := range []*mirror{last, s.stored.Load()} {
		if m != nil && !m.live && m.ID() == session.ID && !s.hasGrown(session, m.Seq()) {
			return m, nil
		}
	}
	stored, err := s.hub.Runtime().Read(session)
	if err != nil {
		return nil, err
	}
	overview := stored.Overview()
	m := &mirror{Reading: stored, tree: view.TreeOf(overview, session.Updated)}
	for _, job := range overview.Jobs {
		if job.Status == "" && !job.Began.IsZero() {
			m.tree.Node(job.ID).Began = job.Began
		}
	}
	for _, turn := range overview.Turns {
		m.tree.Lead.Ended = cmp.Or(turn.To, m.tree.Lead.Ended)
	}
	m.tree.Asks = nil // nobody here could take an answer
	s.stored.Store(m)
	return m, nil
}

func (s *UI) hasGrown(session tutti.Summary, seq int64) bool {
	for range s.hub.Runtime().LogAfter(session, seq) {
		return true
	}
	return false
}
