package tui

import (
	"context"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/front/tui/editor"
)

const (
	// batchEvery bounds how often events redraw the frame, so that hundreds of
	// streaming agents leave the time for keys.
	batchEvery  = 40 * time.Millisecond
	batchEvents = 2048
)

// feed brings one session's events to the program in batches.
type feed struct {
	events chan *tutti.Event // closed after err is set
	err    error
	stop   context.CancelFunc
}

func (a *app) follow(after int64) {
	ctx, stop := context.WithCancel(a.ctx)
	f, events := &feed{events: make(chan *tutti.Event, batchEvents), stop: stop}, a.session.Events(ctx, after)
	go func() {
		defer close(f.events)
		for e, err := range events {
			if f.err = err; err != nil {
				return
			}
			select {
			case f.events <- e:
			case <-ctx.Done():
				return
			}
		}
	}()
	a.feed = f
	a.awaitEvents(f, time.Time{})
}

func (a *app) awaitEvents(f *feed, notBefore time.Time) {
	a.background(func() func() {
		first, open := <-f.events
		time.Sleep(time.Until(notBefore))
		batch := []*tutti.Event{first}
		for range len(f.events) {
			batch = append(batch, <-f.events)
		}
		return func() {
			switch {
			case f != a.feed: // of a session that was left
			case !open:
				a.failure = f.err
				a.quit()
			default:
				for _, e := range batch {
					a.apply(e)
				}
				a.awaitEvents(f, time.Now().Add(batchEvery))
			}
		}
	})
}

func (a *app) apply(e *tutti.Event) {
	lead := e.Agent == chat.Lead
	a.conversation.take(e)
	a.tree.Apply(e)
	a.conversation.show(e)
	for _, s := range a.screens {
		if r, ok := s.(*reader); ok {
			r.take(e)
		}
	}
	switch {
	case e.Type == chat.LettersWithdrawn:
		a.handBack(e)
	case e.Type == chat.ApprovalAsked, e.Type == chat.QuestionAsked:
		if len(a.tree.Asks) == 1 {
			a.alert("an agent needs you")
		}
	case lead && e.Type == chat.TurnStarted:
		a.limitTurn()
	case lead && e.Type == chat.TurnEnded:
		a.alert("the turn has ended")
	}
}

// handBack puts what no boundary took into the editor.
func (a *app) handBack(e *tutti.Event) {
	for i := len(e.Returned) - 1; i >= 0; i-- {
		a.editor.Restore(draftOf(e.Returned[i]))
	}
	if n := a.tree.Node(e.Agent); e.Returned != nil && n != a.subject() {
		a.tell(paint.Warning, n.Name()+" ended before it read your message, which is back in the editor")
	}
}

func draftOf(l chat.Letter) editor.Draft {
	draft := editor.Draft{Text: l.Text}
	rest := l.Text
	for _, image := range l.Images { // the editor finds an image's place by the name in its label
		name := "attached"
		if _, label, found := strings.Cut(rest, "[image "); found {
			name, rest, _ = strings.Cut(label, "]")
		}
		draft.Images = append(draft.Images, tutti.Image{Name: name, Data: image.Data})
	}
	return draft
}

// limitTurn has the configured timeout hold for the turn.
func (a *app) limitTurn() {
	if a.onHub() { // which sees to that
		return
	}
	session := a.session
	go func() { _, _ = session.Await(context.Background()) }() // its events say how it ended
}
