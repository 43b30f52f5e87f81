package cluster

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
)

const (
	// maxRequests is how many requests the hub works on at once.
	maxRequests = 64
	// maxWaiting bounds the bytes of one connection's requests, each counted as at least requestCost.
	maxWaiting, requestCost = 64 << 20, 8 << 10
)

// listen answers a peer's requests for as long as it is connected.
func (x *exchange) listen(p *peer) error {
	room := semaphore.NewWeighted(maxWaiting)
	subscription, err := x.broker.conn.Subscribe(fromWorker(p.Peer, "ask"), func(m *nats.Msg) {
		var r request
		var err error
		if r.body, err = unpack(m.Data, &r); err != nil || p.life.Err() != nil {
			return
		}
		switch cost := int64(max(len(m.Data), requestCost)); {
		case r.Op == opLive: // here, so that it keeps its order
			x.passLive(p.member, r)
		case !strings.HasPrefix(m.Reply, toWorker(p.Peer, "answer.")): // the hub can publish where a worker cannot
		case r.Op == opBeat && p.member != nil: // here, so that it waits for no other
			_ = m.Respond(pack(x.onBeat(p.member, r), nil)) // it asks again
		case !room.TryAcquire(cost):
			_ = m.Respond(pack(answer{Error: "the hub is busy"}, nil)) // it asks again
		default:
			x.spawn(func() {
				defer room.Release(cost)
				if x.working.Acquire(p.life, 1) == nil {
					defer x.working.Release(1)
					a := x.answer(p.member, r, len(m.Data))
					_ = m.Respond(pack(a, a.body)) // it asks again
				}
			})
		}
	})
	if err == nil {
		context.AfterFunc(p.life, func() { _ = subscription.Unsubscribe() }) // or the hub has closed
	}
	return err
}

func (x *exchange) passLive(m *member, r request) {
	x.mu.Lock()
	j := x.jobs[r.Job]
	var by *attempt
	if m != nil && j != nil && j.current != nil && j.current == j.attempt(m, r.Lease) {
		by = j.current.signature()
	}
	x.mu.Unlock()
	if by != nil && len(r.body) <= piece {
		x.announce(newsOf(r.Job), entry{Kind: Live, By: by, body: r.body})
	}
}

func (x *exchange) answer(m *member, r request, size int) answer {
	var a answer
	var err error
	switch {
	case size > piece+maxHello || len(r.Job) > maxKeyBytes || len(r.Key) > 2*maxKeyBytes:
		err = refusef("the request is too long")
	case m == nil:
		a, err = x.answerOwner(r)
	default:
		a, err = x.answerWorker(m, r)
	}
	if err != nil {
		if a = failure(err); a.Fault == "" {
			x.complain("JetStream fails, and jobs wait", err)
		}
	}
	return a
}

func (x *exchange) answerOwner(r request) (a answer, err error) {
	if r.Op == opWorkers {
		a.Workers, err = x.Workers()
		return a, err
	}
	j := x.hold(r.Job, r.Op == opOffer || r.Op == opSay || r.Op == opPut)
	if j == nil {
		if r.Op == opGet {
			err = ErrNoBlob
		}
		return a, err
	}
	defer j.turn.Unlock()
	x.mu.Lock()
	j.asked = time.Now()
	x.mu.Unlock()
	ctx, cancel := x.step()
	defer cancel()
	switch r.Op {
	case opOffer:
		err = x.offer(ctx, j, r.Label)
	case opState:
		a.State = State{Offered: j.queued > 0 || j.done, Done: j.done, Attempt: len(j.attempts)}
		if j.current != nil {
			a.State.Worker = j.current.Worker
		}
	case opEnd:
		err = x.remove(ctx, j)
	case opSay:
		if a.Seq, err = x.add(ctx, j, orders, 0, entry{Key: r.Key, Pieces: r.Pieces, body: r.body}); err == nil && j.current != nil {
			x.announce(ordersFor(j.current.Worker, j.id), a.entry)
		}
	case opHear:
		a.entry, err = x.storage.next(ctx, j.id, reports, r.After)
	case opPut:
		err = x.put(ctx, j, 0, r.entry)
	case opGet:
		a.entry, err = x.get(ctx, j, r.Number, r.Key)
	default:
		err = refusef("an owner cannot ask for %.20q", r.Op)
	}
	return a, err
}

// answerWorker lets a worker write to a job that it has had, and read one that it has.
func (x *exchange) answerWorker(m *member, r request) (a answer, err error) {
	if r.Op == opLeave || r.Draining { // its next beat may come too late to keep it from what it hands back
		x.mu.Lock()
		m.draining = true
		x.mu.Unlock()
	}
	if r.Op == opLeave {
		x.releaseAll(func(held *attempt) bool { return held.by(m) })
		return a, nil
	}
	j := x.hold(r.Job, false)
	if j == nil {
		return a, ErrEnded
	}
	defer j.turn.Unlock()
	own := j.attempt(m, r.Lease)
	ctx, cancel := x.step()
	defer cancel()
	switch {
	case own == nil:
		err = ErrEnded // as if there were no such job
	case r.Op == opSay:
		if a.Seq, err = x.add(ctx, j, reports, own.Number, entry{Key: r.Key, Kind: Said, By: own.signature(), Pieces: r.Pieces, body: r.body}); err == nil {
			x.announce(newsOf(j.id), a.entry)
		}
	case r.Op == opPut:
		err = x.put(ctx, j, own.Number, r.entry)
	case r.Op == opSettle && (r.Kind == Done || r.Draining && r.Kind == Released):
		err = x.settle(ctx, j, own, r.Kind, 0)
	case r.Op == opSettle && r.Kind == Released: // it may come straight back
		err = x.settle(ctx, j, own, r.Kind, x.beat())
	case own != j.current:
		err = ErrSuperseded
	case r.Op == opHear:
		a.entry, err = x.storage.next(ctx, j.id, orders, r.After)
	case r.Op == opGet:
		a.entry, err = x.get(ctx, j, 0, r.Key)
	default:
		err = refusef("a worker cannot ask for %.20q", r.Op)
	}
	return a, err
}

func (x *exchange) add(ctx context.Context, j *job, lane string, by int, e entry) (uint64, error) {
	if err := x.charge(ctx, j, len(e.body)); err != nil {
		return 0, err
	}
	return x.storage.add(ctx, place{j.id, lane, by, e.Key}, e)
}

func (x *exchange) put(ctx context.Context, j *job, by int, e entry) error {
	if err := x.charge(ctx, j, len(e.body)); err != nil {
		return err
	}
	return x.storage.replace(ctx, place{j.id, blobs, by, e.Key}, entry{Pieces: e.Pieces, body: e.body})
}

func (x *exchange) get(ctx context.Context, j *job, by int, key string) (entry, error) {
	e, err := x.storage.read(ctx, place{j.id, blobs, by, key})
	if err == nil && e.Seq == 0 {
		err = ErrNoBlob
	}
	return e, err
}
