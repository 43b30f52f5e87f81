package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/tutti/tutti/internal/chat"
)

const (
	seqBits = 32
	maxSeq  = 1<<seqBits - 1
	// pageRows bounds one query, so that a slow reader never holds the
	// database open and stops its journal from being recycled.
	pageRows = 500
	// shareRows is how many of them one goroutine decodes.
	shareRows = 50
	// pageBytes bounds what is decoded at once, unless one event is larger.
	pageBytes = 1 << 20
)

// Reader reads one session, whoever is writing it. It is safe for concurrent use.
type Reader struct {
	store *Store
	id    string
	key   int64
}

// Reader returns a reader of the session with exactly this id.
func (s *Store) Reader(id string) (*Reader, error) {
	r := &Reader{store: s, id: id}
	err := s.db.QueryRowContext(context.Background(), "SELECT key FROM sessions WHERE id = ?", id).Scan(&r.key)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%w as %q", ErrNoSession, id)
	}
	return r, s.explain("read", err)
}

// ID returns the session's id.
func (r *Reader) ID() string { return r.id }

// Folder is where the session's command output is kept.
func (r *Reader) Folder() string { return r.store.folder(r.id) }

// Events yields the events after a number, in order: those of one agent, or
// all if agent is empty. One that cannot be read comes as chat.Damaged.
func (r *Reader) Events(agent string, after int64) iter.Seq2[*chat.Event, error] {
	return r.pages(selection{agent: agent, after: after})
}

// OfType is Events for some types only, from the start. It decodes no others.
func (r *Reader) OfType(agent string, types ...chat.EventType) iter.Seq2[*chat.Event, error] {
	if len(types) == 0 {
		return func(func(*chat.Event, error) bool) {}
	}
	return r.pages(selection{agent: agent, types: types})
}

func (r *Reader) pages(of selection) iter.Seq2[*chat.Event, error] {
	return func(yield func(*chat.Event, error) bool) {
		for rest := of; ; {
			page, err := r.page(rest, pageRows)
			if err != nil {
				yield(nil, r.store.explain("read", err))
				return
			}
			for _, e := range page {
				if rest.after = e.Seq; !yield(e, nil) {
					return
				}
			}
			if len(page) == 0 {
				return
			}
		}
	}
}

// Event returns the event with a number.
func (r *Reader) Event(seq int64) (*chat.Event, error) {
	page, err := r.page(selection{after: seq - 1}, 1)
	if err != nil || len(page) == 0 || page[0].Seq != seq {
		return damaged(seq, ""), r.store.explain("read", err)
	}
	return page[0], nil
}

// Before returns an agent's last events before a number, or before the end if
// that is 0, oldest first. It stops at limit events or about 1 MiB, so only an
// empty result says that there are no more.
func (r *Reader) Before(agent string, before int64, limit int) (events []*chat.Event, err error) {
	events, err = r.page(selection{agent: agent, before: before, backward: true}, limit)
	slices.Reverse(events)
	return events, r.store.explain("read", err)
}

func (r *Reader) page(of selection, limit int) (page []*chat.Event, err error) {
	var (
		rows []row
		size int
	)
	err = r.scan(context.Background(), of, func(found row) bool {
		if size += len(found.data); size > pageBytes && len(rows) > 0 {
			return false
		}
		found.data = slices.Clone(found.data)
		rows = append(rows, found)
		return len(rows) < limit
	})
	page = make([]*chat.Event, len(rows))
	var decoding sync.WaitGroup // it is most of the work of reading
	for from := 0; from < len(rows); from += shareRows {
		decoding.Go(func() {
			for i := from; i < min(from+shareRows, len(rows)); i++ {
				page[i] = r.decode(rows[i])
			}
		})
	}
	decoding.Wait()
	return page, err
}

func (r *Reader) decode(found row) *chat.Event {
	e := new(chat.Event)
	if json.Unmarshal(found.data, e) != nil || e.Seq != found.seq || !e.Whole() {
		e = damaged(found.seq, found.agent)
	}
	e.Session = r.id
	return e
}

func damaged(seq int64, agent string) *chat.Event {
	return &chat.Event{Type: chat.Damaged, Seq: seq, Agent: agent, Text: fmt.Sprintf("event %d of the log is damaged and was left out", seq)}
}

// Snapshot returns what SaveSnapshot stored last, or nil.
func (r *Reader) Snapshot() (data []byte, err error) {
	err = r.store.db.QueryRowContext(context.Background(), "SELECT data FROM snapshots WHERE session = ?", r.key).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return data, r.store.explain("read", err)
}
