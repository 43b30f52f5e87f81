package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// quickBytes is as much as Shrink rewrites while a session may be waiting to write.
	quickBytes = 256 << 20
	// strayAge outlasts the moment between the making of a folder and its locking.
	strayAge = time.Minute
)

// Folder is where a session's command output is kept.
func (s *Store) Folder(id string) string { return s.folder(id) }

// LogSize returns the bytes of a session's events and snapshot.
func (s *Store) LogSize(id string) (size int64, err error) {
	const query = `SELECT coalesce((SELECT sum(octet_length(data)) FROM events WHERE id BETWEEN key << ?1 AND (key << ?1) + ?2), 0)
		+ coalesce((SELECT length(data) FROM snapshots WHERE session = key), 0) FROM sessions WHERE id = ?3`
	err = s.db.QueryRowContext(context.Background(), query, seqBits, int64(maxSeq), id).Scan(&size)
	return size, s.explain("read", err)
}

// CacheSizes returns the bytes of cached results, by repository.
func (s *Store) CacheSizes() (map[string]int64, error) {
	rows, err := s.db.QueryContext(context.Background(), "SELECT root, sum(length(data)) FROM results GROUP BY root")
	if err != nil {
		return nil, s.explain("read", err)
	}
	defer func() { _ = rows.Close() }()
	sizes := map[string]int64{}
	for rows.Next() {
		var root string
		var size int64
		if err := rows.Scan(&root, &size); err != nil {
			return nil, s.explain("read", err)
		}
		sizes[root] = size
	}
	return sizes, s.explain("read", rows.Err())
}

// Existing returns the ids of the stored sessions, and of those that are open
// and have stored nothing yet. Strays are folders of neither, left by a crash.
func (s *Store) Existing() (ids, strays []string, err error) {
	folders, err := os.ReadDir(filepath.Join(s.dir, "sessions"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, nil, s.explain("read", err)
	}
	// Asked first: a session that is stored and closed meanwhile is then in the list.
	for _, folder := range folders {
		if info, err := folder.Info(); s.InUse(folder.Name()) {
			ids = append(ids, folder.Name())
		} else if err == nil && time.Since(info.ModTime()) > strayAge {
			strays = append(strays, folder.Name())
		}
	}
	sessions, err := s.List("", -1)
	stored := map[string]bool{}
	for _, session := range sessions {
		ids, stored[session.ID] = append(ids, session.ID), true
	}
	return ids, slices.DeleteFunc(strays, func(id string) bool { return stored[id] }), err
}

// Shrink gives the database's unused pages back to the disk. It fails with
// ErrBusy if that would keep an open session waiting for long.
func (s *Store) Shrink() error {
	ctx := context.Background()
	var unused, used int64
	const query = "SELECT freelist_count, (page_count - freelist_count) * page_size FROM pragma_freelist_count, pragma_page_count, pragma_page_size"
	if err := s.db.QueryRowContext(ctx, query).Scan(&unused, &used); err != nil || unused == 0 {
		return s.explain("read", err)
	}
	if used > quickBytes {
		folders, _ := os.ReadDir(filepath.Join(s.dir, "sessions")) // with none, none is open
		if slices.ContainsFunc(folders, func(folder os.DirEntry) bool { return s.InUse(folder.Name()) }) {
			return fmt.Errorf("%s is too large to rewrite while %w", s.path, ErrBusy)
		}
	}
	_, err := s.db.ExecContext(ctx, "VACUUM; PRAGMA wal_checkpoint(truncate)")
	return s.explain("shrink", err)
}
