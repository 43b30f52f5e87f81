// Package recall searches past sessions, skills and memories.
//
// Its database is only a cache of the log and the documents. It is open only
// during a call, under a lock that every process shares.
package recall

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tutti/tutti/internal/secret"
	"github.com/tutti/tutti/internal/store"
)

// format goes up whenever the schema, the terms or what is indexed changes.
const format = 3

const lockPoll = 5 * time.Millisecond

//go:embed schema.sql
var schema string

var errUnusable = errors.New("it is damaged, or of another format")

// Config says what an Index covers.
type Config struct {
	// State is the state folder, and Root the project.
	State, Root string
	Store       *store.Store
	Redactor    *secret.Redactor
	// Documents, if set, returns all that the project has now.
	Documents func() ([]Document, error)
}

// Index holds nothing between calls, and is safe for concurrent use.
type Index struct {
	cfg  Config
	path string
}

// New touches no file.
func New(cfg Config) *Index { return &Index{cfg: cfg, path: filepath.Join(cfg.State, "recall.db")} }

// Search brings the index up to date, and returns the best hits first.
func (x *Index) Search(ctx context.Context, q Query) (hits []Hit, err error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	err = x.whenCurrent(ctx, q.Everywhere, func(v *visit) { hits = v.search(q) })
	if err != nil {
		return nil, err
	}
	return hits, nil
}

// Sync indexes what is new in the project. If it is cancelled it keeps what it has done.
func (x *Index) Sync(ctx context.Context) error {
	return x.whenCurrent(ctx, false, func(*visit) {})
}

// Rebuild discards the index and indexes this project. Others follow when they are searched.
func (x *Index) Rebuild(ctx context.Context) error {
	if err := x.Discard(ctx); err != nil {
		return err
	}
	return x.Sync(ctx)
}

// Forget erases a session's entries. If it is still stored, it is indexed again later.
func (x *Index) Forget(session string) error {
	if _, err := os.Stat(x.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return x.visit(context.Background(), func(v *visit) error {
		v.remove("source = ?", session)
		v.exec("UPDATE sessions SET cursor = '{}', behind = true WHERE id = ?", session)
		return nil
	})
}

// Discard deletes the index, which is far quicker than forgetting many sessions.
// Each project is indexed again when it is next searched.
func (x *Index) Discard(ctx context.Context) error {
	return x.locked(ctx, x.discard)
}

// whenCurrent catches up, a batch to a transaction, and calls use in the last.
func (x *Index) whenCurrent(ctx context.Context, everywhere bool, use func(*visit)) error {
	for {
		current := false
		err := x.visit(ctx, func(v *visit) (err error) {
			if current, err = v.catchUp(everywhere); current {
				use(v)
			}
			return err
		})
		if err != nil || current {
			return err
		}
		time.Sleep(2 * lockPoll) // lets in whoever waits for the lock
	}
}

// visit runs work in one transaction, and again on a new file if the old one is of no use.
func (x *Index) visit(ctx context.Context, work func(*visit) error) error {
	return x.locked(ctx, func() error {
		err := x.transact(ctx, work)
		if errors.Is(err, errUnusable) {
			if err = x.discard(); err == nil {
				err = x.transact(ctx, work)
			}
		}
		return err
	})
}

func (x *Index) locked(ctx context.Context, work func() error) error {
	lock := flock.New(filepath.Join(x.cfg.State, "recall.lock"))
	defer func() { _ = lock.Close() }() // the kernel frees it at the latest
	_, err := lock.TryLockContext(ctx, lockPoll)
	if err != nil {
		err = x.explain(err)
	} else {
		err = work()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (x *Index) discard() error {
	return x.explain(errors.Join(os.RemoveAll(x.path+"-journal"), os.RemoveAll(x.path)))
}

func (x *Index) connect() (*sql.DB, error) {
	// SQLite would make the file readable by all.
	file, err := os.OpenFile(x.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	_ = file.Close() // nothing was written
	// The journal is the default one: a write-ahead log would keep deleted text.
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(x.path), "/"), RawQuery: "_pragma=secure_delete(on)"}
	return sql.Open("sqlite", dsn.String())
}

func (x *Index) transact(ctx context.Context, work func(*visit) error) error {
	db, err := x.connect()
	if err != nil {
		return x.explain(err)
	}
	defer func() { _ = db.Close() }() // the commit has reported any failure
	v := &visit{Config: x.cfg, ctx: ctx, statements: map[string]*sql.Stmt{}, projects: map[string]int64{}}
	if v.tx, err = db.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return x.explain(err)
	}
	defer func() { _ = v.tx.Rollback() }() // does nothing after a commit
	if v.begin(); v.err == nil {
		err = work(v)
	}
	if v.end(); v.err != nil {
		return x.explain(v.err)
	}
	if err != nil {
		return err
	}
	return x.explain(v.tx.Commit())
}

func (x *Index) explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT:
			err = fmt.Errorf("%w: %w", errUnusable, err)
		}
	}
	return fmt.Errorf("cannot use the index %s: %w; free some space or make its folder writable, then run 'tutti recall --rebuild'", x.path, err)
}
