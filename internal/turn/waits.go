package turn

import (
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// Wait answers its call with a job's result, once there is one. With no Job it
// answers once no awaited job is left, and the results arrive as letters.
type Wait struct{ JobCall }

func (in Wait) happen(s *State) {
	if in.Job == "" {
		if a, c := s.running(in.Caller); c != nil {
			s.wait(a, c, "")
		}
	} else if a, c, j := s.subject(in.JobCall); j != nil {
		s.wait(a, c, j.ID)
	}
}

func (s *State) wait(a *Agent, c *Call, job string) {
	a.landed(c)
	s.emit(a, chat.Event{Type: chat.CallWaiting, Call: c.Key, Job: job})
	s.touch(a)
}

func (a *Agent) waitsFor(j *Job) bool {
	return slices.ContainsFunc(a.Calls, func(c Call) bool { return c.Stage == Waiting && c.Job == j.ID })
}

// releaseWaits is rule 6. It answers every waiting call that need wait no more.
func (s *State) releaseWaits(a *Agent) {
	if a.Waiting == 0 || a.running > 0 {
		return
	}
	// Another job's failure is no reason to give up on this one.
	spokenTo := slices.ContainsFunc(a.Inbox, func(l *Letter) bool { return l.Urgent && l.From != chat.FromJob })
	calls := a.Calls
	for i := range calls {
		c := &calls[i]
		if c.Stage != Waiting {
			continue
		}
		switch j := s.Jobs[c.Job]; {
		case j != nil && j.End != 0:
			s.collect(a, c, j, 0)
		case j != nil && spokenTo:
			s.say(a, c, "Job %s is still running. You have a message; the result will follow.", j.ID)
		case j == nil && a.Awaited == 0:
			s.say(a, c, "No awaited job is running.")
		case j == nil && a.hasUrgent():
			s.say(a, c, "Jobs still running: %d. You have a message; their results will follow.", a.Awaited)
		}
	}
}

// collect answers a call with an ended job's result, unless that was delivered.
func (s *State) collect(a *Agent, c *Call, j *Job, offset int) {
	letter := a.letterOf(j)
	if letter == nil {
		s.say(a, c, `Job %s has already ended (%s), and you were told. Action "read" shows its result.`, j.ID, j.Outcome.Status)
		return
	}
	s.returnResult(a, c, j, letter.Text, offset)
}

func (s *State) returnResult(a *Agent, c *Call, j *Job, text string, offset int) {
	limit := max(a.room()/a.Unanswered, minHead)
	failed := j.Outcome.Status != chat.Done && j.Outcome.Status != chat.Cancelled
	s.answer(a, c, chat.Block{Text: j.render(text, offset, limit), Failed: failed}, a.letterOf(j))
}

func (a *Agent) letterOf(j *Job) *Letter {
	if i, found := slices.BinarySearchFunc(a.Inbox, j.End, func(l *Letter, id int64) int { return int(l.ID - id) }); found {
		return a.Inbox[i]
	}
	return nil
}

// Read answers its call with a job's result, or with its progress.
type Read struct {
	JobCall
	Offset int
	// Ended says that Text is the job's result, from the log. Otherwise the
	// job was open when the caller looked, and Text is its output so far.
	Ended bool
	Text  string
}

func (in Read) happen(s *State) {
	switch a, c, j := s.subject(in.JobCall); {
	case j == nil:
	case in.Ended:
		s.returnResult(a, c, j, in.Text, in.Offset)
	case j.End != 0:
		s.collect(a, c, j, in.Offset)
	case j.Kind == chat.AgentJob:
		s.say(a, c, "Job %s is %s, and has made %d requests. Its result will come to you.", j.ID, s.condition(j), s.Agents[j.Agent].Steps)
	default:
		s.say(a, c, "Job %s is %s. Its result will come to you. Output so far:\n%s", j.ID, s.condition(j), in.Text)
	}
}
