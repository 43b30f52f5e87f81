package recall

import (
	"context"
	"database/sql"
	"fmt"
)

// visit is one transaction on the index. After a statement fails, the rest do
// nothing and err says why.
type visit struct {
	Config
	ctx        context.Context
	tx         *sql.Tx
	err        error
	statements map[string]*sql.Stmt
	projects   map[string]int64
	// The row of the table progress, as it is and as it is stored.
	progress, stored progress
	// Entries wait in unposted, since FTS5 may write a new segment whenever
	// another kind of statement comes between two of its own.
	unposted, decided []posting
	// day is that of the entry that was added last.
	day int64
}

type progress struct{ updated, last int64 }

func (v *visit) begin() {
	var version int
	v.first("PRAGMA user_version", nil, &version)
	switch {
	case v.err != nil, version == format:
	case version == 0:
		_, v.err = v.tx.Exec(fmt.Sprintf("%sPRAGMA user_version = %d", schema, format))
	default:
		v.err = errUnusable
	}
	v.first("SELECT updated, last FROM progress", nil, &v.stored.updated, &v.stored.last)
	v.progress = v.stored
}

func (v *visit) end() {
	if v.post(); v.progress != v.stored {
		v.exec("UPDATE progress SET updated = ?, last = ?", v.progress.updated, v.progress.last)
	}
}

func (v *visit) prepared(query string) *sql.Stmt {
	if v.statements[query] == nil && v.err == nil {
		v.statements[query], v.err = v.tx.Prepare(query)
	}
	return v.statements[query]
}

func (v *visit) exec(query string, args ...any) {
	if stmt := v.prepared(query); v.err == nil {
		_, v.err = stmt.Exec(args...)
	}
}

// each is a sequence that scans one row after another into columns.
func (v *visit) each(query string, args []any, columns ...any) func(yield func() bool) {
	return func(yield func() bool) {
		stmt := v.prepared(query)
		if v.err != nil {
			return
		}
		rows, err := stmt.Query(args...)
		if v.err = err; err != nil {
			return
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			if err := rows.Scan(columns...); err != nil {
				v.err = fmt.Errorf("%w: %w", errUnusable, err)
			}
			if v.err != nil || !yield() {
				return
			}
		}
		if v.err == nil {
			v.err = rows.Err()
		}
	}
}

// first scans the first row, and reports whether there is one.
func (v *visit) first(query string, args []any, columns ...any) bool {
	for range v.each(query, args, columns...) {
		return true
	}
	return false
}

// project returns a root's id, giving it one if need be.
func (v *visit) project(root string) int64 {
	id, known := v.projects[root]
	if !known && !v.first("SELECT id FROM projects WHERE root = ?", []any{root}, &id) {
		v.first("INSERT INTO projects (root) VALUES (?) RETURNING id", []any{root}, &id)
	}
	v.projects[root] = id
	return id
}
