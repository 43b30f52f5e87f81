// Package model is how an agent reaches a language model.
//
// A reply counts only with its terminal event. Whatever can be retried is
// retried here, so an error from [Conversation.Reply] is final for that model.
package model

import (
	"context"

	"github.com/tutti/tutti/internal/chat"
)

// Model is one model at one provider. It is safe for concurrent use.
type Model interface {
	// Window is the context size in tokens.
	Window() int
	// Rates is the most that a request with a prompt of that size can cost.
	// It reports false if a price is unknown; a free model has rates of 0.
	Rates(promptTokens int) (Rates, bool)
	// Converse starts a transcript. Requests with one cacheKey are routed to
	// one cache, where the provider works that way.
	Converse(prompt *chat.Prompt, cacheKey string) Conversation
}

// Rates bound the cost of one attempt at a request.
type Rates struct {
	// Input and Output are in USD per token. Input is the dearest way in which
	// the prompt can be billed.
	Input, Output float64
	// MaxOutput is the highest Request.MaxOutput that has an effect. It is never 0.
	MaxOutput int
}

// MinOutput is the lowest Request.MaxOutput that every provider takes.
const MinOutput = 16

// Conversation sends one transcript as it grows, encoding each message once.
// The same prompt and messages always give the same bytes, in any process.
type Conversation interface {
	// Reply asks for the next message. An abandoned call may still be
	// returning when the next begins. The error is a *chat.Failure, unless ctx
	// ended. The ids of the reply's calls are unique in the transcript.
	//
	// Each attempt's cost is told once: in the Usage of the chat.Retrying event
	// that follows it, or else in that of the reply, also beside an error.
	Reply(ctx context.Context, req Request) (chat.Reply, error)
}

// Request is one step of a Conversation.
type Request struct {
	// Messages is the whole transcript. It extends that of the request before.
	Messages []chat.Message
	// Window is the context size as far as it is known now, and Used how much
	// of it the prompt and Messages take, in tokens. They bound the output.
	Window, Used int
	// Counted is the part of Used that the provider has counted. The rest is an estimate.
	Counted int
	// MaxOutput caps each attempt's output, thinking included; 0 adds no cap.
	MaxOutput int
	// ShareUSD, if set, is where an installed program that can stops with ErrAgain.
	ShareUSD float64
	// HasFallback shortens the retries: another model stands ready.
	HasFallback bool
	// Agent is nil unless the request is a step of an agent's turn.
	Agent Agent
	// Notify receives the deltas and the chat.Retrying events, on the caller's
	// goroutine. Only Type and the payload are set.
	Notify func(chat.Event)
}
