package cluster

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
)

// backlog is how much news waits for a reader. What is stored is not lost past it.
const backlog = 1024

// talk is one side of the conversation about a job.
type talk struct {
	link *link
	grant
}

func (t talk) ask(ctx context.Context, r request) (answer, error) {
	r.grant = t.grant
	return t.link.ask(ctx, r)
}

// say stores a body, unless one has that key.
func (t talk) say(ctx context.Context, key string, body []byte) error {
	e, err := t.spill(ctx, body)
	if e.Key = key; err == nil {
		_, err = t.ask(ctx, request{Op: opSay, entry: e})
	}
	return err
}

// hear yields what the other side has said after a cursor, and then follows it. The
// hub publishes on the subject the Seq of each stored entry, and any other whole.
func (t talk) hear(ctx context.Context, subject string, after uint64) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		h := hearer{talk: t, cursor: after, yield: yield}
		for {
			conn, err := t.link.Conn(ctx)
			if err == nil {
				err = h.follow(ctx, conn, subject)
			}
			if err != nil {
				if !errors.Is(err, errEnough) {
					yield(entry{}, err)
				}
				return
			}
		}
	}
}

var errEnough = errors.New("the reader has stopped")

type hearer struct {
	talk
	cursor uint64
	yield  func(entry, error) bool
}

// follow returns nil when the connection ends.
func (h *hearer) follow(ctx context.Context, conn *Conn, subject string) error {
	news := make(chan *nats.Msg, backlog)
	subscription, err := conn.ChanSubscribe(subject, news)
	if err != nil {
		return nil //nolint:nilerr // it has ended already
	}
	defer func() { _ = subscription.Unsubscribe() }() // or it went with the connection
	for err = h.catchUp(ctx, news); err == nil; {
		select {
		case m := <-news:
			if len(news) > backlog/2 { // some may have been dropped
				err = h.catchUp(ctx, news)
			} else {
				err = h.take(ctx, m)
			}
		case <-time.After(time.Duration(conn.Lease)): // so that the hub knows that the job is wanted
			err = h.catchUp(ctx, news)
		case <-conn.Gone:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// catchUp drops the news that it overtakes, so that nothing live comes after what was said later.
func (h *hearer) catchUp(ctx context.Context, news chan *nats.Msg) (err error) {
	for more := true; more && err == nil; more, err = h.next(ctx) {
		for len(news) > 0 {
			<-news
		}
	}
	return err
}

func (h *hearer) take(ctx context.Context, m *nats.Msg) (err error) {
	var e entry
	if e.body, err = unpack(m.Data, &e); err == nil && e.Seq == 0 {
		return h.pass(e)
	}
	for more := true; more && err == nil && h.cursor < e.Seq; {
		more, err = h.next(ctx)
	}
	return err
}

func (h *hearer) next(ctx context.Context) (found bool, err error) {
	a, err := h.ask(ctx, request{Op: opHear, After: h.cursor})
	if err != nil || a.Seq == 0 {
		return false, err
	}
	if a.body, err = h.gather(ctx, a.entry); err != nil {
		return false, err
	}
	h.cursor = a.Seq
	return true, h.pass(a.entry)
}

func (h *hearer) pass(e entry) error {
	if !h.yield(e, nil) {
		return errEnough
	}
	return nil
}
