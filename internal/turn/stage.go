package turn

import (
	"encoding/json"
	"errors"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// The inputs of a flow's runner. Each names the runner by its Op.

// ErrStopped is the refusal of a runner that has been aborted.
var ErrStopped = errors.New("the flow has been stopped")

const ownerEnded = "its owner's turn ended"

func (s *State) conductor(op Op) *Agent {
	a := s.asker(op)
	if a == nil {
		s.out.Err = ErrStopped
	}
	return a
}

// Keyed is what a flow has under a key.
type Keyed struct {
	// Job is the latest, if there is one.
	Job *Job
	// Again says that it ended unfinished, and should go on or be repeated.
	// Unasked says that this would repeat a command without a person's word.
	Again, Unasked bool
}

// Keyed looks a key up for a flow that is open.
func (s *State) Keyed(flow, key string) (k Keyed) {
	a := s.Agents[flow]
	j, run := s.Jobs[a.Flow.Keys[key]], s.Jobs[a.Job]
	if j == nil || run == nil {
		return k
	}
	earlier := j.End != 0 && j.End < run.Start
	k.Job = new(*j)
	asked := earlier || a.Flow.rerun
	refused := j.Kind != chat.AgentJob && j.Outcome.Failure != nil // by the gate on a worker
	k.Again = j.Outcome.Status == chat.CutOff || earlier && j.Outcome.Cause == ownerEnded || asked && (j.Outcome.Mendable() || refused)
	k.Unasked = k.Again && !asked
	return k
}

// StepTurn gives a step's agent a turn: a new one's first, or with Spec.Agent set its next.
type StepTurn struct {
	Op
	Start
	Job    chat.JobSpec
	Letter chat.Letter
}

func (in StepTurn) happen(s *State) {
	flow := s.stepOwner(in.Op)
	if flow == nil {
		return
	}
	child := s.Agents[in.Job.Agent]
	if child == nil || s.Prompts[child.Prompt] == nil { // the latter only if its log is damaged
		in.Spec.Owner = flow.ID
		child = s.setUp(s.nextAgent(), in.Start)
	}
	in.Job.Kind, in.Job.Title, in.Job.Agent, in.Letter.From = chat.AgentJob, title(in.Job.Title), child.ID, chat.FromOwner
	if in.Job.Speaker != "" {
		in.Letter.Topic = topicTeam
	}
	s.startJob(flow, in.Job)
	s.post(child, in.Letter)
	s.startTurn(child)
}

func (s *State) stepOwner(op Op) *Agent {
	if s.OpenJobs >= MaxOpenJobs {
		s.out.Err = errors.New("the session has too many unfinished jobs; lower the step's parallel")
		return nil
	}
	return s.conductor(op)
}

// StepCommand is a step's command that the gate has let through. Unless a
// StartJob with Handle as its Call follows, the caller discards it.
type StepCommand struct {
	Op
	Handle string
	Job    chat.JobSpec
}

func (in StepCommand) happen(s *State) {
	if flow := s.stepOwner(in.Op); flow != nil {
		in.Job.Title, in.Job.Check = title(in.Job.Title), excerpt.Line(valid(in.Job.Check), commandBytes)
		s.runJob(s.startJob(flow, in.Job), in.Handle)
	}
}

// ErrUnattended is the refusal of a request that nobody is there to answer.
var ErrUnattended = errors.New("nobody is there")

// StepGated is a step's command that the gate held back. If it is put to a
// person, an approval_answered event with Key as its Call follows.
type StepGated struct {
	Op
	Key      string
	Approval chat.Approval
	Ask      bool
}

func (in StepGated) happen(s *State) {
	switch flow, c := s.conductor(in.Op), (&Call{Key: in.Key, Name: in.Approval.Tool, Args: in.Approval.Args}); {
	case flow == nil:
	case !in.Ask:
		s.turnDown(flow, c, in.Approval.Reason, nil)
	case !s.settings.Attended:
		s.turnDown(flow, c, in.Approval.Reason+Unattended, &in.Approval)
		s.out.Err = ErrUnattended
	default:
		s.askApproval(flow, c, in.Approval)
	}
}

// StepQuestion is a flow's question. A noted event with Key as its Call answers it.
type StepQuestion struct {
	Op
	Key      string
	Question chat.Question
	// Yes, if set, is the answer when steps are approved in advance.
	Yes string
}

func (in StepQuestion) happen(s *State) {
	switch flow := s.conductor(in.Op); {
	case flow == nil:
	case s.settings.ApproveSteps && in.Yes != "":
		s.note(flow, in.Key, in.Yes)
	case !s.settings.Questions:
		s.out.Err = ErrUnattended
	default:
		in.Question.Text = valid(in.Question.Text)
		s.emit(flow, chat.Event{Type: chat.QuestionAsked, Call: in.Key, Question: &in.Question})
	}
}

// StepNote stores a text under a key.
type StepNote struct {
	Op
	Key, Text string
}

func (in StepNote) happen(s *State) {
	if flow := s.conductor(in.Op); flow != nil {
		s.note(flow, in.Key, in.Text)
	}
}

func (s *State) note(flow *Agent, key, text string, letters ...int64) {
	s.emit(flow, chat.Event{Type: chat.Noted, Call: key, Text: valid(text), Letters: letters})
}

// StepListen is a flow's boundary (rule 2): one event takes its letters, and
// notes them as JSON.
type StepListen struct {
	Op
	Key string
}

func (in StepListen) happen(s *State) {
	flow := s.conductor(in.Op)
	if flow == nil {
		return
	}
	var (
		letters []chat.Letter
		ids     []int64
	)
	for _, l := range peopleFirst(flow.Inbox) {
		letters, ids = append(letters, l.Letter), append(ids, l.ID)
	}
	text, _ := json.Marshal(letters) // a letter always encodes
	s.note(flow, in.Key, string(text), ids...)
}

// StepNews stores news of a step.
type StepNews struct {
	Op
	Step chat.Step
}

func (in StepNews) happen(s *State) {
	if flow := s.conductor(in.Op); flow != nil {
		in.Step.Text, in.Step.Cause = valid(in.Step.Text), valid(in.Step.Cause)
		s.emit(flow, chat.Event{Type: chat.StepReported, Step: &in.Step})
	}
}
