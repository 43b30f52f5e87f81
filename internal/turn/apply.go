package turn

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// maxRefused bounds the list of refused calls; the log has them all.
const maxRefused = 100

// Apply changes the state as an event says. It decides nothing. An event that
// refers to a damaged one is passed over.
func (s *State) Apply(e *chat.Event) {
	s.Seq = e.Seq
	if e.Type == chat.AgentStarted {
		s.addAgent(e)
	}
	a := s.Agents[e.Agent]
	if a == nil {
		return
	}
	if e.Usage != nil {
		a.Usage.Add(*e.Usage)
		a.Spent.Add(*e.Usage)
		s.Usage.Add(*e.Usage)
	}
	if e.Remote != nil {
		a.Remote = *e.Remote
	}
	switch s.witness(a, e); e.Type {
	case chat.PromptStored:
		s.Prompts[e.Prompt.ID] = e.Prompt
	case chat.BoundsSet:
		s.Bounds = *e.Bounds
	case chat.WorkLanded:
		if a.Open {
			a.Landings += e.Text + "\n"
		}
	case chat.TranscriptStarted:
		s.applyTranscript(a, e)
	case chat.WindowLearnt:
		a.Window = e.Window
	case chat.TodosSet:
		a.Todos = e.Todos
	case chat.TurnStarted, chat.TurnParked, chat.TurnWoke, chat.TurnEnded:
		s.applyTurn(a, e)
	case chat.LetterPosted, chat.LettersDelivered, chat.Restated, chat.LettersWithdrawn:
		s.applyLetters(a, e)
	case chat.Replied:
		s.applyReply(a, e)
	case chat.CallStarted, chat.CallWaiting, chat.CallEnded, chat.ApprovalAsked, chat.ApprovalAnswered, chat.QuestionAsked:
		if a.Flow != nil {
			s.applyFlow(a, e)
		} else if chat.Relayed(e.Call) {
			s.applyRequest(a, e)
		} else {
			s.applyCall(a, e)
		}
	case chat.ProgramWorked:
		a.Program = *cmp.Or(e.Program, &a.Program)
	case chat.FlowStarted, chat.StepReported, chat.Noted:
		s.applyFlow(a, e)
	case chat.Damaged: // it may have said that a call started, which must then not run again
		if i := slices.IndexFunc(a.Calls, func(c Call) bool { return c.Stage == Pending }); i >= 0 && a.Calls[i].Effect == chat.Writes {
			a.Calls[i].Stage = Started
		}
	case chat.CallRefused:
		if len(s.Refused) < maxRefused {
			s.Refused = append(s.Refused, e.Text)
		}
	case chat.JobStarted, chat.JobDetached, chat.JobRetried, chat.JobEnded:
		s.applyJob(a, e)
	}
}

func (s *State) addAgent(e *chat.Event) {
	if s.Agents[e.Agent] == nil {
		s.Agents[e.Agent] = &Agent{ID: e.Agent}
	}
	a := s.Agents[e.Agent]
	a.Spec = *e.Spec
	if owner := s.Agents[a.Spec.Owner]; owner != nil {
		a.Depth = owner.Depth + 1
	}
}

func (s *State) applyTranscript(a *Agent, e *chat.Event) {
	start := e.Transcript
	a.Target, a.Prompt = Target{start.Model, start.Window}, start.Prompt
	if start.Keep {
		return
	}
	a.Base, a.Tokens, a.Counted, a.Replies = e.Seq, 0, 0, 0
	if p := s.Prompts[a.Prompt]; p != nil {
		a.Tokens, a.Date = p.Tokens(), p.Date
	}
	if e.Message != nil {
		a.Tokens += e.Message.Tokens()
		a.Owed = !start.Settled
	}
	if start.Rewind != nil {
		s.applyRewind(a, e)
	}
}

func (s *State) applyRewind(a *Agent, e *chat.Event) {
	s.Last, s.Refused = nil, nil
	a.Held, a.Owed, a.Unseen, a.Todos, a.Steps = true, false, nil, e.Todos, 0
	for _, l := range e.Transcript.Rewind.Unanswered {
		a.Unseen = append(a.Unseen, &Letter{Letter: l})
	}
	for _, m := range e.Transcript.Rewind.Messages {
		if a.Tokens += m.Tokens(); m.Role == chat.Assistant {
			a.Replies++
		}
	}
}

const timedTurns = 100

func (s *State) applyTurn(a *Agent, e *chat.Event) {
	a.Parked = e.Type == chat.TurnParked
	switch e.Type {
	case chat.TurnStarted:
		a.Open, a.Held, a.Steps, a.Spent = true, false, 0, chat.Usage{}
		if a.Hosting = cmp.Or(e.Job, a.Hosting); a.ID == chat.Lead {
			s.Refused = nil
			s.Turns = append(s.Turns[max(len(s.Turns)+1-timedTurns, 0):], chat.Span{From: e.Time})
		}
		if s.Jobs[a.Hosting] == nil { // its start is damaged
			a.Hosting = ""
		}
	case chat.TurnEnded:
		a.Open, a.Blank, a.Unfinished, a.Remote = false, false, false, chat.Remote{}
		a.Answer, a.Landings, a.Told, a.Repeats = "", "", nil, Repeats{}
		if e.Outcome.Status == chat.Done {
			a.Schema = nil
		}
		if j := s.Jobs[a.Hosting]; j != nil && j.End != 0 {
			a.Hosting = ""
		}
		if a.ID == chat.Lead {
			s.Last, a.Held = e.Outcome, e.Outcome.Status != chat.Done
			if last := len(s.Turns) - 1; last >= 0 {
				s.Turns[last].To = e.Time
			}
		}
	}
}

func (s *State) applyLetters(a *Agent, e *chat.Event) {
	switch e.Type {
	case chat.LetterPosted:
		s.applyPost(a, e)
	case chat.LettersWithdrawn:
		a.remove(e.Letters)
	default:
		for _, l := range a.remove(e.Letters) {
			a.Unseen = append(a.Unseen, l)
			if l.From != chat.FromRuntime {
				a.Failures = nil // with news, the same call may now succeed
			}
			if l.Instructs() {
				a.Relapses = 0
			}
		}
		a.Tokens += e.Message.Tokens()
		if e.Type == chat.LettersDelivered {
			a.Owed, a.Hosting = true, ""
		}
	}
}

func (s *State) applyPost(a *Agent, e *chat.Event) {
	l := e.Letter
	a.Inbox = append(a.Inbox, &Letter{Letter: *l, Urgent: !l.Quiet})
	if l.Key != "" {
		s.Posted[l.Key] = e.Seq
	}
	if l.Instructs() && (!a.Open || l.Schema != nil) {
		a.Schema = l.Schema
	}
	switch l.Topic {
	case topicDate:
		a.Date = e.Time.Format(time.DateOnly)
	case topicServer:
		if j := s.Jobs[l.Job]; j != nil {
			j.Doubted = true
		}
	case topicCut, topicBlank, topicSchema, topicObjection:
		if a.Told == nil {
			a.Told = map[string]int{}
		}
		a.Told[l.Topic]++
	}
}

// remove takes letters out of the inbox and returns them.
func (a *Agent) remove(ids []int64) (removed []*Letter) {
	ids = slices.Sorted(slices.Values(ids))
	a.Inbox = slices.DeleteFunc(a.Inbox, func(l *Letter) bool {
		_, found := slices.BinarySearch(ids, l.ID)
		if found {
			removed = append(removed, l)
		}
		return found
	})
	return removed
}

func (s *State) applyReply(a *Agent, e *chat.Event) {
	a.Steps++
	a.Replies++
	a.Unseen, a.Owed, a.Remote = nil, e.Stop == chat.Paused, chat.Remote{}
	if a.Tokens += e.Message.Tokens(); e.Usage != nil && e.Usage.Tokens() > e.Usage.Output {
		a.Tokens, a.Counted = e.Usage.Tokens(), e.Usage.Tokens()
	}
	a.Reply, a.Calls, a.Waiting, a.Asking = e.Seq, nil, 0, 0
	for i, b := range e.Message.Calls() {
		a.Calls = append(a.Calls, Call{
			Key: chat.CallKey(e.Seq, i), ID: b.ID, Name: b.Name, Args: b.Args, Effect: effect(s.Prompts[a.Prompt], b.Name),
		})
	}
	a.Unanswered = len(a.Calls)

	text := e.Message.Text()
	if a.Unfinished {
		text = a.Answer + text
	}
	if a.Blank = strings.TrimSpace(text) == ""; !a.Blank {
		a.Answer = text
	}
	a.Unfinished = e.Stop == chat.Cut && a.Calls == nil && !a.Blank
}

// effect returns a tool's effect. A call to an unknown tool only fails.
func effect(p *chat.Prompt, name string) chat.Effect {
	if p != nil {
		if t, has := p.Tool(name); has {
			return t.Effect
		}
	}
	return chat.Reads
}

func (s *State) applyCall(a *Agent, e *chat.Event) {
	if len(e.Letters) > 0 {
		a.Unseen, a.Failures = append(a.Unseen, a.remove(e.Letters)...), nil
	}
	c := a.call(e.Call)
	if c == nil || c.Stage == Answered || e.Question != nil && e.Question.Server != "" {
		return
	}
	request := c.Approval
	switch c.Approval = nil; c.Stage {
	case Waiting:
		a.Waiting--
	case Asking:
		a.Asking--
	}
	switch e.Type {
	case chat.ApprovalAsked, chat.QuestionAsked:
		c.Stage, c.Approval = Asking, e.Approval
		a.Asking++
	case chat.ApprovalAnswered:
		c.Stage, c.Approved = Pending, e.Answer != "" && e.Answer != chat.Deny
		s.grantFor(request, e.Answer)
	case chat.CallStarted:
		c.Stage = Started
	case chat.CallWaiting:
		c.Stage, c.Job = Waiting, e.Job
		a.Waiting++
	default:
		c.Stage, c.Failed = Answered, e.Result.Failed
		a.Tokens += e.Result.Tokens()
		a.noteChange(c)
		if a.Unanswered--; a.Unanswered == 0 {
			a.countFailures()
			a.Calls, a.Owed = nil, true
		}
	}
}

func (s *State) grantFor(request *chat.Approval, answer chat.Answer) {
	if answer == chat.AllowSession && request != nil && request.Rule != "" { // the host keeps those for always
		s.Grants = append(s.Grants, request.Rule)
	}
}

func (s *State) applyJob(owner *Agent, e *chat.Event) {
	number, _ := strconv.Atoi(strings.TrimPrefix(e.Job, "j"))
	s.LastJob = max(s.LastJob, number)
	j := s.Jobs[e.Job]
	switch {
	case e.Type == chat.JobStarted:
		s.addJob(owner, e)
	case j == nil && e.Type == chat.JobEnded: // its start is damaged, but its result still counts
		s.addJob(owner, &chat.Event{Job: e.Job, JobSpec: &chat.JobSpec{}})
		s.applyJobEnd(owner, s.Jobs[e.Job], e)
	case j == nil || j.End != 0:
	case e.Type == chat.JobRetried:
		j.Retried = e.Text
	case e.Type == chat.JobDetached:
		j.Detached = true
		owner.Awaited--
	default:
		s.applyJobEnd(owner, j, e)
	}
}

func (s *State) addJob(owner *Agent, e *chat.Event) {
	j := &Job{JobSpec: *e.JobSpec, ID: e.Job, Owner: owner.ID, Start: e.Seq, Began: e.Time}
	s.Jobs[j.ID] = j
	s.OpenJobs++
	if owner.Jobs = append(owner.Jobs, j.ID); owner.Flow != nil {
		owner.Flow.Keys[j.Key] = j.ID
	}
	if !j.Detached {
		owner.Awaited++
	}
	if child := s.Agents[j.Agent]; child != nil {
		child.Job = j.ID
	}
}

// applyJobEnd ends a job and posts its letter: rule 1 holds because they are
// one event.
func (s *State) applyJobEnd(owner *Agent, j *Job, e *chat.Event) {
	j.End, j.Ended, j.Outcome = e.Seq, e.Time, *e.Outcome
	j.Outcome.Text, j.Outcome.Value, j.Valued = "", nil, e.Outcome.Value != nil
	s.OpenJobs--
	if !j.Detached {
		owner.Awaited--
	}
	if child := s.Agents[j.Agent]; child != nil && child.Job == j.ID {
		child.Job = ""
	}
	if owner.Spent.Add(e.Outcome.Usage); owner.Flow != nil { // its runner finds the result by its key
		return
	}
	owner.countRelapse(j)
	owner.Inbox = append(owner.Inbox, &Letter{
		Letter: chat.Letter{
			ID: e.Seq, From: chat.FromJob, Job: j.ID, Text: e.Outcome.Report(), Quiet: e.Outcome.Status == chat.Cancelled || j.ByPerson,
		},
		Urgent: e.Outcome.Status != chat.Done && !j.ByPerson,
	})
}
