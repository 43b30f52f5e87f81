package tutti

import (
	"errors"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

type (
	// Flow is a flow file; docs/flows.md describes them.
	Flow = spec.Flow
	// Team is a team file; docs/teams.md describes them.
	Team = spec.Team
	// FlowRun is a line in the list of flows that were run. With Team set it is a team's task.
	FlowRun = store.Run
)

// ErrNoFlow says that a session has no flow to resume or pause.
var ErrNoFlow = turn.ErrNoFlow

// Flows lists the flows that can be run here, and what is wrong with the others.
func (r *Runtime) Flows() ([]*Flow, []error) { return spec.NewLibrary(r.places).Flows() }

// Flow reads a flow by name or from a file.
func (r *Runtime) Flow(nameOrFile string) (*Flow, error) {
	if err := r.offer().allowsFlow(nameOrFile); err != nil {
		return nil, err
	}
	flow, err := spec.NewLibrary(r.places).Flow(nameOrFile)
	return flow, usage(err)
}

// IsFlowFile tells a flow file's path from a flow's name.
func IsFlowFile(nameOrFile string) bool { return spec.IsFile(nameOrFile) }

// CheckFlow says whether the profiles and teams exist that a flow names, as far
// as its defaults tell.
func (r *Runtime) CheckFlow(flow *Flow) error {
	stack, _, err := prompt.Load(r.places, "", time.Now())
	if err != nil {
		return usage(err)
	}
	inputs, missing, err := flow.Settle(nil, nil)
	if err != nil {
		return usage(err)
	}
	const unknown = "1" // as a text, a number and a truth
	for _, in := range missing {
		inputs[in.Name] = slices.Concat(in.Options, []string{unknown})[0]
	}
	role := func(role spec.Role) (err error) {
		if role.Profile != unknown {
			_, err = stack.Profile(role.Profile)
		}
		return err
	}
	return usage(flow.Verify(inputs, role, func(name string) error {
		if name == unknown {
			return nil
		}
		team, err := spec.NewLibrary(r.places).Team(name)
		for i := 0; err == nil && i < len(team.Members); i++ {
			err = role(team.Members[i].Role)
		}
		return err
	}))
}

// Teams lists the teams that can work here, and what is wrong with the others.
func (r *Runtime) Teams() ([]*Team, []error) { return spec.NewLibrary(r.places).Teams() }

// FlowRuns lists at most limit runs that keep accepts, newest first: those of
// the working directory, or with everywhere set, all. A nil keep accepts any.
func (r *Runtime) FlowRuns(everywhere bool, keep func(FlowRun) bool, limit int) ([]FlowRun, error) {
	switch {
	case !everywhere:
		return r.store.Runs(r.places.Dir, keep, limit)
	case r.offer() != nil:
		return r.store.Runs("", func(run FlowRun) bool {
			_, err := r.Find(run.Session)
			return err == nil && (keep == nil || keep(run))
		}, limit)
	}
	return r.store.Runs("", keep, limit)
}

// ClearCache forgets the repository's cached step results, and counts them.
func (r *Runtime) ClearCache() (int, error) { return r.store.ClearCache(r.places.Root) }

func (s *Session) startFlow(in Input, notice string) error {
	if in.Images != nil || in.Schema != nil || in.Agent != "" {
		return usage(errors.New("a flow takes only text, as its inputs"))
	}
	if err := s.runtime.offer().allowsFlow(in.Flow); err != nil && in.FlowSource == "" {
		return err
	}
	request := tool.FlowRequest{Name: in.Flow, Task: in.Text, Inputs: in.Inputs, ByPerson: true, Source: in.FlowSource}
	flow, err := s.host.Flow(s.Overview().Lead.Spec, request)
	if err != nil {
		return usage(err)
	}
	flow.Notice = notice
	s.steering.RLock()
	defer s.steering.RUnlock()
	return s.engine.Do(turn.StartFlow{Flow: flow, Key: in.Key, Source: in.Source})
}

// ResumeFlow does what is left of the latest flow that is not done, as Await
// then reports. It runs a command that was cut off again, which Resume does not.
func (s *Session) ResumeFlow() error {
	err := s.steer(turn.ResumeFlow{Session: s.ID()})
	if errors.Is(err, ErrNoFlow) {
		return usage(err)
	}
	return err
}

// PauseFlows has each running flow finish the work that it has begun, and end as Interrupted.
func (s *Session) PauseFlows() error { return s.steer(turn.PauseFlows{}) }
