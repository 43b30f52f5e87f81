package outside

import (
	"context"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/tool/shell"
)

const (
	// stepBytes bounds what is stored of a call's arguments, and of its result.
	stepBytes = 16 << 10
	// answerBytes bounds what a program says between two calls.
	answerBytes = 4 << 20
)

// Turn is what a program is asked to do, and how it is watched.
type Turn struct {
	// Start starts the program, with more arguments and variables.
	Start     func(args, env []string) (*shell.Program, error)
	Dir, Root string
	// Confined says that Repo Lock holds the process, inside which no sandbox of its own works.
	Confined bool
	// Briefing is its part of the system prompt.
	Briefing string
	// Tools names those of tutti's tools whose like it may have.
	Tools  []string
	Effort string
	// BudgetUSD, if set, is where it stops, with model.ErrAgain.
	BudgetUSD float64
	// Messages is the whole transcript, and Session what the program has of it.
	Messages []chat.Message
	Session  chat.ProgramSession
	// Throwaway says that the session will not be resumed.
	Throwaway bool
	// Notify receives deltas, retries and chat.ProgramWorked events, on the caller's goroutine.
	Notify func(chat.Event)
	// Permit decides on a call, given as tutti's own tool would take it where
	// there is one. It returns the arguments to run with, or why it may not run.
	Permit func(ctx context.Context, call chat.Block) (args string, err error)
}

// Run has the program do a turn, and returns its answer. If it has lost its
// session, it is told the history in a new one.
func (p Program) Run(ctx context.Context, t Turn) (answer string, err error) {
	r := &run{Program: p, Turn: t, calls: map[string]chat.Block{}}
	if answer, err = r.do(ctx); err == nil || t.Session.ID == "" || r.opened || ctx.Err() != nil {
		return answer, err
	}
	r = &run{Program: p, Turn: t, calls: map[string]chat.Block{}}
	r.forget()
	return r.do(ctx)
}

// run is one process of a program. Its methods are what the protocols share.
type run struct {
	Program
	Turn
	pipe
	opened bool // it has named its session
	lost   bool // it had worked in a session that is gone
	said   strings.Builder
	calls  map[string]chat.Block // under way, by id
}

// forget gives up a session that cannot be resumed.
func (r *run) forget() {
	r.lost, r.Session = r.Session.Told >= len(r.Messages), chat.ProgramSession{Of: r.Session.Of}
}

func (r *run) record(e chat.Event) {
	e.Type = chat.ProgramWorked
	r.Notify(e)
}

func (r *run) open(id string) {
	if r.opened = true; id != r.Session.ID {
		r.Session.ID = id
		r.record(chat.Event{Program: new(r.Session)})
	}
}

// underway notes that the program has the prompt, as its first response to it proves.
func (r *run) underway() {
	if r.opened && r.Session.Told != len(r.Messages) {
		r.Session.Told = len(r.Messages)
		r.record(chat.Event{Program: new(r.Session)})
	}
}

// stream shows text that is still being written. It is kept only by say.
func (r *run) stream(kind chat.EventType, text string) {
	r.underway()
	r.Notify(chat.Event{Type: kind, Text: text})
}

func (r *run) say(text string) {
	r.underway()
	r.said.WriteString(excerpt.Head(text, max(answerBytes-r.said.Len(), 0)))
}

// step stores what has been said on the way, and the calls that follow it.
func (r *run) step(calls ...chat.Block) {
	r.underway()
	message := chat.Message{Role: chat.Assistant}
	if text := r.said.String(); strings.TrimSpace(text) != "" {
		message = chat.Say(chat.Assistant, text)
	}
	r.said.Reset()
	for _, call := range calls {
		if len(call.Args) > stepBytes {
			call.Args = encode(object{"command": excerpt.Ends(strings.TrimPrefix(call.Gist(), call.Name+" "), stepBytes)})
		}
		call.Type, r.calls[call.ID] = chat.CallBlock, call
		message.Blocks = append(message.Blocks, call)
	}
	if message.Blocks != nil {
		r.record(chat.Event{Message: &message})
	}
}

// result stores how a call ended, once.
func (r *run) result(id, text string, failed bool) {
	if call, ok := r.calls[id]; ok {
		delete(r.calls, id)
		call.Type, call.Text, call.Failed = chat.ResultBlock, excerpt.Ends(text, stepBytes), failed
		r.record(chat.Event{Result: &call})
	}
}

// spend counts what a session's running total has grown by. One that has shrunk began anew.
func (r *run) spend(total chat.Usage) {
	before, grown := r.Session.Spent, total
	if !r.opened || total == before || total.Tokens() == 0 && total.CostUSD == 0 && !total.Unpriced {
		return
	}
	if total.Tokens() >= before.Tokens() && total.CostUSD >= before.CostUSD {
		grown = chat.Usage{
			Input: max(total.Input-before.Input, 0), Output: max(total.Output-before.Output, 0),
			CacheRead: max(total.CacheRead-before.CacheRead, 0), CacheWrite: max(total.CacheWrite-before.CacheWrite, 0),
			CostUSD: total.CostUSD - before.CostUSD, Unpriced: total.Unpriced,
		}
	}
	r.Session.Spent = total
	r.record(chat.Event{Program: new(r.Session), Usage: &grown})
}

func (r *run) retry(message string, retry chat.Retry) {
	r.Notify(chat.Event{Type: chat.Retrying, Retry: &retry, Failure: r.failure(chat.ServerError, message)})
}

func (r *run) failure(kind chat.FailureKind, message string) *chat.Failure {
	message = r.Name + ": " + excerpt.Ends(strings.TrimSpace(message), 1000)
	if r.Confined && strings.Contains(strings.ToLower(message), "permission denied") {
		message += ". If Repo Lock kept it from a file of its own, add that to programs." + r.Key() + ".write in config.yaml"
	}
	return &chat.Failure{Kind: kind, Message: message, Retryable: kind == chat.ServerError || kind == chat.RateLimited}
}

// failed classifies a failure by the HTTP status behind it, so that a fallback model can take over.
func (r *run) failed(status int, message string) *chat.Failure {
	switch {
	case status == 401 || status == 403:
		return r.failure(chat.Unauthorized, fmt.Sprintf("%s; run %s by itself and log in", strings.TrimRight(message, ". \n"), r.Command))
	case status == 429:
		return r.failure(chat.RateLimited, message)
	case status >= 500:
		return r.failure(chat.ServerError, message)
	}
	return r.failure(chat.Rejected, message)
}
