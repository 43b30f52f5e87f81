package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// dispatch asks JetStream for a job whenever a worker has room for one.
func (x *exchange) dispatch() {
	for tick := time.Tick(x.tick()); ; {
		select {
		case <-x.life.Done():
			return
		case <-x.changed:
		case <-tick:
		}
		for x.life.Err() == nil && slices.ContainsFunc(x.wanted(), x.pull) {
		}
	}
}

// wanted returns the labels that have both a free worker and a job that may need
// one. That of the oldest job comes first.
func (x *exchange) wanted() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	oldest := map[string]uint64{}
	for _, j := range x.jobs {
		if j.queued > 0 && (j.current == nil || x.grace(j.current) <= 0) {
			oldest[j.label] = min(j.queued, cmp.Or(oldest[j.label], j.queued))
		}
	}
	if len(oldest) == 0 {
		return nil
	}
	busy := x.busy()
	maps.DeleteFunc(oldest, func(label string, _ uint64) bool { return x.freest(label, busy) == nil })
	return slices.SortedFunc(maps.Keys(oldest), func(a, b string) int { return cmp.Compare(oldest[a], oldest[b]) })
}

// grace is how much longer an attempt keeps its job. A silence counts against its worker
// only while another is heard: otherwise it may be the hub that was away. It needs mu.
func (x *exchange) grace(a *attempt) time.Duration {
	if left := x.opts.Lease - time.Since(a.heard); left > 0 {
		return left
	}
	left := x.rejoin()
	for _, m := range x.members {
		if x.inTouch(m) {
			left = min(left, x.rejoin()-time.Since(m.steady))
		}
	}
	return left
}

// freest returns the worker with a label that has the least share of its slots in use, if any has room. It needs mu.
func (x *exchange) freest(label string, busy map[string]int) (best *member) {
	for name, m := range x.members {
		if !m.Has(label) || !x.inTouch(m) || m.draining || busy[name] >= m.Slots {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(busy[name]*best.Slots, busy[best.Name]*m.Slots), cmp.Compare(best.Slots, m.Slots), cmp.Compare(name, best.Name)) < 0 {
			best = m
		}
	}
	return best
}

// pull deals with the next job that has a label, and reports whether there was one.
func (x *exchange) pull(label string) bool {
	ctx, cancel := x.step()
	defer cancel()
	delivery, err := x.storage.due(ctx, label)
	if delivery != nil {
		if err = x.assign(ctx, delivery); err != nil {
			_ = delivery.Nak() // or it comes again after a lease
		}
	}
	x.complain("handing out a job", err)
	return delivery != nil && err == nil
}

func (x *exchange) assign(ctx context.Context, delivery jetstream.Msg) error {
	id, label := jobOf(delivery.Subject())
	j := x.hold(id, false)
	if j == nil {
		return delivery.Ack()
	}
	defer j.turn.Unlock()
	if j.done {
		return x.dequeue(ctx, j)
	}
	x.mu.Lock()
	m, wait := x.freest(label, x.busy()), time.Duration(0)
	if j.current != nil {
		wait = x.grace(j.current)
	}
	x.mu.Unlock()
	if m == nil || wait > 0 {
		x.storage.requeue(ctx, delivery.Reply(), wait)
		return nil
	}
	next := &attempt{Worker: m.Name, Number: len(j.attempts) + 1, Process: m.process, Lease: rand.Text(), Ack: delivery.Reply()}
	return x.record(ctx, j, entry{Kind: Taken, By: next})
}
