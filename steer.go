package tutti

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/turn"
)

// steer applies an input that is no reason to store a new session.
func (s *Session) steer(input turn.Input) error {
	s.steering.RLock()
	defer s.steering.RUnlock()
	return s.engine.Choose(input)
}

// Answer answers the approval_asked event that has this agent and call.
func (s *Session) Answer(agent, call string, answer Answer) error {
	if !slices.Contains([]Answer{Deny, AllowOnce, AllowSession, AllowAlways}, answer) {
		return usage(fmt.Errorf("%q is not an answer; use deny, once, session or always", answer))
	}
	if err := s.runtime.seat.allowsAnswer(answer); err != nil {
		return err
	}
	by, rule := turn.Caller{Agent: agent, Call: call}, ""
	s.engine.Inspect(func(state *turn.State) {
		if request := state.Asking(by); request != nil {
			rule = request.Rule
		}
	})
	if answer == AllowAlways && rule != "" { // first, so that the very next call finds it
		if err := s.host.Store.Grant(s.host.Places.Root, rule); err != nil {
			return err
		}
	}
	return s.steer(turn.Answer{Caller: by, Answer: answer})
}

// Respond answers the question_asked event that has this agent and call. Empty
// text declines it.
func (s *Session) Respond(agent, call, text string) error {
	if len(text) > turn.MaxResultBytes {
		return usage(fmt.Errorf("the answer is over %d KiB; save it as a file and name that instead", turn.MaxResultBytes>>10))
	}
	return s.steer(turn.Response{Caller: turn.Caller{Agent: agent, Call: call}, Text: text})
}

// TakeBack withdraws what was sent to an agent and still waits for a boundary.
// A withdrawn event returns it. If nothing waits, the error is ErrDelivered.
func (s *Session) TakeBack(agent string) error { return s.steer(turn.TakeBack{Agent: agent}) }

// SetMode changes the mode of the whole tree. It holds for every call that has
// not started; those that wait for approval are judged again.
func (s *Session) SetMode(mode string) error {
	if err := s.runtime.seat.allowsMode(strings.ToLower(mode)); err != nil {
		return err
	}
	s.steering.Lock()
	defer s.steering.Unlock()
	change, err := s.host.SetMode(strings.ToLower(mode))
	if err != nil {
		return usage(err)
	}
	return s.engine.Choose(change)
}

// SetModel moves the lead, and the sub-agents that it starts from now on, to
// another model. A request under way is abandoned and sent anew.
func (s *Session) SetModel(ref string) error {
	target, err := s.host.Target(ref)
	if err != nil {
		return usage(err)
	}
	return s.steer(turn.SetModel{Target: target})
}

// SetEffort is SetModel for one of Efforts, or with "" the configured one.
func (s *Session) SetEffort(effort string) error {
	if effort = strings.ToLower(effort); effort != "" && !slices.Contains(Efforts, effort) {
		return usage(fmt.Errorf("there is no effort %q; use %s", effort, strings.Join(Efforts, ", ")))
	}
	return s.steer(turn.SetModel{Effort: &effort})
}

// Compact has the lead's transcript summarised as soon as the lead has no
// request or call under way. focus, if not empty, says what matters. It ends in
// a transcript_started or a not_compacted event.
func (s *Session) Compact(focus string) error {
	err := s.steer(turn.CompactNow{Focus: focus})
	if errors.Is(err, turn.ErrNothingToCompact) {
		return usage(err)
	}
	return err
}

// Aside puts a side question to the lead's model, which sees the transcript but
// leaves it as it is. An aside event brings the answer.
func (s *Session) Aside(question string) error {
	if _, err := (Input{Text: question}).post(); err != nil {
		return usage(err)
	}
	return s.engine.Do(turn.Aside{Question: question})
}

// ShellCommand is a command that a person typed.
type ShellCommand struct {
	Text string
	// Unlock asks to run it outside Repo Lock.
	Unlock bool
	// Approved says that the person has seen a GateError's request, and agrees.
	Approved bool
}

// Shell takes a command through the gate like any agent's, and starts it as a
// job of the lead's. The lead gets the result with its next request, and no turn
// opens for it. If the gate holds it back, the error is a *GateError.
func (s *Session) Shell(ctx context.Context, command ShellCommand) error {
	if strings.TrimSpace(command.Text) == "" {
		return usage(errors.New("the command is empty"))
	}
	s.steering.RLock()
	defer s.steering.RUnlock()
	return s.engine.Command(ctx, command.Text, command.Unlock, command.Approved)
}
