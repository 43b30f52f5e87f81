package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"math"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

// lastEventsWithin is how long after Close the stream may take to catch up.
const lastEventsWithin = 2 * time.Second

// follower reads a session's events from a hub, through any number of connections.
type follower struct {
	*remote
	after atomic.Int64
	// A connection that begins in the middle of a reply has lost some of its live
	// events. So an agent's are passed on only once it is known to be between
	// replies: from an event after head. With a nil heard, all are.
	head  int64
	heard map[string]bool
}

// Events connects before it returns, so that it misses no live event of what is sent next.
func (r *remote) Events(ctx context.Context, after int64) iter.Seq2[*tutti.Event, error] {
	f := &follower{remote: r}
	f.after.Store(after)
	live, stop := context.WithCancel(ctx)
	unhook := context.AfterFunc(r.leaving, func() {
		if f.finished() {
			stop()
		} else { // the stream has the last live events, which the log lacks
			time.AfterFunc(lastEventsWithin, stop)
		}
	})
	stream, err := f.connect(live, r.joined)
	return func(yield func(*tutti.Event, error) bool) {
		defer f.home.Hub.silent.Store(false) // nobody is left to find that it is over
		defer unhook()
		defer stop()
		for {
			if err == nil {
				if err = f.read(stream, yield); err == nil {
					return
				}
			}
			if live.Err() != nil || !isLost(err) {
				break
			}
			stream, err = f.reconnect(live)
		}
		if ctx.Err() == nil && r.leaving.Err() != nil {
			err = f.drain(ctx, yield)
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (f *follower) finished() bool { return f.leaving.Err() != nil && f.after.Load() >= f.Seq() }

func (f *follower) connect(ctx context.Context, midway bool) (stream io.ReadCloser, err error) {
	ctx, hangUp := context.WithCancel(ctx)
	watched := &watched{silence: time.AfterFunc(3*KeepAlive, hangUp), hangUp: hangUp}
	err = f.reviveFor(ctx, func(session which) (err error) {
		watched.body, err = f.home.Hub.open(ctx, operationNamed("session.events"), eventsIn{session, f.after.Load()})
		f.home.Hub.silent.Store(timedOut(err))
		return err
	})
	if err == nil && midway {
		var now standing
		if now, err = ask[standing](ctx, f.home, "session.standing", which{f.ID()}); err != nil {
			err = &lostError{f.home.Hub.URL, err}
		}
		f.head, f.heard = now.Seq, map[string]bool{}
	}
	if err != nil {
		return nil, errors.Join(err, watched.Close())
	}
	return watched, nil
}

func (f *follower) reconnect(ctx context.Context) (stream io.ReadCloser, err error) {
	missed := "" // who was last said to be away
	select {     // so that a hub which hangs up at once is not called in a loop
	case <-time.After(firstPause):
	case <-ctx.Done():
	}
	err = persist(ctx, math.MaxInt64, isLost, func() (err error) {
		if stream, err = f.connect(ctx, true); !isLost(err) || ctx.Err() != nil || missed != "" {
			return err
		}
		if missed = "the hub"; fromWorker(err) {
			missed = f.home.Hub.Peer()
			f.warn("lost " + missed + "; trying again")
		} else {
			f.warn("lost the hub at " + f.home.Hub.URL + "; trying again")
		}
		return err
	})
	if err == nil && missed != "" {
		f.warn(missed + " is back")
	}
	return stream, err
}

// read returns nil only if yield wants no more, or there is no more.
func (f *follower) read(stream io.ReadCloser, yield func(*tutti.Event, error) bool) error {
	defer func() { _ = stream.Close() }() // only read
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		data, isData := bytes.CutPrefix(line, []byte("data: "))
		var e struct {
			tutti.Event
			failure
		}
		if err == nil && isData {
			err = json.Unmarshal(data, &e)
		}
		switch {
		case err != nil:
			return &lostError{f.home.Hub.URL, err}
		case !isData:
		case e.Error != nil:
			return e.Error
		case f.wants(&e.Event) && !yield(&e.Event, nil), f.finished():
			return nil
		}
	}
}

func (f *follower) wants(e *tutti.Event) bool {
	if e.Type == chat.Warned {
		f.passOn(e)
		return false
	}
	if e.Seq == 0 {
		return f.heard == nil || f.heard[e.Agent]
	}
	f.after.Store(e.Seq)
	f.reached(e.Seq)
	switch e.Type {
	case chat.Replied, chat.Retrying, chat.TurnStarted, chat.LettersDelivered, chat.CallEnded:
		if f.heard != nil && e.Seq > f.head {
			f.heard[e.Agent] = true
		}
	}
	return true
}

// passOn gives a warning once, though each connection begins with the earlier ones.
func (f *follower) passOn(warning *tutti.Event) {
	var fresh bool
	f.locked(func() {
		if fresh = warning.Time.After(f.warned); fresh {
			f.warned = warning.Time
		}
	})
	if fresh {
		f.warn(warning.Text)
	}
}

// drain yields the stored events up to where the session stood at Close.
func (f *follower) drain(ctx context.Context, yield func(*tutti.Event, error) bool) error {
	for last := f.Seq(); f.after.Load() < last; {
		page, err := items(ask[list[*tutti.Event]](ctx, f.home, "session.log", logIn{which{f.ID()}, f.after.Load(), int(min(last-f.after.Load(), defaultPage))}))
		if len(page) == 0 {
			return err
		}
		for _, e := range page {
			if f.after.Store(e.Seq); !yield(e, nil) {
				return nil
			}
		}
	}
	return nil
}

// watched is a stream that is hung up when the hub has been silent for too long.
type watched struct {
	body    io.ReadCloser
	silence *time.Timer
	hangUp  context.CancelFunc
}

func (w *watched) Read(p []byte) (int, error) {
	w.silence.Reset(3 * KeepAlive)
	return w.body.Read(p)
}

func (w *watched) Close() error {
	w.silence.Stop()
	if w.hangUp(); w.body == nil {
		return nil
	}
	return w.body.Close()
}
