package turn

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const tooManyJobs = "Not started: the session has too many unfinished jobs. Let some end first."

// Start is how an agent begins.
type Start struct {
	Spec   chat.AgentSpec
	Window int
	Prompt *chat.Prompt
	// Notice, if set, is told to the agent before its next request.
	Notice string
	// Caveat, if set, is told to the agent that starts it.
	Caveat string
}

// setUp makes an agent what start says, storing only what differs.
func (s *State) setUp(id string, start Start) *Agent {
	if a := s.Agents[id]; a == nil || a.Spec != start.Spec {
		s.emit(&Agent{ID: id}, chat.Event{Type: chat.AgentStarted, Spec: &start.Spec})
	}
	a := s.Agents[id]
	if s.Prompts[start.Prompt.ID] == nil {
		s.emit(a, chat.Event{Type: chat.PromptStored, Prompt: start.Prompt})
	}
	if a.Model != start.Spec.Model || a.Prompt != start.Prompt.ID {
		s.emit(a, chat.Event{Type: chat.TranscriptStarted, Transcript: &chat.TranscriptStart{
			Model: start.Spec.Model, Window: start.Window, Prompt: start.Prompt.ID, Keep: a.Tokens > 0,
		}})
	}
	s.learnWindow(a, start.Window)
	s.mention(a, "", start.Notice)
	return a
}

// mention posts a notice, if there is one, that opens no turn.
func (s *State) mention(a *Agent, topic, notice string) {
	if notice != "" && a.Flow == nil {
		s.post(a, chat.Letter{From: chat.FromRuntime, Topic: topic, Text: notice, Quiet: true})
	}
}

func (s *State) startJob(owner *Agent, spec chat.JobSpec) *Job {
	id := "j" + strconv.Itoa(s.LastJob+1)
	s.emit(owner, chat.Event{Type: chat.JobStarted, Job: id, JobSpec: &spec})
	return s.Jobs[id]
}

func (s *State) started(j *Job) string {
	if j.Detached {
		return "Started detached job " + j.ID + "." + s.detachedFate(j)
	}
	return "Started job " + j.ID + "."
}

// detachedFate warns an owner that no later turn will get a job's result (rules 5 and 9).
func (s *State) detachedFate(j *Job) string {
	if j.Owner == chat.Lead && !s.settings.OneTurn {
		return ""
	}
	return " It is stopped when your turn ends; if you need its result, wait for it by its id."
}

// Spawn starts a sub-agent. The child, its job and the call's result or wait
// are one transaction, so the child exists exactly once.
type Spawn struct {
	Caller
	Start
	Task         string
	Schema       json.RawMessage
	Deadline     time.Duration
	Wait, Detach bool
}

func (in Spawn) happen(s *State) {
	owner, c := s.spawner(in.Caller)
	if c == nil {
		return
	}
	in.Spec.Owner = owner.ID
	child := s.setUp(s.nextAgent(), in.Start)
	j := s.startJob(owner, chat.JobSpec{
		Kind: chat.AgentJob, Title: title(in.Task), Agent: child.ID, Detached: in.Detach, Deadline: in.Deadline,
	})
	s.post(child, chat.Letter{From: chat.FromOwner, Text: in.Task, Schema: in.Schema})
	s.startTurn(child)
	s.announce(owner, c, j, in.Wait)
	if in.Caveat != "" && !in.Wait { // one that waits finds it in the result
		s.mention(owner, "", "Job "+j.ID+" has not begun: "+in.Caveat+".")
	}
}

// spawner returns a call that may start a sub-agent, or answers it itself.
func (s *State) spawner(by Caller) (*Agent, *Call) {
	switch owner, c := s.running(by); {
	case c == nil:
	case s.nesting(owner) >= s.settings.MaxDepth:
		s.refuse(owner, c, "Not started: sub-agents may nest only %d deep (max_depth). Do this work yourself.", s.settings.MaxDepth)
	case s.OpenJobs >= MaxOpenJobs:
		s.refuse(owner, c, tooManyJobs)
	default:
		return owner, c
	}
	return nil, nil
}

// nesting is an agent's depth, in which flows do not count.
func (s *State) nesting(a *Agent) int {
	depth := a.Depth
	for ; a != nil; a = s.Agents[a.Spec.Owner] {
		if a.Flow != nil {
			depth--
		}
	}
	return depth
}

// nextAgent is the id of the agent that the next job will run.
func (s *State) nextAgent() string { return "a" + strconv.Itoa(s.LastJob+1) }

// announce answers the call that started a job, now or with its result.
func (s *State) announce(owner *Agent, c *Call, j *Job, wait bool) {
	if wait {
		s.wait(owner, c, j.ID)
	} else {
		s.answer(owner, c, chat.Block{Text: s.started(j)}, nil)
	}
}

// Command is a command that a person typed and the gate has let through. It
// becomes a detached job of the lead's. Unless a StartJob with this key as its
// Call follows, the caller discards it.
type Command struct {
	Key  string
	Spec chat.JobSpec
}

func (in Command) happen(s *State) {
	if a := s.addressee(chat.Lead); a != nil {
		in.Spec.Check = checkOf(in.Spec.Title)
		in.Spec.Title, in.Spec.Detached, in.Spec.ByPerson = excerpt.Line(valid(in.Spec.Title), commandBytes), true, true
		s.runJob(s.startJob(a, in.Spec), in.Key)
	}
}

func (s *State) runJob(j *Job, call string) {
	s.do(StartJob{Job: j.ID, Call: call})
	s.startClocks(j)
}

// JobCall is a call about one of the caller's jobs.
type JobCall struct {
	Caller
	Job string
}

// subject returns the job that a call names, or answers the call itself.
func (s *State) subject(in JobCall) (*Agent, *Call, *Job) {
	a, c := s.running(in.Caller)
	if c == nil {
		return nil, nil, nil
	}
	if j := s.Jobs[in.Job]; j != nil && j.Owner == a.ID {
		return a, c, j
	}
	s.refuse(a, c, `You have no job %q. Call jobs with action "list" to see yours.`, excerpt.Line(in.Job, titleBytes))
	return nil, nil, nil
}

// Send is a follow-up message to a sub-agent (rule 9).
type Send struct {
	JobCall
	Text string
}

func (in Send) happen(s *State) {
	a, c, j := s.subject(in.JobCall)
	if j == nil {
		return
	}
	letter := chat.Letter{From: chat.FromOwner, Text: in.Text}
	switch child := s.Agents[j.Agent]; {
	case child == nil || !s.canWork(child) || !s.listens(child):
		s.refuse(a, c, "Job %s is not a sub-agent that can take a message.", j.ID)
	case child.Open:
		s.instruct(child, letter)
		s.say(a, c, "Sent. The result of job %s will cover it.", child.Job)
	case s.OpenJobs >= MaxOpenJobs:
		s.refuse(a, c, tooManyJobs)
	default:
		s.instruct(child, letter)
		s.say(a, c, "Sent. The sub-agent goes on as job %s.", child.Job)
	}
}

// Detach makes an awaited job one that nobody waits for.
type Detach struct{ JobCall }

func (in Detach) happen(s *State) {
	switch a, c, j := s.subject(in.JobCall); {
	case j == nil:
	case j.End != 0:
		s.say(a, c, "Job %s has already ended (%s).", j.ID, j.Outcome.Status)
	default:
		if !j.Detached {
			s.emit(a, chat.Event{Type: chat.JobDetached, Job: j.ID})
		}
		s.say(a, c, "Job %s is detached: your turn will not wait for it.%s", j.ID, s.detachedFate(j))
	}
}

// CancelJob stops a job, and returns its result once it has stopped.
type CancelJob struct{ JobCall }

func (in CancelJob) happen(s *State) {
	if a, c, j := s.subject(in.JobCall); j != nil {
		// A sub-agent whose work is landing has finished, and its result is a moment away.
		// A cancel that follows a wait for the same job means "and then close it".
		if child := s.Agents[j.Agent]; j.End == 0 && !a.waitsFor(j) && (child == nil || !child.landing() || s.hasNews(child)) {
			s.stopJob(j, chat.Cancelled, "its owner cancelled it")
		}
		s.wait(a, c, j.ID)
	}
}

// End is the end of a job that StartJob began. Of several ends the first wins (rule 1).
type End struct {
	Job     string
	Outcome chat.Outcome
}

func (in End) happen(s *State) {
	if j := s.Jobs[in.Job]; j != nil && j.End == 0 {
		text := valid(in.Outcome.Text)
		in.Outcome.Text, in.Outcome.Cut = excerpt.Ends(text, MaxResultBytes), in.Outcome.Cut || len(text) > MaxResultBytes && j.Key != ""
		s.endJob(j, in.Outcome)
		s.checkJob(j)
	}
}

func (s *State) endJob(j *Job, outcome chat.Outcome) {
	owner := s.Agents[j.Owner]
	outcome.Retried, outcome.Cause = j.Retried, valid(outcome.Cause)
	e := chat.Event{Type: chat.JobEnded, Job: j.ID, Call: j.Key, Outcome: &outcome}
	if e.Check = verdict(j.Check, outcome.Status); j.Flow != "" {
		e.JobSpec = new(j.JobSpec)
	}
	s.emit(owner, e)
	s.touch(owner)
}

// stopJob ends a sub-agent's job now. Any other job ends when its runner has
// stopped it, so that its letter holds the output.
func (s *State) stopJob(j *Job, status chat.Status, cause string) {
	if j.Kind != chat.AgentJob {
		s.do(StopJob{Job: j.ID, Status: status, Cause: cause})
		return
	}
	child := s.Agents[j.Agent]
	s.endTurn(child, chat.Outcome{Status: status, Cause: cause})
	if status == chat.Cancelled {
		s.clearInbox(child)
	}
}

// dropJobs ends all of an agent's jobs in this transaction.
func (s *State) dropJobs(a *Agent, cause string) {
	for _, j := range slices.Backward(s.openJobs(a)) { // newest first, so that no queued job is given a freed slot
		if s.stopJob(j, chat.Cancelled, cause); j.End == 0 {
			s.endJob(j, chat.Outcome{Status: chat.Cancelled, Cause: cause, Text: "Any output is in " + j.Log})
		}
	}
}
