package store

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	snippetBytes = 160
	snippetLead  = 30 // of them, before the match
)

// Found is a session that a search found.
type Found struct {
	Summary
	// Snippet is one line around a match. It is empty if the id and the title hold every word.
	Snippet string `json:"snippet,omitempty"`
}

// Search is List for the sessions that hold every word of query, in any letter
// case: in the id, the title, or what a person and the lead said to each other.
func (s *Store) Search(ctx context.Context, dir, query string, limit int) ([]Found, error) {
	candidates := -1
	if strings.TrimSpace(query) == "" {
		candidates = limit
	}
	sessions, err := s.List(dir, candidates)
	if err != nil {
		return nil, err
	}
	return s.SearchAmong(ctx, sessions, query, limit)
}

// SearchAmong is Search in these sessions.
func (s *Store) SearchAmong(ctx context.Context, sessions []Summary, query string, limit int) (found []Found, err error) {
	words := strings.Fields(fold(query))
	for _, session := range sessions {
		if len(found) == limit {
			break
		}
		m := match{missing: slices.Clone(words)}
		if m.strike(fold(session.ID + " " + session.Title)); len(m.missing) > 0 {
			err = s.searchLog(ctx, session.ID, &m)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			return nil, err
		case len(m.missing) == 0:
			found = append(found, Found{session, m.snippet})
		}
	}
	return found, nil
}

func (s *Store) searchLog(ctx context.Context, id string, m *match) error {
	r, err := s.Reader(id)
	if err != nil {
		return err
	}
	said := selection{agent: chat.Lead, types: []chat.EventType{chat.LetterPosted, chat.Replied}}
	return s.explain("read", r.scan(ctx, said, func(found row) bool {
		// Decoding a whole event would cost its images, thinking and calls too.
		event := gjson.ParseBytes(found.data)
		if event.Get("type").Str == string(chat.Replied) {
			for _, text := range event.Get(`message.blocks.#(type=="text")#.text`).Array() {
				m.read(text.Str)
			}
		} else if event.Get("letter.from").Str == string(chat.FromPerson) {
			m.read(event.Get("letter.text").Str)
		}
		return len(m.missing) > 0
	}))
}

// fold keeps the number of runes. Going by way of upper case unites σ and ς.
func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// match is how far one session has come towards holding every word.
type match struct {
	missing []string
	snippet string
}

// strike drops the words that folded holds, and returns where the first of them is, or -1.
func (m *match) strike(folded string) (at int) {
	at = -1
	m.missing = slices.DeleteFunc(m.missing, func(word string) bool {
		i := strings.Index(folded, word)
		if at < 0 {
			at = i
		}
		return i >= 0
	})
	return at
}

func (m *match) read(text string) {
	folded := fold(text)
	at := m.strike(folded)
	if at < 0 || m.snippet != "" {
		return
	}
	runes := []rune(text)
	before := string(runes[:utf8.RuneCountInString(folded[:at])])
	skipped := len(before) - len(excerpt.Tail(before, snippetLead))
	if m.snippet = excerpt.Line(string(runes)[skipped:], snippetBytes); skipped > 0 {
		m.snippet = "…" + m.snippet
	}
}
