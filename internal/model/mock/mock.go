// Package mock is a model that needs no key and no network, to try a set-up with.
package mock

import (
	"context"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/model"
)

// Provider and Ref name Echo.
const (
	Provider = "mock"
	Ref      = Provider + "/echo"
)

// maxEcho keeps a summary shorter than what it sums up.
const maxEcho = 4 << 10

// Echo answers with what it was last told, and calls no tool.
type Echo struct{}

// Window implements model.Model.
func (Echo) Window() int { return 200_000 }

// Rates implements model.Model. It is free.
func (e Echo) Rates(int) (model.Rates, bool) { return model.Rates{MaxOutput: e.Window()}, true }

// Converse implements model.Model.
func (e Echo) Converse(*chat.Prompt, string) model.Conversation { return e }

// Reply implements model.Conversation.
func (Echo) Reply(_ context.Context, req model.Request) (chat.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	told := last.Text()
	for _, b := range last.Blocks {
		if b.Instruction {
			told = chat.Instruction(b).Text
		}
	}
	return chat.Reply{Message: chat.Say(chat.Assistant, "You said: "+excerpt.Ends(told, maxEcho)), Stop: chat.Finished}, nil
}
