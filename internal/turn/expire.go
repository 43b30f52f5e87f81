package turn

import "github.com/tutti/tutti/internal/chat"

// Expire ends a wait for a person: a request for approval is denied, and a question declined.
type Expire struct {
	Caller
	// Why is a clause for the model, such as "nobody answered within 1h".
	Why string
}

func (in Expire) happen(s *State) {
	switch a, c := s.askingCall(in.Caller); {
	case s.closed:
		s.out.Err = ErrClosed
	case c == nil:
		s.out.Err = ErrNotAsking
	case c.Approval != nil:
		reason := c.Approval.Reason
		s.emit(a, chat.Event{Type: chat.ApprovalAnswered, Call: c.Key, Answer: chat.Deny, Text: in.Why})
		a.next = 0
		s.touch(a)
		s.turnDown(a, c, reason+", and "+in.Why, nil)
	case a.Flow != nil || c.inquiring:
		c.inquiring = false
		s.note(a, c.Key, "")
	default:
		s.say(a, c, "The question is withdrawn: %s. Decide for yourself, and say what you assumed.", in.Why)
	}
}
