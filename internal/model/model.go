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
	// Converse starts a transcript. Requests with one cacheKey are routed to
	// one cache, where the provider works that way.
	Converse(prompt *chat.Prompt, cacheKey string) Conversation
}

// Conversation sends one transcript as it grows, encoding each message once.
// The same prompt and messages always give the same bytes, in any process.
type Conversation interface {
	// Reply asks for the next message. An abandoned call may still be
	// returning when the next begins. The error is a *chat.Failure, unless ctx
	// ended. The ids of the reply's calls are unique in the transcript.
	Reply(ctx context.Context, req Request) (chat.Reply, error)
}

// Request is one step of a Conversation.
type Request struct {
	// Messages is the whole transcript. It extends that of the request before.
	Messages []chat.Message
	// Window is the context size as far as it is known now, and Used how much
	// of it the prompt and Messages take, in tokens. They bound the output.
	Window, Used int
	// HasFallback shortens the retries: another model stands ready.
	HasFallback bool
	// Notify receives the deltas and the chat.Retrying events, on the caller's
	// goroutine. Only Type and the payload are set.
	Notify func(chat.Event)
}
