package turn

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// A remote agent does a whole turn on a worker, within one errand. Its letters
// stay in its inbox until the worker has taken them, and each of its requests
// needs a slot and is paid for like any other.

// Delegate has a worker do an agent's turn, or goes on following the one that
// does. It is safe to repeat. A [Returned] answers it.
type Delegate struct {
	Op
	Prompt *chat.Prompt
	Base   int64
	// Depth is how deep its own sub-agents may nest.
	Depth int
}

// Funded answers a [Fund]. Problem is empty if the request may begin.
type Funded struct {
	Caller
	MaxOutput int
	Problem   string
}

func (Delegate) action() {}
func (Funded) action()   {}

func (a *Agent) delegating() bool { return a.asking && a.doing == delegating }

func (a *Agent) awaitsWorker() bool { return a.delegating() && a.Remote.Attempt == 0 }

func (s *State) delegate(a *Agent) {
	if a.Remote.Job == "" {
		s.deliver(a)
	}
	s.do(Delegate{Op: s.begin(a, delegating), Prompt: s.Prompts[a.Prompt], Base: a.Base, Depth: max(s.settings.MaxDepth-s.nesting(a), 0)})
}

// Mail returns the letters that a remote agent has not answered. The worker
// tells it of the mode and the date, which may differ there.
func (a *Agent) Mail() (letters []chat.Letter) {
	for _, l := range slices.Concat(a.Unseen, a.Inbox) {
		if l.From != chat.FromRuntime || l.Topic != topicMode && l.Topic != topicDate {
			letters = append(letters, l.Letter)
		}
	}
	return letters
}

// Reported is news of a job on the workers, which Event.Remote names. Of a job
// that is over, only what it cost is kept.
type Reported struct {
	Op
	Event chat.Event
}

func (in Reported) happen(s *State) {
	a, e := s.Agents[in.Agent], in.Event
	if a.Remote.Job != e.Remote.Job && (a.Remote.Job != "" || s.asker(in.Op) == nil) {
		s.chargeAbandoned(in.Op, e.Usage)
		return
	}
	if e.Type == chat.LettersDelivered {
		taken := slices.DeleteFunc(slices.Clone(a.Inbox), func(l *Letter) bool { return !slices.Contains(e.Letters, l.ID) })
		if len(taken) == 0 { // an earlier attempt took them
			return
		}
		e.Message = new(s.render(a, taken, 0))
	}
	s.emit(a, e)
}

// Returned is the end of a Delegate. With the status CutOff, the turn goes on as a new job.
type Returned struct {
	Op
	Outcome chat.Outcome
}

func (in Returned) happen(s *State) {
	a := s.answered(in.Op)
	if a == nil {
		return
	}
	s.stopStarving(a)
	s.unrelay(a)
	switch o := in.Outcome; o.Status {
	case chat.Done:
		s.emit(a, chat.Event{Type: chat.Replied, Message: new(chat.Say(chat.Assistant, valid(o.Text))), Stop: chat.Finished})
	case chat.CutOff:
		s.emit(a, chat.Event{Type: chat.RemoteMoved, Remote: &chat.Remote{}, Text: valid(o.Cause)})
		s.mention(a, "", "An earlier attempt at this was cut off. The files may hold some of its work.")
	default:
		s.endTurn(a, chat.Outcome{Status: o.Status, Cause: valid(o.Cause), Failure: o.Failure, Text: valid(o.Text)})
	}
}

// Rest gives up a remote agent's slot while no worker has its label (rule 10). Its next [Fund] waits for one.
type Rest struct{ Op }

func (in Rest) happen(s *State) {
	if a := s.asker(in.Op); a != nil {
		s.release(a)
	}
}

// Fund sets aside what a request on a worker may cost, until an [Unfund] with
// the same Key. A [Funded] follows once the budget covers it.
type Fund struct {
	Op
	Key  string
	Need chat.Need
}

func (in Fund) caller() Caller { return Caller{in.Agent, in.Key} }

func (in Fund) happen(s *State) {
	switch a := s.asker(in.Op); {
	case a == nil:
	case in.Need.Unpriced && s.Bounds.MaxCostUSD > 0:
		s.do(Funded{Caller: in.caller(), Problem: unpriced(in.Need.Model)})
	default:
		a.needs = append(a.needs, in)
		s.touch(a)
	}
}

func (s *State) fund(a *Agent) {
	if len(a.needs) > 0 && !s.acquire(a) {
		return
	}
	a.needs = slices.DeleteFunc(a.needs, func(f Fund) bool {
		if s.Bounds.MaxCostUSD == 0 {
			s.do(Funded{Caller: f.caller()})
			return true
		}
		input := float64(f.Need.Prompt) * f.Need.Input
		tokens, enough := s.allowance(a, Rates{Output: f.Need.Output, MaxOutput: f.Need.MaxOutput}, s.free()-input)
		if enough {
			s.budget.reserved[f.caller().reservation()] = input + float64(tokens)*f.Need.Output
			s.do(Funded{Caller: f.caller(), MaxOutput: tokens})
		}
		return enough
	})
	if len(a.needs) == 0 {
		s.stopStarving(a)
	} else {
		s.starve(a)
	}
}

// Unfund hands back what a Fund set aside, or withdraws it.
type Unfund struct{ Caller }

func (in Unfund) happen(s *State) {
	a := s.Agents[in.Agent]
	a.needs = slices.DeleteFunc(a.needs, func(f Fund) bool { return f.Key == in.Call })
	s.unreserve(in.reservation())
	s.touch(a)
}

func untaken(j *Job, a *Agent) string {
	return fmt.Sprintf("timed out: no worker with the label %q took it within its deadline of %v; 'tutti workers' lists them", a.Spec.On, j.Deadline)
}
