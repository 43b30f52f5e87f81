package tutti

import (
	"context"
	"errors"
	"time"
)

// work is stored for as long as a session's unfinished work is the hub's.
type work struct {
	Session string `json:"session"`
	// Worker is set if that hub is a worker's.
	Worker string `json:"worker,omitempty"`
	// Asked is when each request that waits for a person was first made.
	Asked map[string]time.Time `json:"asked,omitempty"`
}

func (r *Runtime) hubWork() Records[work] { return RecordsOf[work](r, "hub.work") }

// begins is told before a session's first input, by whichever process has it open.
func (r *Runtime) begins(id string, resumed bool) error {
	if st := r.seat; st != nil {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.begun.Store(true)
		st.work.Session, st.work.Worker = id, st.hub.offer.worker()
		if !resumed && st.hub.offer != nil {
			if err := r.workerSessions().Put(id, workerSession{st.work.Worker}); err != nil {
				return err
			}
		}
		if err := errors.Join(st.saveChoices(resumed), st.saveWork()); err != nil || st.hub.claim != nil {
			return err
		}
	}
	if !resumed {
		return nil
	}
	_, err := r.hubWork().Delete(id) // what it has left is no longer the hub's to resume
	return err
}

// saveWork needs the seat's lock.
func (st *seat) saveWork() error {
	if st.hub.claim == nil || st.work.Session == "" {
		return nil
	}
	return st.hub.runtime.hubWork().Put(st.work.Session, st.work)
}

// noteClosed forgets a session's work, unless the hub's own end has cut it off.
func (st *seat) noteClosed() (err error) {
	if !st.begun.Load() || st.hub.life.Err() != nil && st.inspect(unfinished) {
		return nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.work = work{}
	if st.choices.OneTurn {
		_, err = st.hub.runtime.hubChoices().Delete(st.session.ID())
	}
	_, workErr := st.hub.runtime.hubWork().Delete(st.session.ID())
	return errors.Join(err, workErr)
}

// Recover goes on with the work that the home's hub had under way when it last
// stopped, and counts those sessions. One that cannot open now is tried again next time.
func (h *Hub) Recover() (resumed int, err error) {
	left, err := h.runtime.hubWork().All()
	for _, w := range left {
		if w.Worker != h.offer.worker() {
			continue
		}
		goesOn, failure := h.recover(w.Session)
		if h.complain("resuming session "+w.Session, failure); goesOn {
			resumed++
		}
	}
	return resumed, err
}

func (h *Hub) recover(id string) (goesOn bool, err error) {
	ctx, release := context.WithCancel(h.life)
	defer release()
	s, err := h.Session(ctx, id)
	if err == nil && s.runtime.seat.inspect(unfinished) {
		err = s.Recover()
		s.runtime.seat.limitTurn()
		return err == nil, err
	}
	if err == nil {
		s.runtime.seat.begun.Store(true)
		h.retireIf(s.runtime.seat, func() bool { return s.runtime.seat.holders == 1 })
	} else if errors.Is(err, ErrNoSession) { // deleted, or never stored
		_, err = h.runtime.hubWork().Delete(id)
	}
	return false, err
}
