package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// ErrNoSession says that no stored session fits.
var ErrNoSession = errors.New("no such session")

// Statuses of a session whose lead's turn has not ended. Any other is a chat.Status.
const (
	Running = "running"
	cutOff  = "cut_off"
)

// Summary is a session's line in a list.
type Summary struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Title   string    `json:"title"`
	Status  string    `json:"status"`
	Cost    string    `json:"cost"`
	Updated time.Time `json:"updated"`
}

// List returns the newest sessions of a directory, or of all if dir is empty.
func (s *Store) List(dir string, limit int) ([]Summary, error) {
	if dir == "" {
		return s.summaries("ORDER BY updated DESC LIMIT ?", limit)
	}
	return s.summaries("WHERE dir = ? ORDER BY updated DESC LIMIT ?", dir, limit)
}

// ListBelow is List for some directories, and all that are below them.
func (s *Store) ListBelow(dirs []string, limit int) ([]Summary, error) {
	const separator = string(filepath.Separator)
	clause, args := "WHERE false", []any{}
	for _, dir := range dirs {
		clause += " OR dir = ? OR instr(dir, ?) = 1"
		args = append(args, dir, strings.TrimSuffix(dir, separator)+separator)
	}
	return s.summaries(clause+" ORDER BY updated DESC LIMIT ?", append(args, limit)...)
}

// Find returns the one session whose id starts with prefix.
func (s *Store) Find(prefix string) (Summary, error) {
	found, err := s.summaries("WHERE id >= ?1 AND id < ?1 || char(0x10ffff) LIMIT 2", prefix)
	switch {
	case err != nil:
		return Summary{}, err
	case len(found) == 0:
		return Summary{}, fmt.Errorf("%w as %q", ErrNoSession, prefix)
	case len(found) > 1:
		return Summary{}, fmt.Errorf("%w as %q, but several that begin so, such as %s and %s", ErrNoSession, prefix, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

func (s *Store) summaries(clause string, args ...any) (found []Summary, err error) {
	rows, err := s.db.QueryContext(context.Background(), "SELECT id, dir, title, status, cost, updated FROM sessions "+clause, args...)
	if err != nil {
		return nil, s.explain("read", err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var (
			m       Summary
			updated int64
		)
		if err := rows.Scan(&m.ID, &m.Dir, &m.Title, &m.Status, &m.Cost, &updated); err != nil {
			return nil, s.explain("read", err)
		}
		m.Status, m.Updated = s.statusNow(m.ID, m.Status), time.UnixMicro(updated)
		found = append(found, m)
	}
	return found, s.explain("read", rows.Err())
}

// statusNow corrects a stored status: nothing runs in a session that nobody holds.
func (s *Store) statusNow(session, stored string) string {
	if stored == Running && !held(s.lockPath(session)) {
		return cutOff
	}
	return stored
}

func (s *Store) folder(id string) string   { return filepath.Join(s.dir, "sessions", id) }
func (s *Store) lockPath(id string) string { return filepath.Join(s.folder(id), "lock") }
