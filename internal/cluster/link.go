package cluster

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
)

const (
	firstPause, longestPause = 25 * time.Millisecond, time.Second
	// answerWithin lets several pieces cross a slow network.
	answerWithin = time.Minute
)

// link keeps a connection to the hub, until it is refused or closed.
type link struct {
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// transfers keeps a slow network from filling up with pieces, behind which a beat would be late.
	transfers *semaphore.Weighted

	mu   sync.Mutex
	conn *Conn
	next chan struct{} // closed when conn is replaced
}

func newLink(transfers int64) *link {
	l := &link{transfers: semaphore.NewWeighted(transfers), next: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// keep starts with conn, if there is one. It calls use with each connection, and
// hangs up when that returns. It calls lost with each failure to connect.
func (l *link) keep(conn *Conn, dial dialer, use func(*Conn), lost func(error)) {
	l.running.Go(func() {
		for pause := (backoff{}); ; conn = nil {
			var err error
			if conn == nil {
				conn, err = connect(l.life, dial)
			}
			if _, final := errors.AsType[Refusal](err); final {
				l.end(err)
			} else if err == nil {
				l.serve(conn, use)
				pause = backoff{limit: conn.Lease.beat() / 2}
			} else if l.life.Err() == nil {
				lost(err)
			}
			if pause.wait(l.life) != nil {
				return
			}
		}
	})
}

func (l *link) serve(conn *Conn, use func(*Conn)) {
	defer context.AfterFunc(l.life, conn.hangUp)()
	defer conn.hangUp()
	l.mu.Lock()
	close(l.next)
	l.conn, l.next = conn, make(chan struct{})
	l.mu.Unlock()
	use(conn)
}

// Conn waits for a connection.
func (l *link) Conn(ctx context.Context) (*Conn, error) {
	for {
		l.mu.Lock()
		conn, next := l.conn, l.next
		l.mu.Unlock()
		if conn != nil && conn.IsConnected() && ctx.Err() == nil {
			return conn, nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-l.life.Done():
			return nil, context.Cause(l.life)
		}
	}
}

// present returns nil if there is no connection now.
func (l *link) present() *Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil || !l.conn.IsConnected() {
		return nil
	}
	return l.conn
}

func (l *link) close() {
	l.end(ErrClosed)
	l.running.Wait()
}

// ask repeats a request until it has an answer that stands.
func (l *link) ask(ctx context.Context, r request) (answer, error) {
	if len(r.Job) > maxKeyBytes || len(r.Key) > 2*maxKeyBytes {
		return answer{}, errLongKey
	}
	if r.Op == opGet || len(r.body) > requestCost {
		if l.transfers.Acquire(ctx, 1) != nil {
			return answer{}, context.Cause(ctx)
		}
		defer l.transfers.Release(1)
	}
	for pause := new(backoff); ; {
		conn, err := l.Conn(ctx)
		if err != nil {
			return answer{}, err
		}
		if a, err := conn.ask(ctx, r, answerWithin); err == nil || a.final() != nil {
			return a, a.final()
		}
		if err := pause.wait(ctx); err != nil {
			return answer{}, err
		}
	}
}

func (c *Conn) ask(ctx context.Context, r request, within time.Duration) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var reply *nats.Msg
	if reply, err = c.RequestWithContext(ctx, fromWorker(c.Peer, "ask"), pack(r, r.body)); err != nil {
		return a, err
	}
	if a.body, err = unpack(reply.Data, &a); err == nil && a.Error != "" {
		err = errors.New(a.Error)
	}
	return a, err
}

// backoff doubles a pause, and spreads it so that workers do not all return at once.
type backoff struct{ last, limit time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	b.last = min(max(2*b.last, firstPause), cmp.Or(b.limit, longestPause), longestPause)
	select {
	case <-time.After(b.last/2 + rand.N(b.last/2+1)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
