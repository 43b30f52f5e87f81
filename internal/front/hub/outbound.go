package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

const (
	sendTimeout = 10 * time.Second
	// A failure is tried again after a second, then twice as long each time.
	longestPause = 5 * time.Minute
	giveUpAfter  = 24 * time.Hour
)

// notice is an event that a webhook has yet to be sent.
type notice struct {
	ID      string          `json:"id"`
	Webhook string          `json:"webhook"`
	Session string          `json:"session"`
	Queued  time.Time       `json:"queued"`
	Body    json.RawMessage `json:"body"`
}

// cursor is how far an open session's events have been put in the outbox.
type cursor struct {
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
}

// outbox sends events to webhooks: each at least once, and in order.
type outbox struct {
	*Server
	notices tutti.Records[notice]
	cursors tutti.Records[cursor]
	wake    chan struct{}
}

// openOutbox takes in the events that a crash kept from it.
func (s *Server) openOutbox() error {
	runtime := s.hub.Runtime()
	o := &outbox{s, tutti.RecordsOf[notice](runtime, "hub.notice"), tutti.RecordsOf[cursor](runtime, "hub.cursor"), make(chan struct{}, 1)}
	s.outbox = o
	left, err := o.cursors.All()
	for _, c := range left {
		for e, err := range runtime.LogAfter(tutti.Summary{ID: c.Session}, c.Seq) {
			if err == nil && notable(e) {
				_, err = o.enqueue(c.Session, e)
			}
			if !errors.Is(err, tutti.ErrNoSession) {
				s.complain("reading the events for webhooks", err)
			}
		}
		o.forget(c.Session)
	}
	return err
}

func notable(e *tutti.Event) bool {
	return slices.Contains(WebhookEvents, string(e.Type)) && (e.Type != chat.TurnEnded || e.Agent == tutti.Lead)
}

// note queues an event if it is notable, and moves its session's cursor there.
// It keeps a cursor only while a webhook listens.
func (o *outbox) note(e *tutti.Event) {
	listened, err := o.enqueue(e.Session, e)
	if listened && err == nil {
		err = o.cursors.Put(e.Session, cursor{e.Session, e.Seq})
	}
	o.complain("queueing an event for webhooks", err)
}

func (o *outbox) forget(session string) {
	_, kept, err := o.cursors.Get(session)
	if kept {
		_, err = o.cursors.Delete(session)
	}
	o.complain("queueing an event for webhooks", err)
}

func (o *outbox) enqueue(session string, e *tutti.Event) (listened bool, err error) {
	hooks, err := o.webhooks.table.All()
	for _, hook := range hooks {
		if listened = listened || hook.URL != ""; !notable(e) || !slices.Contains(hook.Events, string(e.Type)) {
			continue
		}
		id := fmt.Sprintf("%s_%d_%s", session, e.Seq, hook.Name)
		body, err := json.Marshal(object{"type": e.Type, "timestamp": e.Time, "session": session, "data": e})
		if err == nil {
			_, err = o.notices.Add(id, notice{id, hook.Name, session, time.Now(), body})
		}
		if err != nil {
			return listened, err
		}
		select {
		case o.wake <- struct{}{}:
		default:
		}
	}
	return listened, err
}

// backoff is when a webhook that failed is tried next.
type backoff struct {
	pause time.Duration
	until time.Time
}

// run sends until ctx ends. A webhook that fails holds up only its own notices.
func (o *outbox) run(ctx context.Context) {
	backoffs := map[string]*backoff{}
	for ctx.Err() == nil {
		waiting, err := o.notices.All()
		o.complain("reading the events for webhooks", err)
		o.counts.unsent.Store(int64(len(waiting)))
		queues := map[string][]notice{}
		for _, n := range waiting {
			queues[n.Webhook] = append(queues[n.Webhook], n)
		}
		var sending sync.WaitGroup
		for name, queue := range queues {
			if backoffs[name] == nil {
				backoffs[name] = &backoff{}
			}
			if b := backoffs[name]; !time.Now().Before(b.until) {
				sending.Go(func() { o.sendAll(ctx, queue, b) })
			}
		}
		sending.Wait()
		var again <-chan time.Time
		if len(waiting) > 0 || err != nil {
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
		case <-o.wake:
		case <-again:
		}
	}
}

func (o *outbox) sendAll(ctx context.Context, queue []notice, b *backoff) {
	for _, n := range queue {
		retry, err := o.send(ctx, n)
		switch {
		case err != nil && ctx.Err() != nil:
			return
		case retry && time.Since(n.Queued) < giveUpAfter:
			o.complain("the webhook "+n.Webhook+" is tried again later", err)
			b.pause = min(max(2*b.pause, time.Second), longestPause)
			b.until = time.Now().Add(b.pause)
			return
		}
		b.pause = 0
		o.complain("the webhook "+n.Webhook+" did not get "+n.ID, err)
		_, err = o.notices.Delete(n.ID)
		o.complain("noting what the webhook "+n.Webhook+" got", err)
	}
}

func (o *outbox) send(ctx context.Context, n notice) (retry bool, err error) {
	hook, found, err := o.webhooks.table.Get(n.Webhook)
	if !found || hook.URL == "" {
		return err != nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(n.Body))
	if err != nil {
		return false, err
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {n.ID}, "Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {hook.sign(n.ID, timestamp, n.Body)},
	}
	client := http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return true, failure.Err // a URL may hold a secret
	}
	_ = response.Body.Close() // only the status counts
	status := response.StatusCode
	if status < http.StatusMultipleChoices {
		return false, nil
	}
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests,
		fmt.Errorf("it answered with status %d", status)
}
