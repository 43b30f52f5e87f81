package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// With a long lease, whatever waits for one to run out fails its test.
const long, short = 10 * patience, 3 * time.Second

func TestAJobIsOfferedOrderedAndReportedOnce(t *testing.T) {
	s := newSite(t, long)
	j := s.owner.Job("a job.with > odd * parts")
	for range 2 {
		check(t, j.Order(s.ctx, "task", []byte("build it")))
		check(t, j.Offer(s.ctx, "Linux"))
	}
	check(t, j.Put(s.ctx, "base", strings.NewReader("first")))
	check(t, j.Put(s.ctx, "base", strings.NewReader("second")))
	equal(t, s.hub.Load().Waiting(), 1)
	s.worker("other", 1, "mac")
	w := s.worker("w", 2, "linux")
	l := w.take()
	equal(t, l.Job, j.Job)
	equal(t, text(l.Get(s.ctx, "base")), "second")
	_, err := l.Get(s.ctx, "nothing")
	is(t, err, ErrNoBlob)

	order, report := pull(t, l.Orders(s.ctx)), pull(t, s.reports(j, 0))
	equal(t, string(order().Body), "build it")
	check(t, j.Order(s.ctx, "more", nil))
	equal(t, order().Key, "more")
	equal(t, report().Kind, Taken)
	check(t, l.Report(s.ctx, []byte("one")))
	one := report()
	check(t, l.Put(s.ctx, "base", strings.NewReader("changed")))
	check(t, l.Report(s.ctx, []byte("two")))
	check(t, l.Done(s.ctx))
	equal(t, string(pull(t, s.reports(j, one.Seq))().Body), "two")
	equal(t, text(j.Get(s.ctx, 1, "base")), "changed")

	s.restart(0)
	check(t, j.Offer(s.ctx, "linux"))
	s.offer("next", "linux")
	equal(t, w.take().Job, "next")
	equal(t, s.story(j), "taken w1, said w1 one, said w1 two, done w1")
}

func TestAnOwnerHearsWhileItsJobIsStranded(t *testing.T) {
	s := newSite(t, long)
	report := pull(t, s.offer("j", "w").Reports(s.ctx, 0))
	await := func(kind Kind, attempt int) {
		for r := report(); r.Kind != kind || r.Attempt != attempt; r = report() {
		}
	}
	await(Stranded, 0)
	w := s.worker("w", 1)
	await(Taken, 1)
	w.cut()
	await(Stranded, 1)
	await(Stranded, 1)
	w.off.Store(false)
	await(Reached, 1)
	w.Close()
	await(Stranded, 0)
}

func TestAJobThatADrainingWorkerHandsBackGoesToAnother(t *testing.T) {
	s := newSite(t, long)
	s.offer("j", "linux")
	l := s.worker("a", 2, "linux").take()
	s.worker("b", 1, "linux")
	_, err := l.ask(s.ctx, request{Op: opSettle, entry: entry{Kind: Released}, Draining: true}) // ahead of any beat that says so
	check(t, err)
	report := pull(t, s.reports(s.owner.Job("j"), 0))
	equal(t, report().Kind, Taken)
	equal(t, report().Kind, Released)
	equal(t, report().Worker, "b")
}

func TestLiveReportsKeepTheirPlace(t *testing.T) {
	s := newSite(t, long)
	j := s.offer("j", "w")
	l := s.worker("w", 1).take()
	heard := make(chan Report)
	go func() {
		for r := range s.reports(j, 0) {
			select {
			case heard <- r:
			case <-s.ctx.Done():
			}
		}
	}()
	for listening := false; !listening; { // until then they are lost
		l.Live(nil)
		select {
		case r := <-heard:
			listening = r.Kind == Live
		case <-time.After(10 * time.Millisecond):
		}
	}
	for i := range 40 {
		if body := []byte{byte(i)}; i%2 == 0 {
			l.Live(body)
		} else {
			check(t, l.Report(s.ctx, body))
		}
	}
	for i := 0; i < 40; {
		if r := <-heard; len(r.Body) > 0 {
			equal(t, int(r.Body[0]), i)
			i++
		}
	}
}

func TestPayloadsPastAMessagesSizeSurviveRestarts(t *testing.T) {
	s := newSite(t, long)
	big := make([]byte, maxWorkers*maxHello+2*piece) // past the embedded server's limit
	_, _ = rand.NewChaCha8([32]byte{}).Read(big)
	body := big[:1<<20+1] // past the usual one
	j := s.offer("j", "w")
	check(t, j.Order(s.ctx, "task", body))
	l := s.worker("w", 1).take()
	equal(t, bytes.Equal(pull(t, l.Orders(s.ctx))().Body, body), true)
	check(t, l.Put(s.ctx, "changes", io.MultiReader(bytes.NewReader(big[:1<<20]), restarter{s}, bytes.NewReader(big[1<<20:]))))
	check(t, l.Report(s.ctx, body))
	report := pull(t, s.reports(j, 0))
	report()
	equal(t, bytes.Equal(report().Body, body), true)
	equal(t, text(j.Get(s.ctx, 1, "changes")) == string(big), true)
	check(t, j.Put(s.ctx, "empty", strings.NewReader("")))
	equal(t, text(l.Get(s.ctx, "empty")), "")
}

type restarter struct{ *site }

func (r restarter) Read([]byte) (int, error) {
	r.restart(0)
	return 0, io.EOF
}

func TestASilentWorkersJobGoesToAnother(t *testing.T) {
	s := newSite(t, short)
	a := s.worker("a", 1, "any")
	j := s.offer("j", "any")
	stale := a.take()
	b := s.worker("b", 1, "any")
	a.cut()
	current := b.take()
	check(t, current.Put(s.ctx, "changes", strings.NewReader("b's")))

	a.off.Store(false)
	s.ended(stale, ErrSuperseded)
	check(t, stale.Put(s.ctx, "changes", strings.NewReader("a's")))
	check(t, stale.Report(s.ctx, []byte("late")))
	_, err := stale.ask(s.ctx, request{Op: opSettle, entry: entry{Kind: Done}})
	is(t, err, ErrSuperseded)
	_, err = stale.Get(s.ctx, "base")
	is(t, err, ErrSuperseded)
	check(t, current.Done(s.ctx))
	equal(t, s.story(j), "taken a1, taken b2, said a1 late, done b2")
	equal(t, text(j.Get(s.ctx, 2, "changes")), "b's")
}

func TestWorkersKeepTheirJobsWhileTheHubIsAway(t *testing.T) {
	s := newSite(t, short)
	holder := s.worker("holder", 1, "any")
	j := s.offer("j", "any")
	l := holder.take()
	idle := s.worker("idle", 2, "any")
	holder.off.Store(true)
	s.restart(short + short/4)
	s.offer("first", "idle")
	equal(t, idle.take().Job, "first") // so the hub has had its chance to give j away
	holder.off.Store(false)
	check(t, l.Report(s.ctx, []byte("still here")))
	time.Sleep(short + short/4) // nothing must happen
	check(t, l.Context().Err())
	check(t, l.Done(s.ctx))
	equal(t, s.story(j), "taken holder1, said holder1 still here, done holder1")
}

func TestAProxysNotFoundEndsNoJob(t *testing.T) {
	s := newSite(t, long)
	j := s.offer("j", "w")
	l := s.worker("w", 1).take()
	s.unrouted.Store(4)
	s.restart(0)
	check(t, l.Done(s.ctx))
	equal(t, s.story(j), "taken w1, done w1")
}

func TestAWorkerThatDiedWithTheHubLosesItsJob(t *testing.T) {
	s := newSite(t, short)
	dead := s.worker("dead", 1, "any")
	s.offer("j", "any")
	dead.take()
	heir := s.worker("heir", 1, "any")
	dead.cut()
	s.restart(0)
	equal(t, heir.take().Attempt, 2)
}

func TestJobsComeBackAtOnce(t *testing.T) {
	s := newSite(t, long)
	token, secret, err := RosterOf(s.opts.Store).Invite("")
	check(t, err)
	j := s.offer("j", "any")
	w := s.worker("crashes", 1, "any")
	w.take()
	w.cut()
	w = s.worker("crashes", 1, "any")
	w.take()
	s.restart(0)
	_, err = w.Conn(s.ctx)
	check(t, err)
	w.Close()
	w = s.workerWith(secret, WorkerInfo{Name: "revoked", Slots: 1, Labels: []string{"any"}})
	l := w.take()
	check(t, RosterOf(s.opts.Store).Revoke(token.ID))
	s.ended(l, ErrToken)
	check(t, s.worker("last", 1, "any").take().Done(s.ctx))
	equal(t, s.story(j), "taken crashes1, released crashes1, taken crashes2, released crashes2, taken revoked3, released revoked3, taken last4, done last4")
}

func TestWorkSpreadsEvenlyAndFillsFreedSlots(t *testing.T) {
	s := newSite(t, long)
	hands := []*hand{s.worker("a", 2, "any"), s.worker("b", 2, "any"), s.worker("c", 2, "any")}
	var leases []*Lease
	for round := range 2 {
		for i := range hands {
			s.offer(fmt.Sprint(round, i), "any")
		}
		for _, h := range hands {
			leases = append(leases, h.take())
		}
	}
	s.offer("older", "b")
	s.offer("newer", "any")
	hands[0].Drain()
	check(t, leases[1].Done(s.ctx))
	equal(t, hands[1].take().Job, "older")
	check(t, leases[0].Done(s.ctx))
	check(t, s.owner.Job(leases[2].Job).End(s.ctx))
	s.ended(leases[2], ErrEnded)
	equal(t, s.hub.Load().Waiting(), 1) // a drains, and c has yet to let go
	check(t, leases[2].Release(s.ctx))
	equal(t, hands[2].take().Job, "newer")
}

func TestEndedAndForgottenJobsLeaveNothing(t *testing.T) {
	s := newSite(t, long)
	stored := func() (messages uint64) {
		storage := s.hub.Load().running.Load().storage
		log, err := storage.log.Info(s.ctx)
		check(t, err)
		queue, err := storage.queue.Info(s.ctx)
		check(t, err)
		return log.State.Msgs + queue.State.Msgs
	}
	j := s.offer("j", "w")
	l := s.worker("w", 1).take()
	check(t, l.Put(s.ctx, "changes", strings.NewReader("some")))
	check(t, j.End(s.ctx))
	is(t, l.Report(s.ctx, nil), ErrEnded)
	equal(t, stored(), 0)

	s.offer("forgotten", "nobody")
	s.opts.Keep = time.Nanosecond
	s.restart(0)
	s.hub.Load().running.Load().sweep()
	equal(t, stored(), 0)
	s.hub.Load().Close()
	idle := NewHub(s.opts)
	defer idle.Close()
	check(t, idle.Recover(context.Background()))
	equal(t, idle.running.Load(), nil)
}
