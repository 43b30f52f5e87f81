package model

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/chat"
)

// ErrAgain ends a request with no reply, to have it made again: with a new
// share of the budget, and under the mode as it is then.
var ErrAgain = errors.New("the request must be made again")

// Agent is the maker of a request, as an installed program needs it. Such a
// model runs its own tools, so one request is a whole turn.
type Agent interface {
	// Standing says how the agent stands now.
	Standing() Standing
	// Record stores a chat.ProgramWorked event.
	Record(chat.Event)
	// Refer stores that the gate held a call back and, with ask set, puts it to
	// a person. The error is why it may not run. With neither that nor an
	// approval, the call must go through the gate again.
	Refer(ctx context.Context, request chat.Approval, ask bool) (approved bool, err error)
}

// Standing is how an Agent stands.
type Standing struct {
	ID   string
	Spec chat.AgentSpec
	// LeadModel is the model of the session's lead.
	LeadModel string
	// Base is the event that its transcript starts with.
	Base int64
	// Grants holds the rules that a person approved for the session.
	Grants  []string
	Program chat.ProgramSession
	Remote  chat.Remote
}
