package cluster

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/tutti/tutti/internal/store"
)

const (
	startWithin = 20 * time.Second
	// storeWithin bounds a step in JetStream. One that is sent while a cluster has no leader is never answered.
	storeWithin = 3 * time.Second
	// clusterUnavailable is JetStream's code for that time.
	clusterUnavailable = 10008
)

// HubOptions configures a Hub.
type HubOptions struct {
	Store *store.Store
	// Dir is for the files of the embedded JetStream.
	Dir string
	// URLs are those of a NATS cluster to use in its place, with a file of Credentials if it needs one.
	URLs        []string
	Credentials string
	Replicas    int
	// Lease is how long a worker may be silent before its jobs go to others.
	Lease time.Duration
	// Keep is how long a job is stored when no owner asks about it. The default is a week.
	Keep time.Duration
	Warn func(string)
}

// Hub is the middle of a cluster. It costs nothing until it is first needed. It is safe for concurrent use.
type Hub struct {
	opts   HubOptions
	roster Roster
	notes  store.Records[string]

	starting sync.Mutex
	closed   bool
	running  atomic.Pointer[exchange]
}

// The notes that a hub keeps in its home.
const idNote, jobsNote = "id", "jobs"

// NewHub returns a hub that has not started. A home must have only one.
func NewHub(opts HubOptions) *Hub {
	return &Hub{opts: opts, roster: RosterOf(opts.Store), notes: store.Records[string]{Store: opts.Store, Kind: "cluster.note"}}
}

// Recover starts the hub if it has jobs stored.
func (h *Hub) Recover(ctx context.Context) error {
	_, stored, err := h.notes.Get(jobsNote)
	if stored {
		_, err = h.start(ctx)
	}
	return err
}

func (h *Hub) start(ctx context.Context) (*exchange, error) {
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.closed {
		return nil, ErrClosed
	}
	if x := h.running.Load(); x != nil {
		return x, nil
	}
	x := &exchange{
		Hub: h, timing: timing(h.opts.Lease), working: semaphore.NewWeighted(maxRequests), changed: newSignal(),
		jobs: map[string]*job{}, members: map[string]*member{},
	}
	x.life, x.end = context.WithCancel(context.Background())
	if err := x.open(ctx); err != nil {
		x.close()
		return nil, err
	}
	x.tasks.Go(x.dispatch)
	x.tasks.Go(x.tend)
	h.running.Store(x)
	return x, nil
}

// Close leaves the jobs stored, and the workers with their leases.
func (h *Hub) Close() {
	h.starting.Lock()
	defer h.starting.Unlock()
	h.closed = true
	if x := h.running.Swap(nil); x != nil {
		x.close()
	}
}

// Owner starts the hub, and connects to it from this process.
func (h *Hub) Owner(ctx context.Context) (*Owner, error) {
	return newOwner(ctx, func(ctx context.Context) (net.Conn, welcome, error) {
		x, err := h.start(ctx)
		if err != nil {
			return nil, welcome{}, err
		}
		p, err := x.admit(nil)
		if err != nil {
			return nil, welcome{}, err
		}
		return p, p.welcome, nil
	})
}

// Workers lists the workers by name, those that are away too. It does not start the hub.
func (h *Hub) Workers() ([]WorkerInfo, error) {
	workers, err := h.roster.Workers()
	if x := h.running.Load(); x != nil {
		x.describe(workers)
	}
	return workers, err
}

// Waiting counts the jobs that are offered and that no worker has.
func (h *Hub) Waiting() (jobs int) {
	if x := h.running.Load(); x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		for _, j := range x.jobs {
			if j.queued > 0 && j.current == nil {
				jobs++
			}
		}
	}
	return jobs
}

// reach returns the hub's own connection, with the Gone of a worker's. Do not close it.
func (h *Hub) reach(name string) (*Conn, error) {
	if x := h.running.Load(); x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		if m := x.members[name]; m != nil && m.connected() {
			return &Conn{Conn: x.broker.conn, Gone: m.peer.life.Done()}, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", name, ErrAway)
}

// exchange is a hub that has started.
type exchange struct {
	*Hub
	timing
	broker  *broker
	outside *nats.Conn
	storage *storage

	life    context.Context
	end     context.CancelFunc
	tasks   sync.WaitGroup
	working *semaphore.Weighted
	changed signal // a job may now have a worker

	joining sync.Mutex
	mu      sync.Mutex
	jobs    map[string]*job
	members map[string]*member // by name
}

func (x *exchange) open(ctx context.Context) (err error) {
	_, err = x.notes.Add(idNote, strings.ToLower(rand.Text()[:10]))
	id, _, readErr := x.notes.Get(idNote)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	if len(x.opts.URLs) == 0 {
		if x.broker, err = startBroker(x.opts.Dir); err == nil {
			x.storage, err = openStorage(ctx, x.broker.conn, id, 1, x.opts.Lease)
		}
	} else if err = x.openOutside(ctx, id); err == nil {
		x.broker, err = startBroker("")
	}
	if err != nil {
		return err
	}
	return x.load(ctx)
}

func (x *exchange) openOutside(ctx context.Context, id string) (err error) {
	options := []nats.Option{
		nats.Name("tutti hub"), nats.MaxReconnects(-1), nats.ReconnectWait(longestPause), nats.PingInterval(x.beat()), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1), // what has timed out must not arrive later
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { x.complain("the NATS cluster says", err) }),
	}
	if x.opts.Credentials != "" {
		options = append(options, nats.UserCredentials(x.opts.Credentials))
	}
	x.outside, err = nats.Connect(strings.Join(x.opts.URLs, ","), options...)
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return fmt.Errorf("cannot connect to the NATS cluster: %w; add its authority to the system's, or on Linux name it in SSL_CERT_FILE for 'tutti serve'", err)
	} else if err != nil {
		return fmt.Errorf("cannot connect to the NATS cluster: %w; check hub.nats.urls and hub.nats.credentials", err)
	}
	for began, pause := time.Now(), new(backoff); ; {
		if x.storage, err = openStorage(ctx, x.outside, id, x.opts.Replicas, x.opts.Lease); err == nil {
			return nil
		}
		if !isElecting(err) || time.Since(began) > startWithin || pause.wait(ctx) != nil {
			return fmt.Errorf("cannot keep jobs in the NATS cluster: %w; see that it has JetStream on %d servers, or lower hub.nats.replicas", err, x.opts.Replicas)
		}
	}
}

func isElecting(err error) bool {
	said, answered := errors.AsType[*jetstream.APIError](err)
	return answered && said.ErrorCode == clusterUnavailable || errors.Is(err, context.DeadlineExceeded)
}

func (x *exchange) close() {
	x.mu.Lock() // so that spawn starts nothing after it
	x.end()
	x.mu.Unlock()
	x.tasks.Wait()
	x.outside.Close()
	if x.broker != nil {
		x.broker.close()
	}
}

// spawn runs a task that close waits for, unless it is too late.
func (x *exchange) spawn(task func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.life.Err() == nil {
		x.tasks.Go(task)
	}
}

// step returns the context for one step in JetStream.
func (x *exchange) step() (context.Context, context.CancelFunc) {
	return context.WithTimeout(x.life, storeWithin)
}

func (x *exchange) complain(doing string, err error) {
	if errors.Is(err, nats.ErrReconnectBufExceeded) { // there is no such buffer
		err = errors.New("no server of the NATS cluster is connected")
	}
	if err != nil && x.life.Err() == nil {
		x.opts.Warn(doing + ": " + err.Error())
	}
}
