package recall

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/store"
)

// batchTime is about how long one process keeps the others waiting.
const batchTime = 500 * time.Millisecond

// catchUp indexes what is new for a batch's time, and reports whether that was all.
func (v *visit) catchUp(everywhere bool) (current bool, err error) {
	if err := v.noteChanges(); err != nil {
		return false, err
	}
	var (
		behind []store.Summary
		one    store.Summary
	)
	query, args := "SELECT id, dir FROM sessions INDEXED BY sessions_behind WHERE behind", []any{}
	if !everywhere {
		below := strings.TrimSuffix(v.Root, string(filepath.Separator)) + string(filepath.Separator)
		query += " AND dir >= ?1 AND dir < ?2 || char(0x10ffff) AND (dir = ?1 OR dir >= ?2)"
		args = []any{v.Root, below}
	}
	for range v.each(query+" ORDER BY updated", args, &one.ID, &one.Dir) {
		behind = append(behind, one)
	}
	deadline := time.Now().Add(batchTime)
	for _, session := range behind {
		if current, err = v.readSession(session, deadline); err != nil || !current {
			return false, err
		}
	}
	if err := v.syncDocuments(); err != nil {
		return false, err
	}
	v.post()
	return true, nil
}

// noteChanges marks the sessions that have moved up the store's list since the last look.
func (v *visit) noteChanges() error {
	now, seen := time.Now().UnixMicro(), v.progress.updated
	if seen > now { // the clock was set back
		seen = 0
	}
	for limit := 1; ; limit *= 8 {
		newest, err := v.Store.List("", limit)
		if err != nil || len(newest) == 0 {
			return err
		}
		if len(newest) == limit && newest[limit-1].Updated.UnixMicro() > seen {
			continue
		}
		for _, s := range newest {
			if updated := s.Updated.UnixMicro(); updated > seen {
				v.exec(`INSERT INTO sessions (id, dir, updated, behind) VALUES (?, ?, ?, true)
					ON CONFLICT DO UPDATE SET updated = excluded.updated, behind = true`, s.ID, s.Dir, updated)
			}
		}
		v.progress.updated = min(newest[0].Updated.UnixMicro(), now)
		return nil
	}
}

// readSession reports whether it came to the end of the log.
func (v *visit) readSession(session store.Summary, deadline time.Time) (whole bool, err error) {
	// An open session adds events without moving up the list, so it stays behind.
	open := v.Store.InUse(session.ID)
	log, err := v.Store.Reader(session.ID)
	if errors.Is(err, store.ErrNoSession) {
		v.remove("source = ?", session.ID)
		v.exec("DELETE FROM sessions WHERE id = ?", session.ID)
		return true, nil
	} else if err != nil {
		return false, err
	}
	r := reading{visit: v, log: log, cursor: cursor{
		Project: session.Dir, Names: map[string]string{}, Undecided: map[string]int64{}, Jobs: map[string]job{},
	}}
	var stored string
	if v.first("SELECT cursor FROM sessions WHERE id = ?", []any{session.ID}, &stored) && json.Unmarshal([]byte(stored), &r.cursor) != nil {
		v.err = errUnusable
	}
	from, whole := r.Seq, true
	for e, err := range log.Events("", from) {
		if err == nil {
			err = r.take(e)
		}
		if err != nil {
			return false, err
		}
		if r.Seq = e.Seq; v.err != nil || v.ctx.Err() != nil || time.Now().After(deadline) {
			whole = false
			break
		}
	}
	if r.Seq == from && open {
		return whole, nil
	}
	moved, err := json.Marshal(r.cursor)
	v.exec("UPDATE sessions SET cursor = ?, behind = ? WHERE id = ?", string(moved), open || !whole, session.ID)
	return whole, err
}

// syncDocuments makes the project's documents, and the user's, those that are listed now.
func (v *visit) syncDocuments() error {
	if v.Documents == nil {
		return nil
	}
	listed, err := v.Documents()
	if err != nil {
		return err
	}
	var source, digest string
	unlisted := map[string]string{}
	for range v.each("SELECT source, digest FROM documents WHERE root IN ('', ?)", []any{v.Root}, &source, &digest) {
		unlisted[source] = digest
	}
	seen := map[string]bool{}
	for _, d := range listed {
		root := v.Root
		if d.Shared {
			root = ""
		}
		source, digest := digestOf(root, d.Kind, d.ID, d.Agent), digestOf(d.Title, d.Text, d.Trainer, d.Group, fmt.Sprint(d.Proven, d.Time.UnixMicro()))
		if old := unlisted[source]; !seen[source] && old != digest {
			if old != "" {
				v.remove("source = ?", source)
			}
			v.exec("REPLACE INTO documents VALUES (?, ?, ?)", root, source, digest)
			v.add(entry{
				project: v.project(root), source: source, time: d.Time.UnixMicro(), kind: d.Kind, name: d.ID, agent: d.Agent,
				trainer: d.Trainer, group: d.Group, proven: strings.Join(d.Proven, "\n"), title: d.Title, text: d.Text,
			})
		}
		seen[source] = true
		delete(unlisted, source)
	}
	for source := range unlisted {
		v.remove("source = ?", source)
		v.exec("DELETE FROM documents WHERE root IN ('', ?) AND source = ?", v.Root, source)
	}
	return nil
}

// digestOf starts with a sign that no session's id has.
func digestOf(parts ...string) string { return "#" + excerpt.Digest(strings.Join(parts, "\x00"))[:24] }
