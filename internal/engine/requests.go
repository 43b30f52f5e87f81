package engine

import (
	"context"
	"errors"
	"time"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/turn"
)

func (w *writer) ask(ask turn.Ask) error {
	return w.withModel(ask, func(a *agent, m model.Model) func(context.Context) {
		if a.conversation == nil {
			a.conversation = m.Converse(ask.Prompt, w.cfg.Log.ID())
		}
		conversation, req := a.conversation, w.request(ask, &a.activity, true)
		req.Messages, req.Agent = a.transcript.Messages, asker{w.Engine, ask.Op, ask.Base}
		return func(ctx context.Context) {
			if reply, err := conversation.Reply(ctx, req); errors.Is(err, model.ErrAgain) {
				w.report(turn.Again{Op: ask.Op})
			} else if err != nil {
				w.requestFailed(ask, err, reply.Usage)
			} else {
				w.report(turn.Reply{Op: ask.Op, Reply: reply})
			}
		}
	})
}

// withModel has prepare take what it needs of the agent, on the writer's
// goroutine, and starts the work that it returns.
func (w *writer) withModel(ask turn.Ask, prepare func(*agent, model.Model) func(context.Context)) error {
	a, err := w.transcribed(ask.Agent, ask.Base)
	if err != nil {
		return err
	}
	if m, err := w.cfg.Host.Model(ask.Model, ask.Effort); err != nil { // such as a key that a resumed session no longer has
		w.start(a, func(context.Context) {
			w.requestFailed(ask, &chat.Failure{Kind: chat.UnknownModel, Message: err.Error()}, chat.Usage{})
		})
	} else {
		w.start(a, prepare(a, m))
	}
	return nil
}

func (e *Engine) request(ask turn.Ask, activity *activity, live bool) model.Request {
	return model.Request{Window: ask.Window, Used: ask.Used, Counted: ask.Counted, MaxOutput: ask.MaxOutput, HasFallback: ask.HasFallback, Notify: func(event chat.Event) {
		if activity.mark(); event.Type == chat.Retrying { // retries have their own limit
			// Stored first, so that readers get it before the next attempt's deltas.
			_ = e.Do(turn.Retrying{Op: ask.Op, Event: event}) // a failed engine cancels the request
			return
		}
		if live && event.Text != "" {
			event.Agent, event.Time = ask.Agent, time.Now()
			e.feed.publish(e.cfg.Log.ID(), []chat.Event{event})
		}
	}}
}

func (e *Engine) check(ctx context.Context, action turn.Check) {
	value, err := answer.Extract(ctx, action.Schema, action.Text)
	checked := turn.Checked{Op: action.Op, Value: value}
	if err != nil {
		checked.Problem = err.Error()
	}
	e.report(checked)
}

// requestFailed reports a failure. If the request was aborted, the machine ignores it.
func (e *Engine) requestFailed(ask turn.Ask, err error, spent chat.Usage) {
	e.report(turn.Failed{Op: ask.Op, Failure: asFailure(err), Usage: &spent})
}

func asFailure(err error) *chat.Failure {
	if failure, ok := errors.AsType[*chat.Failure](err); ok {
		return failure
	}
	return &chat.Failure{Kind: chat.Rejected, Message: err.Error()}
}
