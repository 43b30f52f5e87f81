package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/config"
)

const (
	// maxOpen bounds a hub's open sessions. Past crowded, idle ones close without their grace.
	maxOpen, crowded = 1024, 256
	// sweepEvery is how late a session may close, or an unanswered request be denied.
	sweepEvery = 250 * time.Millisecond
)

// Hub keeps sessions open for any number of front ends. It is safe for concurrent use.
type Hub struct {
	runtime  *Runtime
	defaults SessionOptions
	limits   config.Hub
	ledger   *ledger
	offer    *Offer
	// claim is held by the home's one hub, and listening while its address holds.
	claim, listening *flock.Flock
	// cluster is set in the home's one hub, and own is how its sessions reach that.
	cluster *cluster.Hub
	own     ownerOnce

	life     context.Context
	end      context.CancelFunc
	running  sync.WaitGroup
	draining atomic.Bool

	mu       sync.Mutex
	seats    map[string]*seat
	watchers []func(*Session)
	sweeping bool
}

// HubOptions configures a Hub.
type HubOptions struct {
	// Session is how a stored session is opened, and what Defaults returns. Its
	// model, effort, mode and cost limit stand in for the configured ones.
	Session SessionOptions
	// Offer, if set, makes it a worker's. The runtime's directory must be on offer.
	Offer *Offer
}

// Hub returns a hub with no open session.
func (r *Runtime) Hub(opts HubOptions) *Hub {
	own := *r
	h := &Hub{runtime: &own, defaults: asDefaults(opts.Session), limits: config.Default().Hub, ledger: newLedger(), offer: opts.Offer, seats: map[string]*seat{}}
	own.hub = h
	if cfg, err := h.Config(); err == nil { // otherwise each session says what is wrong
		h.limits = cfg.Hub
	}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

// asDefaults keeps the hub's options from overriding what a stored session chose.
func asDefaults(given SessionOptions) SessionOptions {
	opts := given.Configuring(func(cfg *Config) {
		choose(&cfg.Model, given.Model)
		choose(&cfg.Effort, strings.ToLower(given.Effort))
		choose(&cfg.Mode, strings.ToLower(given.Mode))
		chooseGiven(&cfg.MaxCost, given.MaxCost)
	})
	opts.Model, opts.Effort, opts.Mode, opts.MaxCost = "", "", "", nil
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	return opts
}

// Runtime returns the home, as seen from the hub's own directory.
func (h *Hub) Runtime() *Runtime { return h.runtime }

// Defaults returns the options to adjust and pass to Start.
func (h *Hub) Defaults() SessionOptions { return h.defaults }

// Config returns the settings that a session in the hub's directory would have.
func (h *Hub) Config() (Config, error) { return h.runtime.CheckOptions(h.defaults) }

func (h *Hub) complain(doing string, err error) {
	if err != nil && !errors.Is(err, ErrClosed) {
		h.defaults.Warn(doing + ": " + err.Error())
	}
}

// Start opens a session in dir, or with "" in the hub's. The hub closes it once
// ctx has ended and it has been idle for a while, so do not close it yourself.
// When the hub opens it again, it has the same Choices. A session to resume that
// is open is closed and opened with opts; if it is at work, the error is ErrWorking.
func (h *Hub) Start(ctx context.Context, dir string, opts SessionOptions) (*Session, error) {
	id := ""
	if opts.Resume != nil {
		id = opts.Resume.ID
	}
	for {
		s, found, err := h.take(ctx, id, func(st *seat) error { return st.open(dir, opts) })
		if err != nil || found == nil {
			return s, err
		}
		if !h.retireIf(found, found.idle) {
			return nil, usage(fmt.Errorf("session %s cannot take other options now: %w", id, ErrWorking))
		}
	}
}

// Session holds a session as it is, if it is open, and else opens it as it last
// was. That starts no work.
func (h *Hub) Session(ctx context.Context, id string) (*Session, error) {
	if s := h.Held(ctx, id); s != nil {
		return s, nil
	}
	if strings.TrimSpace(id) == "" {
		return nil, usage(ErrNoSession)
	}
	stored, err := h.runtime.Find(id)
	if err != nil {
		return nil, err
	}
	s, _, err := h.take(ctx, stored.ID, func(st *seat) error {
		kept, _, err := h.runtime.hubChoices().Get(stored.ID)
		if err != nil {
			return err
		}
		opts := kept.over(h.defaults)
		opts.Resume = &stored
		return st.open("", opts)
	})
	return s, err
}

// Held is Session for one that is open already. Otherwise it returns nil.
func (h *Hub) Held(ctx context.Context, id string) *Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	st := h.seats[id]
	if st == nil || !st.usable() {
		return nil
	}
	h.hold(ctx, st)
	return st.session
}

// take holds a session, and returns its seat if it was open already. Otherwise
// it calls open, while others who want the same id wait.
func (h *Hub) take(ctx context.Context, id string, open func(*seat) error) (*Session, *seat, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for st := h.seats[id]; st != nil; st = h.seats[id] {
		if st.usable() {
			h.hold(ctx, st)
			return st.session, st, nil
		}
		next := st.gone
		if st.stage == opening {
			next = st.opened
		}
		h.mu.Unlock()
		<-next
		h.mu.Lock()
	}
	switch {
	case h.life.Err() != nil:
		return nil, nil, errStopping
	case len(h.seats) >= maxOpen:
		return nil, nil, fmt.Errorf("the hub has %d sessions in use, which is its limit; wait for some to finish", maxOpen)
	}
	st := newSeat(h)
	key := cmp.Or(id, fmt.Sprintf("%p", st)) // a new session has no id yet
	h.seats[key] = st
	h.running.Add(1)
	defer h.running.Done()
	defer close(st.opened)
	h.mu.Unlock()
	err := open(st)
	h.mu.Lock()
	if delete(h.seats, key); err != nil {
		return nil, nil, err
	}
	h.seats[st.session.ID()], st.stage = st, serving
	h.hold(ctx, st)
	events := st.session.Events(context.Background(), st.session.Seq())
	h.running.Go(func() { st.follow(events) })
	for _, watch := range h.watchers {
		watch(st.session)
	}
	if !h.sweeping {
		h.sweeping = true
		h.running.Go(h.sweep)
	}
	if h.life.Err() != nil { // Close has passed it by
		h.retire(st)
	}
	return st.session, nil, nil
}

// hold keeps a session open until ctx ends. The caller holds mu.
func (h *Hub) hold(ctx context.Context, st *seat) {
	st.holders++
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		st.holders--
		st.used = time.Now()
	})
}

// retire begins to close a session. The caller holds mu.
func (h *Hub) retire(st *seat) {
	if st.stage == serving {
		st.stage = closing
		h.running.Go(st.close)
	}
}

// retireIf asks under the lock, so that nobody takes hold in between.
func (h *Hub) retireIf(st *seat, due func() bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if due() {
		h.retire(st)
	}
	return st.stage == closing
}

func (h *Hub) serving() []*seat {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(h.seats)), func(st *seat) bool { return st.stage != serving })
}

// sweep denies what has waited too long for a person, and closes idle sessions,
// until none is open.
func (h *Hub) sweep() {
	for tick := time.Tick(sweepEvery); h.sweepsOn(); {
		select {
		case <-h.life.Done():
			return
		case <-tick:
		}
		seats, grace := h.serving(), h.limits.Idle
		if len(seats) > crowded {
			grace = 0
		}
		for _, st := range seats {
			st.expire()
			h.retireIf(st, func() bool {
				if st.holders > 0 || !st.idle() {
					st.used = time.Now()
					return false
				}
				return time.Since(st.used) >= grace
			})
		}
	}
}

func (h *Hub) sweepsOn() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sweeping = len(h.seats) > 0
	return h.sweeping
}

// Open lists the open sessions.
func (h *Hub) Open() (open []*Session) {
	for _, st := range h.serving() {
		open = append(open, st.session)
	}
	return open
}

// Watch calls watch with each session that is open, and each that opens from
// now on before it takes input. watch must not block, or call the hub.
func (h *Hub) Watch(watch func(*Session)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers = append(h.watchers, watch)
	for _, st := range h.seats {
		if st.stage == serving {
			watch(st.session)
		}
	}
}

// Done is closed when the hub closes.
func (h *Hub) Done() <-chan struct{} { return h.life.Done() }

// Close closes every session. What they had not finished is left for Recover.
func (h *Hub) Close() error {
	h.mu.Lock()
	h.end()
	for _, st := range h.seats {
		h.retire(st)
	}
	h.mu.Unlock()
	h.running.Wait()
	if h.own.close(); h.cluster != nil {
		h.cluster.Close()
	}
	if h.claim == nil {
		return nil
	}
	return errors.Join(h.ledger.save(), h.Withdraw(), h.claim.Close())
}
