package channel

import (
	"context"
	"errors"
	"strings"
	"time"
)

// mail is a stored message. Once it is handled it has no In, and stays only so
// that a redelivery is known.
type mail struct {
	Key  string    `json:"key"`
	Came time.Time `json:"came"`
	In   *Inbound  `json:"in,omitempty"`
	// Reply is all that a stale message gets, or a stranger's. What a stranger said is not stored.
	Reply string `json:"reply,omitempty"`
	// Folder holds its files.
	Folder string `json:"folder,omitempty"`
}

// thread says where the messages of a place go.
type thread struct {
	Session string `json:"session,omitempty"`
	// Dir is where its next session starts.
	Dir string `json:"dir,omitempty"`
}

// accept stores a message that is for us. It waits for nothing but the store.
func (b *bridge) accept(ctx context.Context, in Inbound) error {
	m := mail{Key: in.key(), Came: time.Now(), In: &in}
	if _, seen, err := b.mail.Get(m.Key); seen || err != nil {
		return err
	}
	l := b.lines[in.Place.Channel]
	heard, err := b.door.admits(in.who())
	switch {
	case err != nil:
	case !heard:
		if m.Reply, heard, err = b.door.meet(in, l.traits); heard && err == nil {
			l.say("paired " + in.who())
		}
		m.In = &Inbound{Place: in.Place}
	case !in.Addressed:
		_, heard, err = b.threads.Get(in.Place.String())
	case !strings.HasPrefix(in.Text, l.traits.Prefix): // a command is no reason to listen to all that follows
		_, err = b.threads.Add(in.Place.String(), thread{})
	}
	if err = errors.Join(err, b.door.spend(in, l.traits)); err != nil {
		return err
	}
	if heard && m.Reply == "" && in.stale {
		m.Reply = staleReply
	}
	if heard || m.Reply != "" {
		if err := b.mail.Put(m.Key, m); err != nil {
			return err
		}
		b.enqueue(ctx, m)
	}
	if in.Sent.IsZero() {
		return nil
	}
	return b.track(in.Place, in.Sent, heard)
}

// enqueue has each place's messages handled in order, and places side by side.
func (b *bridge) enqueue(ctx context.Context, m mail) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := m.In.Place
	waiting, working := b.queues[place]
	if b.queues[place] = append(waiting, m); working {
		return
	}
	b.workers.Go(func() {
		for m, ok := b.next(place); ok && ctx.Err() == nil; m, ok = b.next(place) {
			b.handle(ctx, m)
		}
	})
}

func (b *bridge) next(place Place) (mail, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := b.queues[place]
	if len(waiting) == 0 {
		delete(b.queues, place)
		return mail{}, false
	}
	b.queues[place] = waiting[1:]
	return waiting[0], true
}
