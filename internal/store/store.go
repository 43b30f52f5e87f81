// Package store keeps every session's log in one SQLite database.
//
// Once [Log.Append] returns nil, its events survive the death of the process,
// all or none. Many processes share the database; one at a time writes a given
// session.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Each migration takes the format one version on. Never change a released one.
//
//go:embed migrations/*.sql
var migrations embed.FS

const busyTimeout = 30 * time.Second

// idleReaders are kept for a hub's viewers: opening a connection costs more than most reads.
const idleReaders = 16

// Store is the database and the folders beside it.
type Store struct {
	db        *sql.DB
	dir, path string
	writer    writer
	inUse     *flock.Flock
	// Torn says that the journal had a damaged record when it was opened. SQLite
	// leaves out the transaction that this belongs to, and all later ones.
	Torn bool
}

// Open opens the store in dir, making or upgrading it if need be.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, path: filepath.Join(dir, "tutti.db"), inUse: flock.New(filepath.Join(dir, "store.lock"))}
	if err := s.open(); err != nil {
		if s.db != nil {
			_ = s.db.Close() // the first error says more
		}
		_ = s.inUse.Close()
		return nil, s.explain("open", err)
	}
	return s, nil
}

func (s *Store) open() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	// Transcripts are private, and SQLite would make the file readable by all.
	// Only a new file is opened here: closing one drops the process's locks on it.
	if file, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		if err := file.Close(); err != nil {
			return err
		}
	}
	if err := s.join(); err != nil {
		return err
	}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(normal)"},
	}.Encode()}
	var err error
	if s.db, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	s.db.SetMaxIdleConns(idleReaders)
	return s.migrate()
}

func (s *Store) migrate() error {
	ctx := context.Background()
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var version int
	if err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == len(steps) {
		return err
	}
	// SQLite does not wait for a busy database when it changes the journal mode.
	lock, err := acquire(filepath.Join(s.dir, "upgrade.lock"), busyTimeout)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("its format is version %d and this tutti knows only up to %d; upgrade tutti", version, len(steps))
	}
	for ; version < len(steps); version++ {
		script, err := migrations.ReadFile("migrations/" + steps[version].Name())
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA user_version = %d", script, version+1)); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Close closes the database. Close every Log first.
func (s *Store) Close() error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	return s.explain("close", errors.Join(s.writer.close(), s.db.Close(), s.inUse.Close()))
}

// explain adds the file and a remedy to an error.
func (s *Store) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code := failure.Code() & 0xff
		if failure.Code() == sqlite3.SQLITE_IOERR_SHORT_READ { // the file has lost its end
			code = sqlite3.SQLITE_CORRUPT
		}
		switch code {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
			remedy = "; the disk may be full: free some space and try again, nothing stored is lost"
		case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
			remedy = "; the file is damaged: move it aside to start afresh, and try sqlite3's .recover on it"
		case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
			remedy = "; make it writable, or set TUTTI_HOME to a folder that is"
		}
	} else if _, ok := errors.AsType[*os.PathError](err); ok {
		remedy = "; free some space, make the folder writable, or set TUTTI_HOME to another"
	}
	return fmt.Errorf("cannot %s %s: %w%s", doing, s.path, err, remedy)
}
