package tutti

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
)

// Overview says how the session stands. A view takes it, and then the Events
// after its Seq.
func (s *Session) Overview() Overview {
	overview := s.engine.Overview()
	overview.Wave, overview.Effort = s.host.Settings.Jobs.Wave, s.host.Settings.Effort
	return overview
}

// Events yields each stored event after a number, once and in order, and among
// them the live ones from now on. It ends when the session has closed. A slow
// reader delays nothing. Range over it once, and do not change the events.
func (s *Session) Events(ctx context.Context, after int64) iter.Seq2[*Event, error] {
	return s.engine.Events(ctx, after)
}

// Before returns a page of at most limit events of one agent, oldest first, that
// ends before a number, or with 0 at the end. It is empty only at the start.
func (s *Session) Before(agent string, seq int64, limit int) ([]*Event, error) {
	if s.Seq() == 0 {
		return nil, nil
	}
	return s.log.Before(agent, seq, limit)
}

// Output returns the head and tail of what a shell job has printed so far, in
// about limit bytes.
func (s *Session) Output(job string, limit int) (string, error) {
	var found turn.Job
	s.engine.Inspect(func(state *turn.State) {
		if j := state.Jobs[job]; j != nil {
			found = *j
		}
	})
	if found.End > s.Seq() {
		found.End = 0
	}
	return outputOf(job, found, s.log.Reader, limit, s.host.Output)
}

// outputOf reads a job's output from the log once that has it, and until then from its file.
func outputOf(id string, job turn.Job, log *store.Reader, limit int, file func(path string, limit int) string) (string, error) {
	if job.Kind != chat.ShellJob {
		return "", usage(fmt.Errorf("this session has no shell job %q", id))
	}
	if job.End == 0 || job.Outcome.Status == Cancelled {
		return file(job.Log, limit), nil
	}
	end, err := log.Event(job.End)
	if err != nil || end.Outcome == nil {
		return end.Text, err
	}
	return excerpt.Ends(end.Outcome.Text, limit), nil
}

// Asks returns the approval_asked and question_asked events that wait for an answer, oldest first.
func (s *Session) Asks() ([]*Event, error) {
	waiting, since := map[turn.Caller]*Event{}, map[string]int64{}
	s.engine.Inspect(func(state *turn.State) {
		for id, agent := range state.Agents {
			for _, call := range agent.Calls {
				if call.Asks() {
					waiting[turn.Caller{Agent: id, Call: call.Key}], since[id] = nil, agent.Reply
				}
			}
		}
	})
	if len(waiting) == 0 {
		return nil, nil
	}
	if err := s.engine.Do(); err != nil { // the state may be ahead of the log
		return nil, err
	}
	for agent, after := range since {
		for e, err := range s.log.Events(agent, after) {
			if err != nil {
				return nil, err
			}
			by := turn.Caller{Agent: agent, Call: e.Call}
			if _, waits := waiting[by]; waits && (e.Type == chat.ApprovalAsked || e.Type == chat.QuestionAsked) {
				waiting[by] = e
			}
		}
	}
	maps.DeleteFunc(waiting, func(_ turn.Caller, e *Event) bool { return e == nil }) // its event is damaged
	return slices.SortedFunc(maps.Values(waiting), func(a, b *Event) int { return cmp.Compare(a.Seq, b.Seq) }), nil
}

// Job is an unfinished job.
type Job struct {
	ID    string       `json:"id"`
	Owner string       `json:"owner"`
	Spec  chat.JobSpec `json:"spec"`
	// Profile and Usage are those of the sub-agent that it runs, if any.
	Profile string `json:"profile,omitempty"`
	Usage   Usage  `json:"usage"`
}

// OpenJobs lists the unfinished jobs, owners before their children.
func (s *Session) OpenJobs() []Job { return openJobs(s.Overview()) }

func openJobs(overview Overview) (jobs []Job) {
	for _, j := range overview.Jobs {
		job := Job{ID: j.ID, Owner: j.Owner, Spec: j.Spec}
		if j.Agent != nil {
			job.Profile, job.Usage = j.Agent.Spec.Profile, j.Agent.Usage
		}
		if j.Status == "" {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
