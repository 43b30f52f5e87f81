package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/turn"
)

// Errand is a remote agent's turn, as the host that follows it needs it. Each
// event given to Record has its Remote set.
type Errand interface {
	model.Agent
	// Mail returns the letters that the agent has not answered, and a channel
	// that tells when those, or the mode, may have changed.
	Mail() (letters []chat.Letter, changed <-chan struct{})
	// Fund waits until the budget covers a request. Call release once its cost is recorded.
	Fund(context.Context, chat.Need) (_ chat.Grant, release func(), err error)
	// Rest gives up the agent's slot during wait, and then waits for one again.
	Rest(ctx context.Context, wait func() error) error
	// Show passes a live event to the readers.
	Show(chat.Event)
	// Return stores how the turn ended.
	Return(chat.Outcome) error
}

// Brief is what a remote agent's turn starts from.
type Brief struct {
	Prompt   *chat.Prompt
	Messages []chat.Message
	// Depth is how deep its own sub-agents may nest.
	Depth int
}

type errand struct {
	asker
	mail chan struct{}
}

func (w *writer) delegate(action turn.Delegate) error {
	a, err := w.transcribed(action.Agent, action.Base)
	if err != nil {
		return err
	}
	a.mail = make(chan struct{}, 1)
	brief, errand := Brief{action.Prompt, a.transcript.Messages, action.Depth}, errand{asker{w.Engine, action.Op, action.Base}, a.mail}
	w.start(a, func(ctx context.Context) { w.cfg.Host.Delegate(ctx, brief, errand) })
	return nil
}

func (r errand) Record(event chat.Event) {
	_ = r.engine.Do(turn.Reported{Op: r.op, Event: event}) // a failed engine cancels the errand
}

func (r errand) Mail() (letters []chat.Letter, changed <-chan struct{}) {
	r.engine.Inspect(func(s *turn.State) { letters = s.Agents[r.op.Agent].Mail() })
	if r.engine.Do() != nil { // none may leave before it is stored
		return nil, r.mail
	}
	return letters, r.mail
}

func (r errand) Fund(ctx context.Context, need chat.Need) (chat.Grant, func(), error) {
	by, answer := turn.Caller{Agent: r.op.Agent, Call: rand.Text()}, make(chan turn.Funded, 1)
	r.engine.funding.Store(by, answer)
	defer r.engine.funding.Delete(by)
	release := func() { r.engine.report(turn.Unfund{Caller: by}) }
	r.engine.report(turn.Fund{Op: r.op, Key: by.Call, Need: need})
	select {
	case funded := <-answer:
		if funded.Problem != "" {
			return chat.Grant{}, nil, errors.New(funded.Problem)
		}
		return chat.Grant{MaxOutput: funded.MaxOutput}, release, nil
	case <-ctx.Done():
		release()
		return chat.Grant{}, nil, ctx.Err()
	}
}

func (r errand) Rest(ctx context.Context, wait func() error) error {
	r.engine.report(turn.Rest{Op: r.op})
	if err := wait(); err != nil {
		return err
	}
	_, release, err := r.Fund(ctx, chat.Need{})
	if err == nil {
		release()
	}
	return err
}

func (e *Engine) funded(action turn.Funded) {
	if answer, waits := e.funding.Load(action.Caller); waits {
		answer.(chan turn.Funded) <- action
	}
}

func (r errand) Show(event chat.Event) {
	event.Agent, event.Time = r.op.Agent, time.Now()
	r.engine.Publish(event)
}

func (r errand) Return(outcome chat.Outcome) error {
	return r.engine.Do(turn.Returned{Op: r.op, Outcome: outcome})
}
