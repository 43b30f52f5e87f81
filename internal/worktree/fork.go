package worktree

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/tutti/tutti/internal/worktree/object"
)

// Fork gives a new session a copy of another's history, with what a running
// turn has recorded so far. With no history it does nothing, and it needs git
// only to finish a turn that is still open.
func (r *Repository) Fork(from, to string) error {
	source, fork := r.history(from), r.history(to)
	if !exists(source.dir) {
		return nil
	}
	leave, err := r.use(context.Background())
	if err != nil {
		return err
	}
	defer leave()
	var running *journal
	if exists(source.journalPath()) {
		var unlock func()
		if running, unlock, err = source.watch(context.Background()); err != nil {
			return err
		}
		defer unlock()
	}
	records := []string{source.undonePath(), source.toldPath(), source.currentPath(), source.markPath()}
	for n := source.turns(); n > 0; n-- {
		records = append(records, source.turnPath(n), source.originPath(n))
	}
	for _, record := range records {
		if err := copyRecord(record, filepath.Join(fork.dir, filepath.Base(record))); err != nil {
			return err
		}
	}
	if running == nil {
		return nil
	}
	return running.storeIn(fork)
}

// copyRecord keeps the time, which is all that dates a turn with no origin.
func copyRecord(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return unlessMissing(err)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return unlessMissing(err)
	}
	if err := object.WriteFile(to, data); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
