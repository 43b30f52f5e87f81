package turn

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// A flow is a sub-agent with a runner in place of a model, so every rule for
// sub-agents holds for it, and its steps are its jobs.

// ErrNoFlow is the refusal to resume or pause a flow that is not there.
var ErrNoFlow = errors.New("this session has no such flow")

// Score is what the log holds for a flow's runner.
type Score struct {
	chat.Flow
	Progress chat.Progress
	// Keys holds the latest job under each key, and Notes each noted text.
	Keys, Notes map[string]string

	pausing bool
	rerun   bool // a person has asked for what was cut off, or lacked credit, to run again
}

// Pausing reports whether a person wants no more work begun.
func (f *Score) Pausing() bool { return f.pausing }

// Conduct runs a flow until it ends or is aborted. A [Conducted] answers it.
type Conduct struct {
	Op
	Spec chat.AgentSpec
	Flow *chat.Flow
}

func (Conduct) action() {}

// Conducted is the end of a flow.
type Conducted struct {
	Op
	Outcome chat.Outcome
}

func (in Conducted) happen(s *State) {
	if a := s.answered(in.Op); a != nil {
		in.Outcome.Text, in.Outcome.Cause = valid(in.Outcome.Text), valid(in.Outcome.Cause)
		if len(in.Outcome.Value) > MaxResultBytes && !s.Jobs[a.Job].ByPerson {
			in.Outcome.Value = nil
		}
		s.returnTyped(a)
		if slices.ContainsFunc(a.Jobs, func(id string) bool { return s.Jobs[id].Kind == chat.AgentJob }) {
			s.owe(chat.Lesson{Reason: chat.FlowEnded, From: s.Jobs[a.Job].Start, Flow: a.ID})
		}
		s.endTurn(a, in.Outcome)
	}
}

// StartFlow starts a flow as a job of the Caller's or, with none, for a person.
type StartFlow struct {
	Caller
	Flow         chat.Flow
	Wait, Detach bool
	// Key is as in a letter, and Source as in a job.
	Key, Source string
}

func (in StartFlow) happen(s *State) {
	spec := chat.JobSpec{Kind: chat.AgentJob, Title: title(in.Flow.Title()), Flow: in.Flow.Name, Detached: in.Detach, ByPerson: in.Call == "", Source: in.Source}
	if !spec.ByPerson {
		if owner, c := s.spawner(in.Caller); c != nil {
			s.announce(owner, c, s.startFlow(owner, &in.Flow, spec), in.Wait)
		}
	} else if lead := s.addressee(chat.Lead); lead != nil && s.Posted[in.Key] == 0 {
		j := s.startFlow(lead, &in.Flow, spec)
		s.mention(lead, "", in.Flow.Notice)
		s.post(lead, chat.Letter{From: chat.FromRuntime, Topic: topicFlow, Quiet: true, Key: in.Key,
			Text: starter(j) + " started the flow " + in.Flow.Name + " as job " + j.ID + ", and its result will come to you: " + excerpt.Line(in.Flow.Title(), commandBytes)})
		s.host(j)
	}
}

func (s *State) startFlow(owner *Agent, flow *chat.Flow, spec chat.JobSpec) *Job {
	start := Start{Spec: owner.Spec, Window: owner.Window, Prompt: s.Prompts[owner.Prompt]}
	start.Spec.Owner, start.Spec.Profile, start.Spec.Model, start.Spec.From = owner.ID, chat.FlowProfile, owner.Model, ""
	a := s.setUp(s.nextAgent(), start)
	s.emit(a, chat.Event{Type: chat.FlowStarted, Flow: flow})
	spec.Agent = a.ID
	j := s.startJob(owner, spec)
	s.startTurn(a)
	return j
}

// host has the lead wait for a person's flow. A turn that is opened for that
// makes no request, and ends as the flow does, unless somebody speaks to it.
func (s *State) host(j *Job) {
	if lead := s.Lead(); !lead.Open {
		s.emit(lead, chat.Event{Type: chat.TurnStarted, Job: j.ID})
		s.touch(lead)
	}
}

func (a *Agent) hosting() bool {
	return a.Hosting != "" && !slices.ContainsFunc(a.Inbox, func(l *Letter) bool { return !l.Quiet })
}

func (s *State) endHosting(a *Agent) {
	j := s.Jobs[a.Hosting]
	outcome := j.Outcome
	if l := a.letterOf(j); l != nil {
		if outcome.Text = l.Text; j.Valued {
			outcome.Value = json.RawMessage(l.Text)
		}
	}
	if outcome.Status == chat.Cancelled { // which would take the lead's other jobs with it
		outcome.Status = chat.Abandoned
	}
	s.endTurn(a, outcome)
}

// ResumeFlow goes on with the lead's latest flow that is not done.
type ResumeFlow struct {
	// Session is this session's id.
	Session string
}

func (in ResumeFlow) happen(s *State) {
	lead := s.addressee(chat.Lead)
	if lead == nil {
		return
	}
	s.out.Err = ErrNoFlow
	for _, id := range slices.Backward(lead.Jobs) {
		j := s.Jobs[id]
		a := s.Agents[j.Agent]
		if a == nil || a.Flow == nil || a.Flow.Session != in.Session || s.lastJob(lead, a) != j {
			continue
		}
		if s.out.Err = nil; j.Outcome.Status != chat.Done || lead.Hosting == id {
			s.resumeFlow(a, j)
			return
		}
	}
}

func (s *State) resumeFlow(a *Agent, j *Job) {
	a.Flow.pausing, a.Flow.rerun = false, true
	if !a.Open && j.Outcome.Status != chat.Done {
		spec := j.JobSpec
		spec.ByPerson, spec.Detached = true, false
		j = s.startJob(s.Lead(), spec)
		s.startTurn(a)
	}
	if j.ByPerson {
		s.host(j)
	} else {
		Resume{}.happen(s)
	}
}

// PauseFlows has every flow end once the work that it has begun is finished.
type PauseFlows struct{}

func (PauseFlows) happen(s *State) {
	s.out.Err = ErrNoFlow
	for _, a := range s.Agents {
		if a.Flow != nil && a.Open {
			a.Flow.pausing, s.out.Err = true, nil
		}
	}
}

// CloseTask is the call with which a team's lead ends the task, and its own turn.
type CloseTask struct {
	Caller
	Closing []byte // JSON
}

func (in CloseTask) happen(s *State) {
	switch a, c := s.running(in.Caller); {
	case c == nil:
	case a.Unanswered > 1 || a.Awaited > 0 || s.hasNews(a):
		s.refuse(a, c, "The task is not closed: you have other calls, jobs or messages outstanding. Once you have seen to them, call this alone.")
	default:
		s.say(a, c, "The task is closed.")
		s.endTurn(a, chat.Outcome{Status: chat.Done, Value: in.Closing})
	}
}

// applyFlow applies the events that only a flow has, and its requests to a person.
func (s *State) applyFlow(a *Agent, e *chat.Event) {
	if e.Type == chat.FlowStarted {
		a.Flow = &Score{Flow: *e.Flow, Progress: chat.Progress{}, Keys: map[string]string{}, Notes: map[string]string{}}
	}
	if a.Flow == nil {
		return
	}
	switch e.Type {
	case chat.StepReported:
		a.Flow.Progress.Apply(e)
	case chat.Noted:
		a.remove(e.Letters)
		a.Flow.Notes[e.Call] = e.Text
	}
	s.applyRequest(a, e)
}
