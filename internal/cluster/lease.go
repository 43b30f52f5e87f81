package cluster

import (
	"context"
	"errors"
	"io"
	"iter"
	"strconv"
	"sync/atomic"
)

// Lease is one attempt at a job. It takes up a slot until Done or Release.
type Lease struct {
	talk
	Job     string
	Attempt int

	worker   *Worker
	ctx      context.Context
	end      context.CancelCauseFunc
	reported atomic.Int64
	settled  atomic.Bool
}

// Context ends with the cause ErrEnded or ErrSuperseded, or when the worker closes or
// is refused. It does not end because the hub is away.
func (l *Lease) Context() context.Context { return l.ctx }

// Orders yields the job's orders from the first, and then those that come, until ctx ends.
func (l *Lease) Orders(ctx context.Context) iter.Seq2[Order, error] {
	return func(yield func(Order, error) bool) {
		for e, err := range l.hear(ctx, ordersFor(l.worker.name, l.Job), 0) {
			if !yield(Order{e.Key, e.body}, err) {
				return
			}
		}
	}
}

// Report stores a body for the owner. It works until the job has ended, even if the lease has.
func (l *Lease) Report(ctx context.Context, body []byte) error {
	return l.say(ctx, strconv.FormatInt(l.reported.Add(1), 10), body)
}

// Live passes a body to the owner if that is listening now, and the body fits in a message.
func (l *Lease) Live(body []byte) {
	if conn := l.link.present(); conn != nil && len(body) <= piece {
		_ = conn.Publish(fromWorker(conn.Peer, "ask"), pack(request{Op: opLive, grant: l.grant}, body)) // it may be lost
	}
}

// Get reads a blob that the owner has put.
func (l *Lease) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return l.get(ctx, 0, name)
}

// Rest lends the lease's slot to other jobs until wake, which does not wait for it to be free again.
func (l *Lease) Rest() (wake func()) {
	count := func(more int64) {
		l.worker.resting.Add(more)
		l.worker.changed.raise()
	}
	count(1)
	return func() { count(-1) }
}

// Done takes the job off the queue. Its reports stay until the owner ends it.
func (l *Lease) Done(ctx context.Context) error { return l.settle(ctx, Done) }

// Release puts the job back in the queue.
func (l *Lease) Release(ctx context.Context) error { return l.settle(ctx, Released) }

func (l *Lease) settle(ctx context.Context, how Kind) error {
	if l.ctx.Err() == nil {
		_, err := l.ask(ctx, request{Op: opSettle, entry: entry{Kind: how}, Draining: l.worker.draining.Load()})
		if err != nil && !errors.Is(err, ErrEnded) && !errors.Is(err, ErrSuperseded) {
			return err
		}
	}
	l.end(ErrEnded)
	l.settled.Store(true)
	l.worker.changed.raise()
	return nil
}
