package turn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// The topics of notices.
const (
	topicDate      = "date"
	topicServer    = "server"
	topicCut       = "cut"
	topicBlank     = "blank"
	topicSchema    = "schema"
	topicRepeat    = "repeat"
	topicRetry     = "retry"
	topicCancel    = "cancel"
	topicMode      = "mode"
	topicRewind    = "rewind"
	topicFlow      = "flow"
	topicObjection = "objection"
	topicTeam      = "team"
)

// ErrClosed is the refusal of input to a session that has closed.
var ErrClosed = errors.New("the session is closed")

// Post is a letter from a person or from outside. It releases a held lead
// (rule 7), and starts a new job on a sub-agent that has none (rule 9).
type Post struct {
	Agent  string
	Letter chat.Letter
	// Notice, if set, is told to the agent with it.
	Notice string
}

func (in Post) happen(s *State) {
	switch a := s.addressee(in.Agent); {
	case a == nil, s.Posted[in.Letter.Key] != 0:
	case !s.listens(a):
		s.out.Err = errors.New("a flow takes messages only for a team or a step that is at work; open one of those")
	case a.Flow != nil && in.Letter.Images != nil:
		s.out.Err = errors.New("a team takes no images; save it as a file and name that")
	default:
		s.mention(a, "", in.Notice)
		s.instruct(a, in.Letter)
	}
}

// listens reports whether a letter would be read. Only its runner may give a
// flow, or one of its steps, a new turn.
func (s *State) listens(a *Agent) bool {
	if owner := s.Agents[a.Spec.Owner]; a.Flow == nil {
		return a.Open || owner == nil || owner.Flow == nil
	}
	return a.Open && a.Flow.Teams != nil
}

// ErrDelivered is the refusal to take back what a boundary has taken.
var ErrDelivered = errors.New("no typed message is waiting; the model has it already")

// TakeBack returns to a person what they typed and no boundary has taken.
type TakeBack struct{ Agent string }

func (in TakeBack) happen(s *State) {
	a := s.addressee(in.Agent)
	switch {
	case a == nil:
		return
	case !slices.ContainsFunc(a.Inbox, typed) || a.Remote.Job != "": // a worker is sent each at once
		s.out.Err = ErrDelivered
		return
	}
	s.returnTyped(a)
	s.touch(a)
	if a.Open && a.Steps == 0 && !a.Owed && a.Flow == nil && a.Hosting == "" && !slices.ContainsFunc(a.Inbox, func(l *Letter) bool { return !l.Quiet }) {
		s.endTurn(a, chat.Outcome{Status: chat.Interrupted, Cause: "a person took their message back"})
	}
}

func typed(l *Letter) bool { return l.From == chat.FromPerson }

// addressee returns the agent that a person's input names, or refuses it.
func (s *State) addressee(id string) *Agent {
	switch a := s.Agents[id]; {
	case s.closed:
		s.out.Err = ErrClosed
	case a == nil:
		s.out.Err = fmt.Errorf("this session has no agent %q", id)
	case a.ID != chat.Lead && !a.Open && !s.canWork(a):
		s.out.Err = fmt.Errorf("agent %s cannot take more work: its owner has ended", id)
	default:
		return a
	}
	return nil
}

// canWork reports whether a finished sub-agent can be given a new job.
func (s *State) canWork(a *Agent) bool {
	owner := s.Agents[a.Spec.Owner]
	return owner != nil && (owner.Open || owner.ID == chat.Lead) && s.Prompts[a.Prompt] != nil && s.lastJob(owner, a) != nil
}

func (s *State) lastJob(owner, child *Agent) *Job {
	for _, id := range slices.Backward(owner.Jobs) {
		if j := s.Jobs[id]; j.Agent == child.ID {
			return j
		}
	}
	return nil
}

// instruct posts a letter and sees that a turn is open to take it.
func (s *State) instruct(a *Agent, l chat.Letter) {
	s.post(a, l)
	if a.Open {
		return
	}
	if owner := s.Agents[a.Spec.Owner]; owner != nil {
		spec := s.lastJob(owner, a).JobSpec
		spec.Title, spec.Detached = title(l.Text), false
		s.startJob(owner, spec)
	}
	s.startTurn(a)
}

func (s *State) post(a *Agent, l chat.Letter) {
	l.ID, l.Text = s.Seq+1, valid(l.Text)
	s.emit(a, chat.Event{Type: chat.LetterPosted, Letter: &l})
	s.touch(a)
}

func (s *State) notify(a *Agent, topic, text string) {
	s.post(a, chat.Letter{From: chat.FromRuntime, Topic: topic, Text: text})
}

// deliver is rule 2: one event takes the letters and adds them to the transcript.
func (s *State) deliver(a *Agent) {
	if today := s.now.Format(time.DateOnly); a.Date != "" && a.Date != today {
		s.notify(a, topicDate, "The date is now "+today+".")
	}
	if len(a.Inbox) == 0 {
		return
	}
	letters := peopleFirst(a.Inbox)
	message, taken := s.pack(a, letters, a.room())
	ids := make([]int64, taken)
	for i := range ids {
		ids[i] = letters[i].ID
	}
	s.emit(a, chat.Event{Type: chat.LettersDelivered, Letters: ids, Message: &message})
}

func peopleFirst(letters []*Letter) []*Letter {
	rank := func(l *Letter) int {
		if l.From == chat.FromPerson {
			return 0
		}
		return 1
	}
	sorted := slices.Clone(letters)
	slices.SortStableFunc(sorted, func(a, b *Letter) int { return cmp.Compare(rank(a), rank(b)) })
	return sorted
}

// room is how many bytes of results may be appended now: half of what is
// free, since sizes are estimates and the model must be able to answer.
func (a *Agent) room() int { return max(a.Window-a.Tokens, 0) / 2 * chat.BytesPerToken }

func instructionTokens(letters []*Letter) (n int) {
	for _, l := range letters {
		if l.Instructs() {
			n += chat.Block{Text: l.Text, Images: l.Images}.Tokens()
		}
	}
	return n
}

// returnTyped hands back what a person typed and no boundary took.
func (s *State) returnTyped(a *Agent) { s.withdraw(a, typed) }

func (s *State) withdraw(a *Agent, which func(*Letter) bool) {
	e := chat.Event{Type: chat.LettersWithdrawn}
	for _, l := range a.Inbox {
		if !which(l) {
			continue
		}
		if e.Letters = append(e.Letters, l.ID); l.From == chat.FromPerson {
			e.Returned = append(e.Returned, l.Letter)
		}
	}
	if e.Letters != nil {
		s.emit(a, e)
	}
}

// clearInbox is the second half of rule 8.
func (s *State) clearInbox(a *Agent) {
	var results []string
	for _, l := range a.Inbox {
		if l.From == chat.FromJob {
			results = append(results, fmt.Sprintf("%s (%s)", l.Job, s.Jobs[l.Job].Outcome.Status))
		}
	}
	s.withdraw(a, func(l *Letter) bool { return l.From != chat.FromRuntime || !l.Quiet })
	if results != nil {
		s.mention(a, topicCancel, "Your work was cancelled. "+
			"These results were not delivered; the jobs tool can read them: "+strings.Join(results, ", ")+".")
	}
}

// valid makes text the same before and after it is stored, which keeps a
// resumed transcript's bytes the same.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
