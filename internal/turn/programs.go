package turn

import (
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// An installed program does a whole turn within one request. These inputs
// arrive while that is under way.

// Worked is a chat.ProgramWorked event. Of an abandoned request, only what it
// cost and how to resume it are kept.
type Worked struct {
	Op
	Event chat.Event
}

func (in Worked) happen(s *State) {
	if s.asker(in.Op) != nil || in.Event.Program != nil || in.Event.Usage != nil {
		s.emit(s.Agents[in.Agent], in.Event)
	}
}

// Again ends a request that has no reply yet. The agent is at its boundary again.
type Again struct{ Op }

func (in Again) happen(s *State) { s.billed(in.Op, nil) }

// Relay is a program's own call that the gate did not let run. Unless it is
// refused at once, with an error, a chat.ApprovalAnswered under Key follows.
type Relay struct {
	Op
	Key      string
	Approval chat.Approval
	// Ask says that a person may allow it.
	Ask bool
}

func (in Relay) happen(s *State) {
	a, c := s.asker(in.Op), &Call{Key: in.Key, Name: in.Approval.Tool, Args: in.Approval.Args}
	switch reason := in.Approval.Reason; {
	case a == nil:
		s.out.Err = errors.New("the turn was interrupted")
	case !in.Ask:
		s.turnDown(a, c, reason, nil)
		s.out.Err = errors.New(reason)
	case !s.settings.Attended:
		s.turnDown(a, c, reason+Unattended, &in.Approval)
		s.out.Err = errors.New(reason + Unattended)
	default:
		s.askApproval(a, c, in.Approval)
	}
}

// Unask withdraws a relayed request that the program no longer waits for.
type Unask struct{ Caller }

func (in Unask) happen(s *State) {
	if a, c := s.askingCall(in.Caller); c != nil {
		s.settle(a, c, "")
	}
}

func (c Call) relaying() bool { return c.Stage == Asking && chat.Relayed(c.Key) }

// relaying reports whether an agent's program waits for a person.
func (a *Agent) relaying() bool { return slices.ContainsFunc(a.Calls, Call.relaying) }

// unrelay withdraws the requests of a program that is being stopped.
func (s *State) unrelay(a *Agent) {
	for i := range a.Calls {
		if a.Calls[i].relaying() {
			s.settle(a, &a.Calls[i], "")
		}
	}
}
