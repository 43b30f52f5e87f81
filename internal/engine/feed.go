package engine

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/tutti/tutti/internal/chat"
)

// maxBacklog is how far a reader may fall behind before it is left to catch up
// from the store. Only live events are lost that way.
const maxBacklog = 1 << 15

// feed passes events to readers. A slow reader never delays the session.
type feed struct {
	mu      sync.Mutex
	seq     int64 // of the last stored event published
	readers []*reader
	ended   bool
	err     error
}

type reader struct {
	wake    chan struct{}
	skipped int64 // events up to here are only in the store
	backlog []*chat.Event
}

func (f *feed) publish(session string, events []chat.Event) {
	if len(events) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range events {
		events[i].Session = session
	}
	for _, r := range f.readers {
		if len(r.backlog) > maxBacklog {
			r.backlog, r.skipped = nil, f.seq
		}
		for i := range events {
			r.backlog = append(r.backlog, &events[i])
		}
		signal(r.wake)
	}
	f.seq = max(f.seq, events[len(events)-1].Seq)
}

func (f *feed) end(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended, f.err = true, err
	for _, r := range f.readers {
		signal(r.wake)
	}
}

func (f *feed) join() *reader {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &reader{wake: make(chan struct{}, 1), skipped: f.seq}
	f.readers = append(f.readers, r)
	return r
}

func (f *feed) leave(r *reader) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = slices.DeleteFunc(f.readers, func(other *reader) bool { return other == r })
}

// Events yields every stored event after a number, once and in order, with the
// live events from now on among them. It ends when the session has closed.
// Range over it once, and do not change the events.
func (e *Engine) Events(ctx context.Context, after int64) iter.Seq2[*chat.Event, error] {
	r := e.feed.join()
	return func(yield func(*chat.Event, error) bool) {
		defer e.feed.leave(r)
		for {
			e.feed.mu.Lock()
			backlog, skipped, ended, err := r.backlog, r.skipped, e.feed.ended, e.feed.err
			r.backlog = nil
			e.feed.mu.Unlock()
			if after < skipped && !e.catchUp(after, skipped, yield) {
				return
			}
			after = max(after, skipped)
			for _, event := range backlog {
				if event.Seq != 0 && event.Seq <= after {
					continue
				}
				if after = max(after, event.Seq); !yield(event, nil) {
					return
				}
			}
			if !ended {
				select {
				case <-r.wake:
					continue
				case <-ctx.Done():
					err = context.Cause(ctx)
				}
			}
			if err != nil {
				yield(nil, err)
			}
			return
		}
	}
}

func (e *Engine) catchUp(after, until int64, yield func(*chat.Event, error) bool) bool {
	for event, err := range e.cfg.Log.Events("", after) {
		if err == nil && event.Seq > until {
			break
		}
		if !yield(event, err) || err != nil {
			return false
		}
	}
	return true
}
