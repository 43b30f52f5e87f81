package recall

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/secret"
	"github.com/tutti/tutti/internal/store"
)

var project = filepath.FromSlash("/work/shop")

// home is a real store, and the documents of one project.
type home struct {
	t         testing.TB
	state     string
	store     *store.Store
	documents []Document
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t testing.TB, state string) *home {
	s, err := store.Open(state)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &home{t: t, state: state, store: s}
}

func (h *home) index(root string) *Index {
	cfg := Config{State: h.state, Root: root, Store: h.store, Redactor: secret.New([]string{"knownvalue42"})}
	if root == project {
		cfg.Documents = func() ([]Document, error) { return h.documents, nil }
	}
	return New(cfg)
}

func (h *home) search(q Query) []Hit {
	h.t.Helper()
	hits, err := h.index(project).Search(h.t.Context(), q)
	must(h.t, err)
	return hits
}

// session is an open log.
type session struct {
	*store.Log
	t   testing.TB
	seq int64
}

func (h *home) start(root, dir string) *session {
	log, err := h.store.Create(dir)
	must(h.t, err)
	s := &session{Log: log, t: h.t}
	s.write(&store.Heading{Status: "done"}, chat.Event{Type: chat.AgentStarted, Spec: &chat.AgentSpec{Root: root, Dir: dir}})
	return s
}

func (s *session) write(heading *store.Heading, events ...chat.Event) {
	for i := range events {
		s.seq++
		if events[i].Seq, events[i].Time = s.seq, time.Now(); events[i].Agent == "" {
			events[i].Agent = chat.Lead
		}
	}
	must(s.t, s.Append(heading, events))
}

// stored returns the id of a closed session in a root.
func (h *home) stored(root string, events ...chat.Event) string {
	s := h.start(root, root)
	s.write(nil, events...)
	must(h.t, s.Close())
	return s.ID()
}

func prompt(text string) chat.Event {
	return chat.Event{Type: chat.LetterPosted, Letter: &chat.Letter{From: chat.FromPerson, Text: text}}
}

func reply(text string) chat.Event {
	return chat.Event{Type: chat.Replied, Message: new(chat.Say(chat.Assistant, text))}
}
