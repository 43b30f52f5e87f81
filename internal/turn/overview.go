package turn

import (
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// Overview says how the session stands.
func (s *State) Overview() chat.Overview {
	o := chat.Overview{Seq: s.Seq, Bounds: s.Bounds, Usage: s.Usage, Lead: *s.Lead().overview(), Turns: slices.Clone(s.Turns)}
	if s.Last != nil && !o.Lead.Open {
		o.Lead.Status = s.Last.Status
	}
	o.Jobs = slices.Grow(o.Jobs, len(s.Jobs))
	for _, owner := range s.inOrder() {
		for _, id := range owner.Jobs {
			j := s.Jobs[id]
			job := chat.JobOverview{ID: id, Owner: owner.ID, Spec: j.JobSpec, Status: j.Outcome.Status, Began: j.Began, Ended: j.Ended, End: j.End}
			if a := s.Agents[j.Agent]; a != nil {
				job.Agent = a.overview()
				job.Agent.Status = job.Status
			}
			o.Jobs = append(o.Jobs, job)
		}
	}
	return o
}

func (a *Agent) overview() *chat.AgentOverview {
	o := &chat.AgentOverview{Spec: a.Spec, Window: a.Window, Tokens: a.Tokens, Usage: a.Usage, Todos: a.Todos, Open: a.Open, Parked: a.Parked, Worker: a.Remote.Worker}
	if o.Spec.Model = a.Model; a.Flow != nil {
		o.Flow, o.Progress = &a.Flow.Flow, a.Flow.Progress.Clone()
	}
	for _, l := range a.Inbox {
		o.Inbox = append(o.Inbox, l.Letter)
	}
	return o
}
