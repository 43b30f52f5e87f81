package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/tutti/tutti/internal/chat"
)

const (
	seqBits = 32
	maxSeq  = 1<<seqBits - 1
	// pageRows bounds one query, so that a slow reader never holds the
	// database open and stops its journal from being recycled.
	pageRows = 500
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
	return func(yield func(*chat.Event, error) bool) {
		for cursor := after; ; {
			page, err := r.page(agent, cursor, pageRows)
			if err != nil {
				yield(nil, r.store.explain("read", err))
				return
			}
			for _, e := range page {
				if cursor = e.Seq; !yield(e, nil) {
					return
				}
			}
			if len(page) < pageRows {
				return
			}
		}
	}
}

// Event returns the event with a number.
func (r *Reader) Event(seq int64) (*chat.Event, error) {
	page, err := r.page("", seq-1, 1)
	if err != nil || len(page) == 0 || page[0].Seq != seq {
		return damaged(seq, ""), r.store.explain("read", err)
	}
	return page[0], nil
}

func (r *Reader) page(agent string, after int64, limit int) (page []*chat.Event, err error) {
	query, args := "SELECT id, agent, data FROM events WHERE id > ? AND id <= ?", []any{r.key<<seqBits + max(after, 0), r.key<<seqBits + maxSeq}
	if agent != "" {
		query, args = query+" AND agent = ?", append(args, agent)
	}
	rows, err := r.store.db.QueryContext(context.Background(), query+" ORDER BY id LIMIT ?", append(args, limit)...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var (
			id    int64
			owner string
			data  sql.RawBytes
		)
		if err := rows.Scan(&id, &owner, &data); err != nil {
			return nil, err
		}
		e := new(chat.Event)
		if json.Unmarshal(data, e) != nil || e.Seq != id&maxSeq || !e.Whole() {
			e = damaged(id&maxSeq, owner)
		}
		e.Session = r.id
		page = append(page, e)
	}
	return page, rows.Err()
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
