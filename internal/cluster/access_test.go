package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestAWorkerHasOnlyItsOwnSubjects(t *testing.T) {
	s := newSite(t, long)
	s.worker("other", 1)
	conn, err := s.worker("w", 1).Conn(s.ctx)
	check(t, err)
	violations := make(chan error, 1)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err })
	violates := func(what string, err error) {
		check(t, err)
		select {
		case err := <-violations:
			is(t, err, nats.ErrPermissionViolation)
		case <-s.ctx.Done():
			t.Fatalf("a worker may %s", what)
		}
	}
	for _, subject := range []string{toWorker("other", "wake"), fromWorker("other", "ask"), newsOf("j"), "tutti.x.log.y", "$JS.API.STREAM.LIST", "$SYS.REQ.SERVER.PING", "_INBOX.x"} {
		violates("publish on "+subject, conn.Publish(subject, nil))
		_, err := conn.SubscribeSync(subject)
		violates("subscribe to "+subject, err)
	}
	for _, subject := range []string{">", "to.>", "to.*.>", "*.w.>"} {
		_, err := conn.SubscribeSync(subject)
		violates("subscribe to "+subject, err)
	}

	hub, err := s.hub.Load().reach("other")
	check(t, err)
	misled, err := hub.SubscribeSync(toWorker("other", "answer.x"))
	check(t, err)
	check(t, hub.Flush())
	check(t, conn.PublishRequest(fromWorker("w", "ask"), misled.Subject, pack(request{Op: opBeat}, nil)))
	_, err = conn.ask(s.ctx, request{Op: opBeat}, patience)
	check(t, err)
	check(t, hub.Flush())
	if _, err := misled.NextMsg(time.Millisecond); err == nil {
		t.Error("the hub answered on another worker's subject")
	}
}

func TestAWorkerHasOnlyItsOwnJobs(t *testing.T) {
	s := newSite(t, long)
	j := s.offer("theirs", "other")
	check(t, j.Order(s.ctx, "task", []byte("secret")))
	check(t, j.Put(s.ctx, "base", strings.NewReader("secret")))
	theirs := s.worker("other", 1).take()
	s.offer("mine", "w")
	w := s.worker("w", 1)
	mine := w.take()
	for _, g := range []grant{theirs.grant, {Job: "theirs"}, {"theirs", mine.Lease, 1}} {
		for _, op := range []op{opHear, opGet, opSay, opPut, opSettle, opEnd, opState, opOffer, opWorkers} {
			_, err := talk{w.link, g}.ask(s.ctx, request{Op: op, Label: "w", entry: entry{Key: "blob base", Kind: Done}})
			is(t, err, ErrEnded)
		}
	}
	for _, op := range []op{opEnd, opOffer, opWorkers} {
		_, err := mine.ask(s.ctx, request{Op: op})
		equal(t, isRefusal(err), true)
	}
	_, err := mine.ask(s.ctx, request{Op: opSay, entry: entry{Kind: Done, By: &attempt{Worker: "other", Number: 7}}})
	check(t, err)
	check(t, mine.Done(s.ctx))
	equal(t, s.story(s.owner.Job("mine")), "taken w1, said w1, done w1")
	check(t, theirs.Done(s.ctx))
	equal(t, s.story(j), "taken other1, done other1")
}

func TestAJoinTokenMakesNoOwner(t *testing.T) {
	s := newSite(t, long)
	_, secret, err := RosterOf(s.opts.Store).Invite("")
	check(t, err)
	_, err = Dial(s.ctx, s.with(secret))
	equal(t, isRefusal(err), true)
}
