package turn

import (
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// ErrNotAsking is the refusal of an answer that nobody is waiting for.
var ErrNotAsking = errors.New("that call is not waiting for an answer")

// Gated is a call that the gate did not let run.
type Gated struct {
	Caller
	Approval chat.Approval
	// Ask says that a person may allow it.
	Ask bool
}

func (in Gated) happen(s *State) {
	switch a, c := s.running(in.Caller); {
	case c == nil:
	case !in.Ask:
		s.turnDown(a, c, in.Approval.Reason, nil)
	case c.aborted || !s.settings.Attended:
		s.turnDown(a, c, in.Approval.Reason+Unattended, &in.Approval)
	default:
		a.landed(c)
		s.askApproval(a, c, in.Approval)
	}
}

// Unattended follows the reason for a request that could not be put to anyone.
const Unattended = ", which needs approval, and nobody is there to give it"

// SaidNo follows the reason for a request that was denied.
const SaidNo = ", and a person said no"

func (s *State) askApproval(a *Agent, c *Call, request chat.Approval) {
	request.Reason, request.Rule, request.Patch = valid(request.Reason), valid(request.Rule), valid(request.Patch)
	s.emit(a, chat.Event{Type: chat.ApprovalAsked, Call: c.Key, Approval: &request})
	s.touch(a)
}

// turnDown refuses a call. unasked is the request that nobody was there to answer.
func (s *State) turnDown(a *Agent, c *Call, reason string, unasked *chat.Approval) {
	gist := excerpt.Line(chat.Block{Name: c.Name, Args: c.Args}.Gist(), 200)
	s.emit(a, chat.Event{Type: chat.CallRefused, Call: c.Key, Text: valid(gist + ": " + reason), Approval: unasked})
	if a.Flow == nil && !chat.Relayed(c.Key) {
		s.refuse(a, c, "Refused: %s. Do not try to get around this. Go on without it, and say what you could not do.", reason)
	}
}

// Answer is a person's answer to a request for approval. It is the only way to
// grant one: no letter can (rule 11).
type Answer struct {
	Caller
	Answer chat.Answer
}

// Asking returns the request that a call is waiting on, if it is.
func (s *State) Asking(by Caller) *chat.Approval {
	if _, c := s.askingCall(by); c != nil {
		return c.Approval
	}
	return nil
}

// askingCall returns a call that still waits for a person, if any.
func (s *State) askingCall(by Caller) (*Agent, *Call) {
	if a := s.Agents[by.Agent]; a != nil {
		if c := a.call(by.Call); c != nil && c.Asks() {
			return a, c
		}
	}
	return nil, nil
}

func (in Answer) happen(s *State) {
	request := s.Asking(in.Caller)
	switch {
	case s.closed:
		s.out.Err = ErrClosed
		return
	case request == nil:
		s.out.Err = ErrNotAsking
		return
	}
	a := s.Agents[in.Agent]
	s.settle(a, a.call(in.Call), in.Answer)
	if request.Rule == "" || in.Answer != chat.AllowSession && in.Answer != chat.AllowAlways {
		return
	}
	for _, other := range s.inOrder() { // those who asked the same need not be answered one by one
		for i := range other.Calls {
			if c := &other.Calls[i]; c.Approval != nil && c.Approval.Rule == request.Rule {
				s.settle(other, c, chat.AllowOnce)
			}
		}
	}
}

// settle ends a request. With no answer, the call goes through the gate again.
func (s *State) settle(a *Agent, c *Call, answer chat.Answer) {
	request := c.Approval
	s.emit(a, chat.Event{Type: chat.ApprovalAnswered, Call: c.Key, Answer: answer})
	a.next = 0
	s.touch(a)
	if answer == chat.Deny {
		s.turnDown(a, c, request.Reason+SaidNo, nil)
	}
}

// applyRequest applies a request to a person that no model's call stands behind, or its answer.
func (s *State) applyRequest(a *Agent, e *chat.Event) {
	switch e.Type {
	case chat.ApprovalAsked, chat.QuestionAsked:
		open := slices.DeleteFunc(slices.Clone(a.Calls), func(c Call) bool { return c.Stage != Asking })
		a.Calls = append(open, Call{Key: e.Call, Stage: Asking, Approval: e.Approval})
		if e.Approval != nil {
			a.Calls[len(open)].Name, a.Calls[len(open)].Args = e.Approval.Tool, e.Approval.Args
		}
	case chat.Noted, chat.ApprovalAnswered:
		if c := a.call(e.Call); c != nil {
			s.grantFor(c.Approval, e.Answer)
			c.Stage, c.Approval = Answered, nil
		}
	}
}
