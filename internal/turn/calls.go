package turn

import (
	"fmt"

	"github.com/tutti/tutti/internal/chat"
)

const maxOutput, minOutput = 32 << 10, 1 << 10

// Caller names the call that an input answers or carries out.
type Caller struct{ Agent, Call string }

// running returns a call that is still in flight, if any.
func (s *State) running(by Caller) (*Agent, *Call) {
	if a := s.Agents[by.Agent]; a != nil {
		if c := a.call(by.Call); c != nil && c.running && (!c.aborted || c.Stage == Started) {
			return a, c
		}
	}
	return nil, nil
}

// dispatch hands out the next calls: one that writes, or a run of others with
// the same effect.
func (s *State) dispatch(a *Agent) {
	if a.running > 0 {
		return
	}
	for a.next < len(a.Calls) && a.Calls[a.next].Stage != Pending {
		a.next++
	}
	if a.next == len(a.Calls) || a.blocks(&a.Calls[a.next]) {
		s.rest(a)
		return
	}
	if !s.ready(a) {
		return
	}
	prompt, effect := s.Prompts[a.Prompt], a.Calls[a.next].Effect
	run := Run{Agent: a.ID, Spec: a.Spec, Grants: s.Grants, Prompt: prompt}
	// A quarter of what the window leaves for the conversation.
	run.MaxOutput = min(max((a.Window-prompt.Tokens())*chat.BytesPerToken/4, minOutput), maxOutput)
	for ; a.next < len(a.Calls) && a.Calls[a.next].Effect == effect && (run.Calls == nil || effect != chat.Writes); a.next++ {
		c := &a.Calls[a.next]
		if c.Stage != Pending {
			continue
		}
		if effect == chat.Writes {
			s.emit(a, chat.Event{Type: chat.CallStarted, Call: c.Key})
		}
		c.running = true
		run.Calls = append(run.Calls, *c)
	}
	a.running, a.activeAt = len(run.Calls), s.now
	s.do(run)
}

// blocks reports whether a call must let earlier ones end first. Only calls
// that control jobs pass a wait, and only approved ones a request for approval.
func (a *Agent) blocks(c *Call) bool {
	return a.Waiting > 0 && c.Effect != chat.Controls || a.Asking > 0 && !c.Approved
}

// Result is what a tool returned.
type Result struct {
	Caller
	Text   string
	Images []chat.Image
	Failed bool
	Patch  string
	Exited bool
	Usage  chat.Usage
	// Job, if set, is background work that the call leaves. Unless a StartJob
	// follows, the caller discards it.
	Job *chat.JobSpec
}

func (in Result) happen(s *State) {
	s.unreserve(in.reservation())
	a, c := s.running(in.Caller)
	if c == nil {
		s.chargeAbandoned(Op{Agent: in.Agent}, &in.Usage)
		return
	}
	result := chat.Block{Text: in.Text, Images: in.Images, Failed: in.Failed}
	c.patch = valid(in.Patch)
	switch {
	case in.Job == nil:
		if command := c.check(); command != "" && !c.aborted && in.Exited {
			c.verdict = &chat.Check{Command: command, Passed: !in.Failed}
		}
	case c.aborted:
		result = chat.Block{Text: "The call was interrupted and its command stopped. It may have had effects.", Failed: true}
	case s.OpenJobs >= MaxOpenJobs:
		result = chat.Block{Text: tooManyJobs, Failed: true}
	default:
		spec := *in.Job
		spec.Title, spec.Check = title(spec.Title), c.check()
		j := s.startJob(a, spec)
		s.runJob(j, c.Key)
		if result.Text = s.started(j); spec.Log != "" {
			result.Text += "\nIts output goes to " + spec.Log
		}
		if in.Text != "" {
			result.Text = in.Text + "\n" + result.Text
		}
	}
	ended := c.ended(result, nil)
	if in.Usage != (chat.Usage{}) {
		ended.Usage = &in.Usage
	}
	s.answerWith(a, c, ended)
}

func (s *State) answer(a *Agent, c *Call, result chat.Block, consumed *Letter) {
	s.answerWith(a, c, c.ended(result, consumed))
}

// answerWith stores a call's end and, after the last of a reply, stops a model
// that goes round in circles.
func (s *State) answerWith(a *Agent, c *Call, ended chat.Event) {
	calls := a.Calls
	s.endCall(a, c, ended)
	if a.Unanswered == 0 {
		s.checkCalls(a, calls)
	}
}

// record stores a call's result, and with it takes the letter that it returns (rule 6).
func (s *State) record(a *Agent, c *Call, result chat.Block, consumed *Letter) {
	s.endCall(a, c, c.ended(result, consumed))
}

func (c *Call) ended(result chat.Block, consumed *Letter) chat.Event {
	result.Type, result.ID, result.Name, result.Text = chat.ResultBlock, c.ID, c.Name, valid(result.Text)
	e := chat.Event{Type: chat.CallEnded, Call: c.Key, Result: &result, Patch: c.patch, Check: c.verdict}
	if consumed != nil {
		e.Letters, result.Job = []int64{consumed.ID}, consumed.Job
	}
	return e
}

func (s *State) endCall(a *Agent, c *Call, ended chat.Event) {
	a.landed(c)
	s.emit(a, ended)
	a.activeAt = s.now
	s.touch(a)
}

// landed notes that a call is no longer in flight.
func (a *Agent) landed(c *Call) {
	if c.running {
		c.running = false
		a.running--
	}
}

func (s *State) say(a *Agent, c *Call, format string, args ...any) {
	s.answer(a, c, chat.Block{Text: fmt.Sprintf(format, args...)}, nil)
}

func (s *State) refuse(a *Agent, c *Call, format string, args ...any) {
	s.answer(a, c, chat.Block{Text: fmt.Sprintf(format, args...), Failed: true}, nil)
}

// SetTodos replaces the caller's todo list.
type SetTodos struct {
	Caller
	Todos []chat.Todo
}

func (in SetTodos) happen(s *State) {
	if a, c := s.running(in.Caller); c != nil {
		s.emit(a, chat.Event{Type: chat.TodosSet, Todos: in.Todos})
		s.say(a, c, "The list is saved.")
	}
}
