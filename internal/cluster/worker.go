package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// leaveWithin is how long a worker that closes tries to hand its jobs back.
const leaveWithin = 3 * time.Second

// Worker takes jobs. It is safe for concurrent use.
type Worker struct {
	*link
	name     string
	changed  signal // there is reason to beat now
	arrived  signal
	draining atomic.Bool
	resting  atomic.Int64

	mu      sync.Mutex
	leases  map[string]*Lease
	untaken []*Lease
}

// Join connects to a hub in the background, and again whenever it has to. The info must
// come from Check. It calls status with nil for each connection, and with the cause of
// each loss or failure.
func Join(find Finder, info WorkerInfo, status func(error)) *Worker {
	w := &Worker{link: newLink(2), name: info.Name, changed: newSignal(), arrived: newSignal(), leases: map[string]*Lease{}}
	w.keep(nil, find.dialer(&hello{info, rand.Text()}), func(conn *Conn) {
		status(nil)
		if err := w.beatOn(conn); w.life.Err() == nil {
			status(err)
		}
	}, status)
	return w
}

func (w *Worker) beatOn(conn *Conn) error {
	errLost := errors.New("the connection to the hub is lost")
	if _, err := conn.Subscribe(toWorker(conn.Peer, "wake"), func(*nats.Msg) { w.changed.raise() }); err != nil {
		return errLost
	}
	for {
		a, err := conn.ask(w.life, request{Op: opBeat, Held: w.held(), Resting: int(w.resting.Load()), Draining: w.draining.Load()}, conn.Lease.rejoin())
		if err != nil {
			return errLost
		}
		w.agree(a)
		select {
		case <-w.changed:
		case <-time.After(conn.Lease.beat()):
		case <-conn.Gone:
			return errLost
		}
	}
}

// held forgets the leases that are settled. That must come before a beat: the
// answer to an earlier one may still grant them.
func (w *Worker) held() (held []grant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, l := range w.leases {
		if l.settled.Load() {
			delete(w.leases, id)
		} else {
			held = append(held, l.grant)
		}
	}
	return held
}

// agree makes the leases those that the hub has granted.
func (w *Worker) agree(a answer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, l := range w.leases {
		if slices.Contains(a.Ended, id) {
			l.end(ErrEnded)
		} else if !slices.Contains(a.Granted, l.grant) {
			l.end(ErrSuperseded)
		}
	}
	for _, g := range a.Granted {
		if w.leases[g.Lease] == nil {
			l := &Lease{talk: talk{w.link, g}, Job: g.Job, Attempt: g.Number, worker: w}
			l.ctx, l.end = context.WithCancelCause(w.life)
			w.leases[g.Lease], w.untaken = l, append(w.untaken, l)
			w.arrived.raise()
		}
	}
}

// Take waits for a job. The hub grants no more than the worker has slots. If it
// refuses the worker, the error is a Refusal, and every lease has ended.
func (w *Worker) Take(ctx context.Context) (*Lease, error) {
	for {
		if l := w.pop(); l != nil {
			return l, nil
		}
		select {
		case <-w.arrived:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-w.life.Done():
			return nil, context.Cause(w.life)
		}
	}
}

func (w *Worker) pop() (l *Lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.untaken) > 0 {
		l, w.untaken = w.untaken[0], w.untaken[1:]
		w.arrived.raise() // for another taker
	}
	return l
}

// Drain asks the hub for no more jobs. One may be on its way.
func (w *Worker) Drain() {
	w.draining.Store(true)
	w.changed.raise()
}

// Close hands back the jobs that are not done, if the hub is there, and disconnects.
func (w *Worker) Close() {
	w.Drain()
	if conn := w.present(); conn != nil {
		_, _ = conn.ask(w.life, request{Op: opLeave}, leaveWithin) // otherwise the leases run out
	}
	w.close()
}
