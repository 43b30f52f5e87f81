package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/chat"
)

// lockPatience outlasts a process that has just been killed, or one that is
// only looking whether the session is open.
const lockPatience = 300 * time.Millisecond

// applicationID marks the file as ours: "tutt".
const applicationID = "1953854580"

// Log writes one session. Its own methods are for one goroutine at a time.
type Log struct {
	*Reader
	*writer
	dir  string // of a new session
	lock *flock.Flock
	// connecting is the store's writer getting ready.
	connecting sync.WaitGroup
	// latest is the number of its last commit among the writer's.
	latest atomic.Int64
	buffer bytes.Buffer
}

// Create opens the log of a new session. The session exists from its first Append.
func (s *Store) Create(dir string) (*Log, error) {
	return s.openLog(&Reader{store: s, id: strings.ToLower(rand.Text()[:10])}, dir)
}

// Resume opens a session's log, or fails with ErrBusy.
func (s *Store) Resume(id string) (*Log, error) {
	r, err := s.Reader(id)
	if err != nil {
		return nil, err
	}
	log, err := s.openLog(r, "")
	if err != nil {
		return nil, err
	}
	if _, err := s.Reader(id); err != nil { // it was deleted while this waited for the lock
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

func (s *Store) openLog(r *Reader, dir string) (*Log, error) {
	l := &Log{Reader: r, writer: &s.writer, dir: dir}
	err := os.MkdirAll(l.Folder(), 0o700)
	if err == nil {
		l.lock, err = acquire(s.lockPath(l.id), lockPatience)
	}
	if errors.Is(err, ErrBusy) {
		return nil, fmt.Errorf("cannot open session %s: %w; let that end or stop it, or watch with 'tutti show %[1]s'", l.id, err)
	}
	if err != nil {
		return nil, s.explain("open a session in", err)
	}
	// While the caller sets up. Append reports a failure.
	l.connecting.Go(func() { _ = s.writing(func() error { return nil }) })
	return l, nil
}

// New reports whether nothing has ever been appended.
func (l *Log) New() bool { return l.key == 0 }

// Heading is the part of a Summary that changes. The first Title that is not empty stays.
type Heading struct {
	Title, Status, Cost string
	// Runs are those that change. Their Session and Updated are ignored, and an
	// empty Flow, Team, Channel or Title keeps what is stored.
	Runs []Run
	// Lessons are now owed, and Learnt no longer, by their events' numbers.
	Lessons, Learnt []int64
	// Idle says that nobody is using the session: only its Cost changes, and not its place in the list.
	Idle bool
}

// Append stores events, and the session's heading if there is one, in one
// transaction. The first Append of a new session needs a heading.
func (l *Log) Append(heading *Heading, batches ...[]chat.Event) error {
	return l.write(heading, nil, batches)
}

// Start is the first events of a session, and a snapshot of no more than those.
type Start struct {
	Of       *Reader
	Through  int64
	Snapshot []byte
}

// Fork is the first Append of a session that begins with a copy of another's start.
func (l *Log) Fork(heading Heading, start Start, events []chat.Event) error {
	return l.write(&heading, &start, [][]chat.Event{events})
}

func (l *Log) write(heading *Heading, start *Start, batches [][]chat.Event) error {
	return l.store.explain("write to", l.store.writing(func() error {
		ctx := context.Background()
		key, err := l.append(ctx, heading, start, batches)
		if err != nil {
			_, _ = l.conn.ExecContext(ctx, "ROLLBACK") // fails if SQLite has done it already
			return err
		}
		if l.latest.Store(l.commits.Add(1)); l.key == 0 {
			l.key = key
		}
		return nil
	}))
}

func (l *Log) append(ctx context.Context, heading *Heading, start *Start, batches [][]chat.Event) (key int64, err error) {
	if _, err := l.begin.ExecContext(ctx); err != nil {
		return 0, err
	}
	if key = l.key; heading != nil {
		if key, err = l.setHeading(ctx, heading); err != nil {
			return 0, err
		}
		if err := errors.Join(l.setRuns(ctx, key, heading.Runs), l.setLessons(ctx, key, heading)); err != nil {
			return 0, err
		}
	}
	if start != nil {
		if err := l.copyStart(ctx, key, start); err != nil {
			return 0, err
		}
	}
	encoder := json.NewEncoder(&l.buffer)
	encoder.SetEscapeHTML(false)
	for _, events := range batches {
		for i := range events {
			l.buffer.Reset()
			if err := encoder.Encode(&events[i]); err != nil {
				return 0, err
			}
			if _, err := l.insert.ExecContext(ctx, key<<seqBits+events[i].Seq, events[i].Agent, l.buffer.String()); err != nil {
				return 0, err
			}
		}
	}
	_, err = l.commit.ExecContext(ctx)
	return key, err
}

func (l *Log) copyStart(ctx context.Context, key int64, start *Start) error {
	result, err := l.conn.ExecContext(ctx, "INSERT INTO events (id, agent, data) SELECT id - ?1 + ?2, agent, data FROM events WHERE id > ?1 AND id <= ?1 + ?3",
		start.Of.key<<seqBits, key<<seqBits, start.Through)
	if err != nil {
		return err
	}
	if copied, _ := result.RowsAffected(); copied == 0 && start.Through > 0 { // SQLite always knows
		return fmt.Errorf("%w: it has just been deleted", ErrNoSession)
	}
	if start.Snapshot == nil {
		return nil
	}
	return l.saveSnapshot(key, start.Snapshot)
}

func (l *Log) setHeading(ctx context.Context, h *Heading) (key int64, err error) {
	if h.Idle {
		_, err := l.conn.ExecContext(ctx, "UPDATE sessions SET cost = ? WHERE key = ?", h.Cost, l.key)
		return l.key, err
	}
	now := time.Now().UnixMicro()
	if l.key != 0 {
		_, err := l.conn.ExecContext(ctx, "UPDATE sessions SET title = iif(title = '', ?, title), status = ?, cost = ?, updated = ? WHERE key = ?",
			h.Title, h.Status, h.Cost, now, l.key)
		return l.key, err
	}
	result, err := l.conn.ExecContext(ctx, "INSERT INTO sessions (id, dir, title, status, cost, updated) VALUES (?, ?, ?, ?, ?, ?)",
		l.id, l.dir, h.Title, h.Status, h.Cost, now)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// SaveSnapshot stores a cache of the session's state in place of the last.
func (l *Log) SaveSnapshot(data []byte) error {
	return l.store.explain("write to", l.store.writing(func() error { return l.saveSnapshot(l.key, data) }))
}

func (l *Log) saveSnapshot(key int64, data []byte) error {
	_, err := l.conn.ExecContext(context.Background(), "REPLACE INTO snapshots (session, data) VALUES (?, ?)", key, data)
	return err
}

// Sync makes what has been appended survive a power cut too. It is slow, and
// unlike the other methods it may run beside them.
func (l *Log) Sync() error {
	return l.store.explain("write to", l.store.sync(l.latest.Load()))
}

// Close lets another process open the session. The Reader keeps working.
func (l *Log) Close() error {
	l.connecting.Wait()
	errs := []error{l.lock.Close()}
	if l.key == 0 {
		errs = append(errs, os.RemoveAll(l.Folder()))
	}
	return l.store.explain("close", errors.Join(errs...))
}
