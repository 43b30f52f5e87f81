package tutti

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

type seatStage int

const (
	opening seatStage = iota
	serving
	closing
)

// seat is a session's place in a hub. The session reaches it through its Runtime.
type seat struct {
	hub          *Hub
	runtime      *Runtime
	session      *Session
	opened, gone chan struct{}
	// followed is closed once the session's last event has been noted.
	followed chan struct{}
	// begun says that it has had input. Until then, work that it has stored is not the hub's.
	begun atomic.Bool
	// requests counts those under way to models.
	requests atomic.Int64

	// Under the hub's lock.
	stage   seatStage
	holders int
	used    time.Time

	mu sync.Mutex
	// base is the settings that it would have without its choices.
	base    Config
	choices keptChoices
	work    work
	asks    map[string]*Event
}

func newSeat(h *Hub) *seat {
	return &seat{hub: h, opened: make(chan struct{}), gone: make(chan struct{}), followed: make(chan struct{}), asks: map[string]*Event{}}
}

func (st *seat) open(dir string, opts SessionOptions) error {
	there, err := st.hub.runtime.In(dir)
	if err != nil {
		return err
	}
	seated, given := *there, opts
	seated.seat, st.runtime = st, &seated
	if opts.Warn == nil {
		opts.Warn = st.hub.defaults.Warn
	}
	opts.Configure = func(cfg *Config) {
		st.base = *cfg
		st.base.Allow, st.base.Deny = append([]string{}, cfg.Allow...), append([]string{}, cfg.Deny...)
		st.hub.defaults.configure(&st.base)
		given.configure(cfg)
	}
	if opts.Resume != nil {
		if st.work, _, err = there.hubWork().Get(opts.Resume.ID); err != nil {
			return err
		}
	}
	if st.session, err = seated.Start(opts); err != nil {
		return err
	}
	st.choices = choicesOf(opts, st.hub.defaults, st.session.host.Settings, st.base)
	return nil
}

// usable is false also for a session that has closed itself, as with OneTurn.
// The caller holds the hub's lock.
func (st *seat) usable() bool {
	if st.stage == serving && st.inspect((*turn.State).Closed) {
		st.hub.retire(st)
	}
	return st.stage == serving
}

func (st *seat) inspect(question func(*turn.State) bool) (answer bool) {
	st.session.engine.Inspect(func(state *turn.State) { answer = question(state) })
	return answer
}

func unfinished(state *turn.State) bool { return state.Lead().Open || state.OpenJobs > 0 }

func (st *seat) idle() bool {
	return st.requests.Load() == 0 && (!st.begun.Load() || !st.inspect(unfinished))
}

// follow reads the session's events until it has closed.
func (st *seat) follow(events iter.Seq2[*Event, error]) {
	defer close(st.followed)
	for e, err := range events {
		switch {
		case err != nil: // closing reports it
		case e.Type == chat.BoundsSet:
			st.hub.complain("noting the mode of session "+e.Session, st.keepBounds(*e.Bounds))
		case e.Type == chat.TurnStarted && e.Agent == Lead:
			st.limitTurn()
		case e.Type == chat.CallEnded && e.Usage != nil: // a tool's, which has not passed through the meter
			st.hub.charge(e.Usage)
			fallthrough
		case e.Seq > 0:
			st.noteAsk(e)
			if e.Type == chat.TurnEnded && e.Agent == Lead {
				st.hub.retireIf(st, func() bool { return !st.usable() })
			}
		}
	}
	st.hub.retireIf(st, func() bool { return true })
}

// limitTurn holds the open turn to the configured timeout, which needs somebody to wait.
func (st *seat) limitTurn() {
	if st.session.timeout > 0 {
		st.hub.running.Go(func() { _, _ = st.session.Await(context.Background()) }) // the log has how it ended
	}
}

func (st *seat) close() {
	h, s := st.hub, st.session
	doing := "closing session " + s.ID()
	h.complain(doing, s.Close())
	<-st.followed // or its notes would land after these, or after the session has opened again
	h.complain(doing, st.noteClosed())
	h.mu.Lock()
	delete(h.seats, s.ID())
	close(st.gone)
	h.mu.Unlock()
	if st.choices.OneTurn && s.host.Learning { // it had no learner
		if _, err := s.runtime.Learn(h.life); h.life.Err() == nil {
			h.complain("learning", err)
		}
	}
}
