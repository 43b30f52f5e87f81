package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// InUse reports whether some process has a session open.
func (s *Store) InUse(id string) bool { return held(s.lockPath(id)) }

// Delete erases a session and the output of its commands, or fails with ErrBusy.
func (s *Store) Delete(id string) error { return s.DeleteIf(id, func() error { return nil }) }

// DeleteIf is Delete, unless check fails. It calls check while nobody can open the session.
func (s *Store) DeleteIf(id string, check func() error) error {
	r, err := s.Reader(id)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Folder(), 0o700); err != nil {
		return s.explain("delete from", err)
	}
	lock, err := acquire(s.lockPath(id), lockPatience)
	if errors.Is(err, ErrBusy) {
		return fmt.Errorf("cannot delete session %s: %w; end that first", id, err)
	} else if err != nil {
		return s.explain("delete from", err)
	}
	if err := check(); err != nil {
		return errors.Join(err, lock.Close())
	}
	// The rows go last, so that a delete that was cut off can be repeated.
	if err = s.deleteOutput(id); err == nil {
		err = s.deleteRows(r.key)
	}
	if err = errors.Join(err, lock.Close()); err == nil {
		err = os.RemoveAll(r.Folder())
	}
	return s.explain("delete from", err)
}

func (s *Store) deleteOutput(id string) error {
	files, err := os.ReadDir(s.folder(id))
	for _, file := range files {
		if path := filepath.Join(s.folder(id), file.Name()); path != s.lockPath(id) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func (s *Store) deleteRows(key int64) error {
	ctx := context.Background()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.ExecContext(ctx, "PRAGMA secure_delete = on"); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf(`BEGIN IMMEDIATE;
		DELETE FROM events WHERE id BETWEEN %[2]d AND %[3]d;
		DELETE FROM snapshots WHERE session = %[1]d;
		DELETE FROM runs WHERE session = %[1]d;
		DELETE FROM lessons WHERE session = %[1]d;
		DELETE FROM records WHERE kind GLOB 'hub.*' AND (SELECT id FROM sessions WHERE key = %[1]d)
			IN (records.key, CAST(value AS TEXT) ->> '$', CAST(value AS TEXT) ->> '$.session');
		DELETE FROM sessions WHERE key = %[1]d;
		COMMIT`, key, key<<seqBits, key<<seqBits+maxSeq))
	if err != nil {
		_, _ = conn.ExecContext(ctx, "ROLLBACK") // fails if SQLite has done it already
		return err
	}
	// The journal still holds the pages as they were.
	_, err = conn.ExecContext(ctx, "PRAGMA wal_checkpoint(truncate)")
	return err
}
