package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// stage is the session as one flow's runner may act on it. It implements tool.Stage.
type stage struct {
	*Engine
	op    turn.Op
	owner turn.Start
}

// conduct starts a flow's runner once the one before has gone: they have the
// same keys and worktrees.
func (w *writer) conduct(action turn.Conduct) {
	a := w.agent(action.Agent)
	earlier, gone := a.runner, make(chan struct{})
	a.runner = gone
	w.start(a, func(ctx context.Context) {
		defer close(gone)
		if earlier != nil {
			<-earlier
		}
		w.runFlow(ctx, action)
	})
}

func (e *Engine) runFlow(ctx context.Context, action turn.Conduct) {
	s := &stage{Engine: e, op: action.Op, owner: e.startOf(action.Agent)}
	e.report(turn.Conducted{Op: action.Op, Outcome: e.cfg.Host.Conduct(ctx, action.Agent, action.Spec, action.Flow, s)})
}

func (s *stage) flow(look func(*turn.State, *turn.Agent)) {
	s.Inspect(func(state *turn.State) { look(state, state.Agents[s.op.Agent]) })
}

// offer steps the machine. It need not wait for the commit: whatever follows
// from it is stored later, and acted on only then.
func (s *stage) offer(input turn.Input) error {
	_, err := s.step(input)
	return err
}

// expect returns a way to wait for the stored events about a key, from now on.
func (s *stage) expect(key string) (next func(context.Context, ...chat.EventType) (*chat.Event, error), done func()) {
	by, events := turn.Caller{Agent: s.op.Agent, Call: key}, make(chan *chat.Event, 8) // a key has one thing under way at a time
	s.expecting.Store(by, events)
	return func(ctx context.Context, types ...chat.EventType) (*chat.Event, error) {
		for {
			select {
			case e := <-events:
				if slices.Contains(types, e.Type) {
					return e, nil
				}
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}, func() { s.expecting.CompareAndDelete(by, events) }
}

// tell passes a stored event to the runner that expects it, if one does.
func (e *Engine) tell(event *chat.Event) {
	if events, ok := e.expecting.Load(turn.Caller{Agent: event.Agent, Call: event.Call}); ok {
		select {
		case events.(chan *chat.Event) <- event:
		default: // it has been aborted
		}
	}
}

func (s *stage) keyed(key string) (k turn.Keyed) {
	s.Inspect(func(state *turn.State) { k = state.Keyed(s.op.Agent, key) })
	return k
}

// job returns the outcome of a key's job, which start begins if need be.
func (s *stage) job(ctx context.Context, key string, start func(turn.Keyed) error) (chat.Outcome, error) {
	next, done := s.expect(key)
	defer done()
	var before int64
	switch k := s.keyed(key); {
	case k.Job == nil || k.Again:
		if k.Job != nil {
			before = k.Job.End
		}
		if err := start(k); err != nil {
			return chat.Outcome{}, err
		}
	case k.Job.End != 0:
		end, err := s.event(k.Job.End)
		if err != nil || end.Outcome == nil {
			return chat.Outcome{Status: chat.Failed, Cause: "its result is damaged in the log"}, err
		}
		return *end.Outcome, nil
	}
	for {
		switch end, err := next(ctx, chat.JobEnded); {
		case err != nil:
			return chat.Outcome{}, err
		case end.Seq > before:
			return *end.Outcome, nil
		}
	}
}

func (s *stage) Begun(key string) (begun bool) {
	s.flow(func(_ *turn.State, a *turn.Agent) { begun = a.Flow.Keys[key] != "" })
	return begun
}

func (s *stage) Agent(ctx context.Context, key string, t tool.Turn) (agent string, outcome chat.Outcome, err error) {
	outcome, err = s.job(ctx, key, func(k turn.Keyed) error {
		if k.Again { // it may never have been given its task
			t.Agent, t.Text = k.Job.Agent, "You were stopped, and may now go on. Keep what you have done. Your task was:\n\n"+t.Text
		}
		t.Name = t.Speaker
		start, err := s.subAgent(s.owner, t.Task, key)
		if err != nil {
			return err
		}
		start.Notice = strings.TrimSpace(start.Notice + "\n" + s.notice())
		return s.offer(turn.StepTurn{Op: s.op, Start: start, Letter: chat.Letter{Text: t.Text, Schema: t.Schema}, Job: chat.JobSpec{
			Agent: t.Agent, Title: t.Title, Key: key, Step: t.Step, Live: t.Live, Speaker: t.Speaker, Deadline: s.deadline(t.Deadline, false),
		}})
	})
	if k := s.keyed(key); k.Job != nil {
		agent = k.Job.Agent
	}
	return agent, outcome, err
}

func (s *stage) Command(ctx context.Context, key string, c tool.Command) (chat.Outcome, error) {
	if !slices.ContainsFunc(s.owner.Prompt.Tools, func(t chat.ToolSpec) bool { return t.Name == "bash" }) {
		return chat.Outcome{}, errors.New("the agent that started this flow may run no commands, so neither may the flow")
	}
	if c.Place.On != "" {
		return s.remoteCommand(ctx, key, c)
	}
	approved := false
	for {
		outcome, err := s.job(ctx, key, func(k turn.Keyed) error {
			if k.Unasked && c.Check == "" {
				return tool.ErrCutOff
			}
			call := Call{Spec: c.Place, Approved: approved}
			return s.command(ctx, s.op.Agent, call, map[string]any{"command": c.Text, "background": true}, c.Check == "", func(handle string, job chat.JobSpec) turn.Input {
				job.Title, job.Key, job.Step, job.Check, job.Deadline = c.Title, key, c.Step, c.Check, s.deadline(c.Deadline, false)
				return turn.StepCommand{Op: s.op, Handle: handle, Job: job}
			})
		})
		gated, ok := errors.AsType[*tool.Gated](err)
		if !ok {
			return outcome, err
		}
		if approved, err = s.approval(ctx, key, gated); err != nil {
			return outcome, err
		}
	}
}

// approval reports whether a person allowed a command. If the request was only
// withdrawn, there is no error either, and the gate judges it again.
func (s *stage) approval(ctx context.Context, key string, gated *tool.Gated) (bool, error) {
	next, done := s.expect(key)
	defer done()
	switch err := s.offer(turn.StepGated{Op: s.op, Key: key, Approval: gated.Approval, Ask: gated.Ask}); {
	case errors.Is(err, turn.ErrUnattended):
		gated.Reason += turn.Unattended
		return false, gated
	case err != nil || !gated.Ask:
		return false, cmp.Or[error](err, gated)
	}
	if _, err := next(ctx, chat.ApprovalAsked); err != nil { // an earlier request's withdrawal may come before it
		return false, err
	}
	switch e, err := next(ctx, chat.ApprovalAnswered); {
	case err != nil:
		return false, err
	case e.Answer == chat.Deny:
		gated.Reason += ", and a person said no"
		return false, gated
	default:
		return e.Answer != "", nil
	}
}

func (s *stage) Noted(key string) (text string, ok bool) {
	s.flow(func(_ *turn.State, a *turn.Agent) { text, ok = a.Flow.Notes[key] })
	return text, ok
}

func (s *stage) Ask(ctx context.Context, key string, q tool.Question) (string, error) {
	if answer, ok := s.Noted(key); ok && q.Settled(answer) {
		return answer, nil
	}
	next, done := s.expect(key)
	defer done()
	switch err := s.offer(turn.StepQuestion{Op: s.op, Key: key, Question: q.Question, Yes: q.Yes}); {
	case errors.Is(err, turn.ErrUnattended):
		return "", tool.ErrNobody
	case err != nil:
		return "", err
	}
	answer, err := next(ctx, chat.Noted)
	if err != nil {
		return "", err
	}
	return answer.Text, nil
}

func (s *stage) Note(key string, find func() (string, error)) (string, error) {
	if text, ok := s.Noted(key); ok {
		return text, nil
	}
	text, err := find()
	if err == nil {
		err = s.Do(turn.StepNote{Op: s.op, Key: key, Text: text}) // a merge may follow, which no commit holds up
	}
	return text, err
}

func (s *stage) Listen(key string) (letters []chat.Letter, err error) {
	if _, ok := s.Noted(key); !ok {
		if err := s.offer(turn.StepListen{Op: s.op, Key: key}); err != nil {
			return nil, err
		}
	}
	text, _ := s.Noted(key)
	err = json.Unmarshal([]byte(text), &letters)
	return letters, err
}

func (s *stage) Report(step chat.Step) { s.report(turn.StepNews{Op: s.op, Step: step}) }

func (s *stage) Recall(name string, item int) (end *chat.Step, earlier bool, err error) {
	var seq int64
	s.flow(func(state *turn.State, a *turn.Agent) {
		if step, run := a.Flow.Progress[name], state.Jobs[a.Job]; step != nil && run != nil {
			seq = step.Ends[item].Seq
			earlier = seq < run.Start
		}
	})
	if seq == 0 {
		return nil, false, nil
	}
	e, err := s.event(seq)
	return e.Step, earlier, err
}

func (s *stage) Failing(name string) (failing bool) {
	s.flow(func(state *turn.State, a *turn.Agent) {
		if step, run := a.Flow.Progress[name], state.Jobs[a.Job]; step != nil && run != nil {
			for _, end := range step.Ends {
				failing = failing || end.Seq > run.Start && end.Status != chat.Done && end.Status != chat.Skipped
			}
		}
	})
	return failing
}

func (s *stage) Paused() (paused bool) {
	s.flow(func(_ *turn.State, a *turn.Agent) { paused = a.Flow.Pausing() })
	return paused
}

func (s *stage) Cancelled() (cancelled bool) {
	s.flow(func(_ *turn.State, a *turn.Agent) { cancelled = !a.Open })
	return cancelled
}

func (s *stage) Checkpoint() {
	var seq int64
	s.Inspect(func(state *turn.State) { seq = state.Seq })
	s.cfg.Host.TurnBegan(seq)
}

func (s *stage) Identity(task tool.Task) (string, error) {
	start, err := s.subAgent(s.owner, task, "")
	if err != nil {
		return "", err
	}
	// The prompt's context is left out, since it has the date.
	return strings.Join([]string{start.Spec.Model, start.Spec.Effort, chat.Prompt{System: start.Prompt.System, Tools: start.Prompt.Tools}.Sealed().ID}, " ") + s.notice(), nil
}

func (s *stage) notice() (text string) {
	s.Inspect(func(state *turn.State) { text = state.Agents[s.op.Agent].Flow.Notice })
	return text
}

func (s *stage) Prepare(ctx context.Context, key string, place chat.AgentSpec) error {
	return s.cfg.Host.Prepare(ctx, s.setupEnv(s.op.Agent, s.op.Agent+"-"+key, place, func() {}), place)
}
