package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/files"
	"github.com/tutti/tutti/internal/tool/search"
	"github.com/tutti/tutti/internal/tool/shell"
	"github.com/tutti/tutti/internal/tool/team"
	"github.com/tutti/tutti/internal/turn"
)

// host gives one session's engine its models, prompts and tools.
type host struct {
	places  config.Places
	models  *provider.Registry
	only    model.Model // if set, it stands for every model
	stack   *prompt.Stack
	paths   *guard.Paths
	environ []string
	shell   *shell.Shell
	tools   []tool.Tool
	lead    chat.AgentSpec
	bounds  chat.Bounds
	prompts sync.Map // of *chat.Prompt, by profile, directory and owner's prompt
}

// equip loads the prompt files and makes the tools. logs is the session's folder.
func (h *host) equip(r *Runtime, cfg Config, logs string) (warnings []string, err error) {
	if h.stack, warnings, err = prompt.Load(h.places, cfg.Personality, time.Now()); err != nil {
		return nil, err
	}
	h.paths, err = guard.NewPaths(guard.Bounds{
		Root: h.places.Root, Temp: config.TempDirs(r.getenv), ReadOnly: append(h.stack.Readable(), logs),
		Hidden: []string{h.places.Home, h.places.State}, Unconfined: gate.Mode(h.bounds.Mode) == gate.Full,
	})
	if err != nil {
		return nil, err
	}
	h.environ = withoutKeys(r.environ)
	h.shell = shell.New(shell.Options{Timeout: cfg.Bash.Timeout})
	var profiles []team.Profile
	for _, p := range h.stack.Profiles() {
		profiles = append(profiles, team.Profile{Name: p.Name, Description: p.Description})
	}
	h.tools = slices.Concat(files.Tools(), search.Tools(),
		[]tool.Tool{h.shell.Tool(), team.Agent(profiles), team.Jobs(), team.Todo()})
	return warnings, nil
}

func withoutKeys(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "TUTTI_TOKEN" || slices.Contains(provider.KeyVariables, name)
	})
}

func (h *host) close() (err error) {
	h.models.Close()
	if h.shell != nil {
		h.shell.Close()
	}
	if h.paths != nil {
		err = h.paths.Close()
	}
	return err
}

func (h *host) Model(ref string) (model.Model, error) {
	if h.only != nil {
		return h.only, nil
	}
	return h.models.Model(ref)
}

func (h *host) target(ref string) (turn.Target, error) {
	m, err := h.Model(ref)
	if err != nil {
		return turn.Target{}, err
	}
	return turn.Target{Model: ref, Window: m.Window()}, nil
}

// start says how an agent starts whose last known mode was told.
func (h *host) start(spec chat.AgentSpec, p *chat.Prompt, told string) (turn.Start, error) {
	target, err := h.target(spec.Model)
	start := turn.Start{Spec: spec, Window: target.Window, Prompt: p}
	if h.bounds.Mode != cmp.Or(told, string(gate.Auto)) {
		start.Notice = gate.Mode(h.bounds.Mode).Notice()
	}
	return start, err
}

func (h *host) leadStart(stored chat.Bounds) (turn.Start, error) {
	specs := make([]chat.ToolSpec, len(h.tools))
	for i, t := range h.tools {
		specs[i] = t.ToolSpec
	}
	return h.start(h.lead, h.stack.Build(prompt.Profile{}, h.lead.Dir, specs), stored.Mode)
}

func (h *host) SubAgent(owner turn.Start, task tool.Task) (turn.Start, error) {
	profile, err := h.stack.Profile(task.Profile)
	if err != nil {
		return turn.Start{}, err
	}
	spec := chat.AgentSpec{Profile: profile.Name, Model: cmp.Or(task.Model, profile.Model, owner.Spec.Model), Dir: owner.Spec.Dir, Root: owner.Spec.Root}
	if task.Dir != "" {
		if spec.Dir, err = h.paths.Dir(owner.Spec.Dir, task.Dir); err != nil {
			return turn.Start{}, fmt.Errorf("cwd: %w", err)
		}
	}
	key := [3]string{profile.Name, spec.Dir, owner.Prompt.ID}
	built, ok := h.prompts.Load(key)
	if !ok {
		specs, err := h.toolsOf(profile, owner.Prompt.Tools)
		if err != nil {
			return turn.Start{}, err
		}
		built, _ = h.prompts.LoadOrStore(key, h.stack.Build(profile, spec.Dir, specs))
	}
	return h.start(spec, built.(*chat.Prompt), "")
}

// toolsOf returns a profile's tools. A child never has one that its owner lacks.
func (h *host) toolsOf(profile prompt.Profile, owners []chat.ToolSpec) ([]chat.ToolSpec, error) {
	if profile.Tools == nil {
		return owners, nil
	}
	for _, name := range profile.Tools {
		if _, err := h.tool(name); err != nil {
			return nil, fmt.Errorf("profile %s cannot be used until its file is mended: %w", profile.Name, err)
		}
	}
	return slices.DeleteFunc(slices.Clone(owners), func(t chat.ToolSpec) bool { return !slices.Contains(profile.Tools, t.Name) }), nil
}

func (h *host) tool(name string) (tool.Tool, error) {
	if i := slices.IndexFunc(h.tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return h.tools[i], nil
	}
	return tool.Tool{}, errors.New("there is no tool " + name)
}

// Call is the one gate that every tool call passes.
func (h *host) Call(ctx context.Context, env *tool.Env, call engine.Call) (tool.Result, error) {
	name, args := call.Name, call.Args
	t, err := h.tool(name)
	if err == nil {
		err = gate.Mode(h.bounds.Mode).Check(t.ToolSpec, args)
	}
	if r, ok := errors.AsType[*tool.Refusal](err); ok {
		err = &tool.Gated{Approval: chat.Approval{Reason: r.Reason}}
	}
	if err != nil {
		return tool.Result{}, err
	}
	env.Paths, env.Environ = h.paths, h.environ
	return t.Run(ctx, env, args)
}

func (h *host) Output(log string, limit int) string { return shell.Output(log, limit) }

func (h *host) Prepare(context.Context, *tool.Env, chat.AgentSpec) error {
	return errors.ErrUnsupported
}
func (h *host) Land(context.Context, string, chat.AgentSpec, bool) (string, error) {
	return "", errors.ErrUnsupported
}
func (h *host) Working(bool) {}
