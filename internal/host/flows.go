package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/flow"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/tool"
)

// Flow implements engine.Host. It refuses all that can be known to be wrong
// before a step has run.
func (h *Host) Flow(owner chat.AgentSpec, request tool.FlowRequest) (chat.Flow, error) {
	find, given := h.flows.Named, maps.Clone(request.Inputs)
	if request.Source != "" {
		find = func(path string) (*spec.Flow, error) { return spec.Enclosed(path, request.Source) }
	} else if request.ByPerson {
		find = h.flows.Flow
	}
	file, err := find(request.Name)
	if err != nil {
		return chat.Flow{}, err
	}
	takesTask := slices.ContainsFunc(file.Inputs, func(in spec.Input) bool { return in.Name == "task" })
	if request.Task != "" && !takesTask && request.ByPerson { // an agent must give one to any flow
		return chat.Flow{}, fmt.Errorf("flow %s takes no task; leave that text out, or give the flow an input named task", file.Name)
	}
	if request.Task != "" && takesTask {
		if given == nil {
			given = map[string]string{}
		}
		given["task"] = strings.TrimSpace(given["task"] + "\n\n" + request.Task)
	}
	inputs, missing, err := file.Settle(given, h.Settings.Flows)
	switch {
	case err != nil:
		return chat.Flow{}, err
	case missing != nil && (!request.ByPerson || !h.questions):
		return chat.Flow{}, missingInput(file.Name, missing[0], request.ByPerson)
	}
	f := chat.Flow{Name: file.Name, Path: file.Path, Source: file.Source, Inputs: inputs, Session: h.Log.ID()}
	for _, step := range file.Steps {
		f.Steps = append(f.Steps, step.ID)
	}
	role := func(role spec.Role) error { return h.checkRole(owner, role) }
	err = file.Verify(inputs, role, func(name string) error { return h.addTeam(&f, name, role) })
	return f, err
}

func missingInput(flow string, in spec.Input, byPerson bool) error {
	remedy := "add it to inputs"
	switch {
	case byPerson && in.Name == "task":
		remedy = "write it after the name"
	case byPerson:
		remedy = "give it with --input " + in.Name + "=…"
	}
	return fmt.Errorf("flow %s needs the input %s (%s); %s", flow, in.Name, cmp.Or(in.Description, "required"), remedy)
}

func (h *Host) addTeam(f *chat.Flow, name string, check func(spec.Role) error) error {
	team, err := h.flows.Team(name)
	if err != nil {
		return err
	}
	for _, member := range team.Members {
		if err := check(member.Role); err != nil {
			return fmt.Errorf("%s: member %s: %w", team.Path, member.Name, err)
		}
	}
	if f.Teams == nil {
		f.Teams, f.Team, f.Channel = map[string]string{}, team.Name, team.Channel
	}
	f.Teams[name] = team.Source
	return nil
}

func (h *Host) checkRole(owner chat.AgentSpec, role spec.Role) error {
	profile, err := h.stack.Profile(role.Profile)
	switch model := modelFor(cmp.Or(role.Model, profile.Model), owner.Model); {
	case err != nil:
	case role.Effort != "" && !slices.Contains(provider.Efforts, role.Effort):
		err = fmt.Errorf("there is no effort %q; use %s", role.Effort, strings.Join(provider.Efforts, ", "))
	case role.On != "": // the model and its key are the worker's
	case model == "":
		_, err = h.models.Default()
	default:
		_, err = h.Target(model)
	}
	return err
}

// Conduct implements engine.Host.
func (h *Host) Conduct(ctx context.Context, agent string, at chat.AgentSpec, f *chat.Flow, stage tool.Stage) chat.Outcome {
	return flow.Run(ctx, flow.Config{Flow: f, Stage: stage, Host: h, Agent: agent, Spec: at, Parallel: h.Settings.MaxAgents})
}

// Fingerprint implements flow.Host.
func (h *Host) Fingerprint(ctx context.Context, root string) string {
	if h.repo.Check() != nil {
		return ""
	}
	hash, err := h.repo.Fingerprint(ctx, root)
	if err != nil && ctx.Err() == nil {
		h.Warn("the files could not be compared: " + err.Error())
	}
	return hash
}

// bound adds to a cache key the settings that no step shows: what work may
// do decides its result, and a rule must not be got around by an old one.
func (h *Host) bound(key string) string {
	return fmt.Sprintf("%s %s %s %q", key, h.mode(), h.Settings.Effort, slices.Sorted(slices.Values(h.bounds.Deny)))
}

// Cached implements flow.Host. A cache that fails only costs the work again.
func (h *Host) Cached(key string) ([]byte, bool) {
	data, found, err := h.Store.Cached(h.Places.Root, h.bound(key))
	return data, found && err == nil
}

// Cache implements flow.Host.
func (h *Host) Cache(key string, data []byte) {
	if err := h.Store.Cache(h.Places.Root, h.bound(key), data); err != nil {
		h.Warn("a result was not cached: " + err.Error())
	}
}
