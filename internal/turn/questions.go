package turn

import (
	"errors"
	"strings"

	"github.com/tutti/tutti/internal/chat"
)

// Question is a call that asks a person. Like a request for approval, it blocks
// only its caller, and ends with its turn.
type Question struct {
	Caller
	chat.Question
}

func (in Question) happen(s *State) {
	switch a, c := s.running(in.Caller); {
	case c == nil:
	case !s.settings.Questions:
		s.refuse(a, c, "Nobody is there to answer. Decide for yourself, and say what you assumed.")
	default:
		a.landed(c)
		s.emit(a, chat.Event{Type: chat.QuestionAsked, Call: c.Key, Question: &in.Question})
		s.touch(a)
	}
}

// Inquiry is a question from the server that a call is waiting for. The call
// stays in flight, so that a crash does not have it sent again.
type Inquiry struct {
	Caller
	chat.Question
}

func (in Inquiry) happen(s *State) {
	a, c := s.running(in.Caller)
	if c == nil || c.aborted || !s.settings.Questions {
		s.out.Err = errors.New("nobody is there to answer")
		return
	}
	c.inquiring, in.Text = true, valid(in.Text)
	s.emit(a, chat.Event{Type: chat.QuestionAsked, Call: c.Key, Question: &in.Question})
}

// Asks reports whether the call waits for a person.
func (c *Call) Asks() bool { return c.Stage == Asking || c.inquiring && c.running }

// Response is a person's answer to a question. Blank text declines it.
type Response struct {
	Caller
	Text string
}

func (in Response) happen(s *State) {
	switch a, c := s.askingCall(in.Caller); {
	case s.closed:
		s.out.Err = ErrClosed
	case c == nil || c.Approval != nil:
		s.out.Err = ErrNotAsking
	case a.Flow != nil || c.inquiring:
		c.inquiring = false
		s.note(a, c.Key, in.Text)
	case strings.TrimSpace(in.Text) == "":
		s.say(a, c, "The person chose not to answer. Decide for yourself, and say what you assumed.")
	default:
		s.say(a, c, "The person answered: %s", in.Text)
	}
}
