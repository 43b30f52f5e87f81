package worktree

import (
	"context"
	"time"
)

const (
	// headStart lets a turn's first request go out before any snapshot begins.
	headStart = 40 * time.Millisecond
	// A picture is taken when no command has begun or ended for quiet, or at
	// the latest when one has been due for overdue.
	quiet   = 200 * time.Millisecond
	overdue = 3 * time.Second
)

// turn takes one turn's pictures, on a goroutine of its own. The tracker's lock
// guards its fields, and is held for every method but run, open and settle.
type turn struct {
	tracker         *Tracker
	ended, wanted   context.Context
	cancel, hurry   context.CancelFunc
	ready, finished chan struct{}

	opened   bool
	journal  *journal // nil unless open
	due      *time.Timer
	dueSince time.Time
	active   int // spans
	beating  bool
	failures []error
}

// follow ends a turn, which may be nil, and starts the next.
func (t *Tracker) follow(previous *turn) *turn {
	previous.end()
	u := &turn{tracker: t, ready: make(chan struct{}), finished: make(chan struct{}), due: time.NewTimer(quiet)}
	u.due.Stop()
	u.ended, u.cancel = context.WithCancel(context.Background())
	u.wanted, u.hurry = context.WithCancel(u.ended)
	go u.run(previous)
	return u
}

func (u *turn) end() {
	if u != nil {
		u.cancel()
	}
}

func (u *turn) locked(do func()) {
	u.tracker.mu.Lock()
	defer u.tracker.mu.Unlock()
	do()
}

func (u *turn) fail(err error) {
	if err != nil && len(u.failures) == 0 { // the first is the cause
		u.failures = append(u.failures, err)
	}
}

func (u *turn) run(previous *turn) {
	defer close(u.finished)
	if previous != nil {
		<-previous.finished
		u.locked(func() { u.failures, previous.failures = previous.failures, nil })
	}
	select {
	case <-time.After(headStart):
	case <-u.wanted.Done():
	}
	j, unlock, err := u.open()
	u.locked(func() {
		if u.opened, u.journal = true, j; u.ended.Err() != nil {
			return
		}
		u.fail(err)
		if j != nil {
			for _, s := range u.tracker.running { // commands left from earlier turns
				u.begin(s)
			}
		}
	})
	close(u.ready)
	if j == nil {
		return
	}
	defer unlock()
	for u.ended.Err() == nil {
		select {
		case <-u.due.C:
			u.settle()
		case <-u.ended.Done():
		}
	}
	settled := u.settle()
	u.locked(func() {
		u.journal = nil
		u.fail(j.file.Close())
		if settled { // else it is finished later, as after a crash
			u.fail(j.finish())
		}
	})
}

func (u *turn) open() (j *journal, unlock func(), err error) {
	h := u.tracker.history
	if err := u.ended.Err(); err != nil {
		return nil, nil, err
	}
	if !u.tracker.usable() {
		return nil, nil, nil
	}
	if err := h.repo.ensure(); err != nil {
		return nil, nil, err
	}
	if unlock, err = h.repo.lock(u.ended, h.dir); err != nil {
		return nil, nil, err
	}
	if j, err = h.begin(u.ended); err != nil {
		unlock()
	}
	return j, unlock, err
}

// settle takes a picture if one is needed, while writing goes on.
func (u *turn) settle() (ok bool) {
	var also []string
	var needed bool
	u.locked(func() {
		if u.dueSince, needed = (time.Time{}), u.journal.unsettled(); needed {
			also = u.journal.known.paths() // so that a file that becomes ignored is not lost from sight
		}
	})
	if !needed {
		return true
	}
	p, err := u.tracker.history.repo.takeRoot(context.Background(), also)
	u.locked(func() {
		if u.fail(err); err == nil {
			u.fail(u.journal.record(u.journal.settle(p)))
		}
	})
	return err == nil
}

func (u *turn) begin(s span) {
	found := u.sight(s.Paths)
	s.Start = now()
	u.fail(u.journal.record(event{Span: &s, Sightings: found}))
	u.active++
	if !u.beating {
		u.beating = true
		time.AfterFunc(heartbeat, u.beat)
	}
	if s.Paths == nil && !u.dueSince.IsZero() {
		u.putOff()
	}
}

func (u *turn) stop(id int) {
	if u.journal == nil {
		return
	}
	s, ok := u.journal.spans[id]
	if !ok || s.End != 0 {
		return
	}
	found := u.sight(s.Paths, s.Agent)
	s.End = now()
	u.fail(u.journal.record(event{Span: &s, Sightings: found}))
	u.active--
	if s.Paths == nil {
		u.putOff()
	}
}

func (u *turn) sight(paths []string, by ...string) []sighting {
	if paths == nil {
		return nil
	}
	entries, err := u.tracker.history.repo.readFiles(context.Background(), u.journal.top, paths, u.journal.known.Files)
	if u.fail(err); err != nil {
		return nil
	}
	return u.journal.sight(paths, entries, by...)
}

// putOff sets the time of the next picture.
func (u *turn) putOff() {
	if u.dueSince.IsZero() {
		u.dueSince = time.Now()
	}
	u.due.Reset(min(quiet, overdue-time.Since(u.dueSince)))
}

func (u *turn) beat() {
	u.locked(func() {
		if u.beating = u.journal != nil && u.active > 0; u.beating {
			u.journal.touch()
			time.AfterFunc(heartbeat, u.beat)
		}
	})
}
