package engine

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// team is the session as one call may act on it.
type team struct {
	*Engine
	by        turn.Caller
	maxOutput int
}

// carryOut hands the call to the machine. It need not wait for the commit: the
// call has no effect but its events.
func (t team) carryOut(input turn.Input) error {
	t.report(input)
	return tool.ErrAnswered
}

func (t team) Halt(cause string) { t.report(turn.Halt{Agent: t.by.Agent, Cause: cause}) }

func (t team) Reserve(dollars float64) error {
	return t.Do(turn.Reserve{Caller: t.by, Dollars: dollars})
}

func (t team) about(job string) turn.JobCall { return turn.JobCall{Caller: t.by, Job: job} }

// startOf returns an agent as its sub-agents take after it.
func (e *Engine) startOf(agent string) (start turn.Start) {
	e.Inspect(func(s *turn.State) {
		a := s.Agents[agent]
		start = turn.Start{Spec: a.Spec, Window: a.Window, Prompt: s.Prompts[a.Prompt]}
		start.Spec.Model = a.Model // after a fallback, the one that works
	})
	return start
}

func (e *Engine) subAgent(owner turn.Start, task tool.Task, key string) (turn.Start, error) {
	start, err := e.cfg.Host.SubAgent(owner, task, key)
	if start.Spec.Model == owner.Spec.Model {
		start.Window = owner.Window // which the owner may have learnt the hard way
	}
	return start, err
}

func (t team) StartFlow(request tool.FlowRequest) error {
	flow, err := t.cfg.Host.Flow(t.startOf(t.by.Agent).Spec, request)
	if err != nil {
		return err
	}
	return t.carryOut(turn.StartFlow{Caller: t.by, Flow: flow, Wait: request.Wait, Detach: request.Detach})
}

func (t team) Close(closing tool.Closing) error {
	value, err := json.Marshal(closing)
	if err != nil {
		return err
	}
	return t.carryOut(turn.CloseTask{Caller: t.by, Closing: value})
}

func (t team) Spawn(task tool.Task) error {
	start, err := t.subAgent(t.startOf(t.by.Agent), task, t.by.Call)
	if err != nil {
		return err
	}
	return t.carryOut(turn.Spawn{
		Caller: t.by, Start: start, Task: task.Text, Schema: task.Schema,
		Deadline: t.deadline(task.Deadline, task.Detach), Wait: task.Wait, Detach: task.Detach,
	})
}

func (t team) Send(job, text string) error {
	return t.carryOut(turn.Send{JobCall: t.about(job), Text: text})
}
func (t team) Wait(job string) error   { return t.carryOut(turn.Wait{JobCall: t.about(job)}) }
func (t team) Cancel(job string) error { return t.carryOut(turn.CancelJob{JobCall: t.about(job)}) }
func (t team) Detach(job string) error { return t.carryOut(turn.Detach{JobCall: t.about(job)}) }

func (t team) Merge(ctx context.Context, id string) (string, error) {
	var child turn.Agent
	t.Inspect(func(s *turn.State) {
		if j := s.Jobs[id]; j != nil && j.Owner == t.by.Agent && s.Agents[j.Agent] != nil {
			child = *s.Agents[j.Agent]
		}
	})
	switch {
	case !child.Spec.Isolated():
		return "", fmt.Errorf("you have no job %q that is an isolated sub-agent", id)
	case child.Open:
		return "", fmt.Errorf("job %s is still running; wait for it or cancel it first", child.Job)
	}
	return t.cfg.Host.Land(context.WithoutCancel(ctx), child.ID, child.Spec, true)
}

func (t team) SetTodos(todos []chat.Todo) error {
	return t.carryOut(turn.SetTodos{Caller: t.by, Todos: todos})
}

func (t team) Ask(question chat.Question) error {
	return t.carryOut(turn.Question{Caller: t.by, Question: question})
}

func (t team) Inquire(ctx context.Context, question chat.Question) (string, error) {
	next, done := (&stage{Engine: t.Engine, op: turn.Op{Agent: t.by.Agent}}).expect(t.by.Call)
	defer done()
	if err := t.Do(turn.Inquiry{Caller: t.by, Question: question}); err != nil {
		return "", err
	}
	answer, err := next(ctx, chat.Noted)
	if err != nil {
		_ = t.Do(turn.Response{Caller: t.by}) // it fails if the call has ended, which withdraws the question too
		return "", err
	}
	return answer.Text, nil
}

func (t team) List() (list string) {
	t.Inspect(func(s *turn.State) { list = s.DescribeJobs(t.by.Agent, t.maxOutput) })
	return list
}

func (t team) Read(id string, offset int) error {
	var job turn.Job
	t.Inspect(func(s *turn.State) {
		if j := s.Jobs[id]; j != nil {
			job = *j
		}
	})
	read := turn.Read{JobCall: t.about(id), Offset: offset, Ended: job.End != 0}
	switch {
	case read.Ended:
		end, err := t.event(job.End)
		if err != nil {
			return err
		}
		if read.Text = end.Text; end.Outcome != nil {
			read.Text = end.Outcome.Report()
		}
	case job.Log != "":
		read.Text = t.cfg.Host.Output(job.Log, t.maxOutput)
	}
	return t.carryOut(read)
}
