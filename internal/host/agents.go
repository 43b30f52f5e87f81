package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config/claude"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/team"
	"github.com/tutti/tutti/internal/turn"
)

// start says how an agent starts. told is the mode that it last heard of.
func (h *Host) start(spec chat.AgentSpec, p *chat.Prompt, told string) (_ turn.Start, err error) {
	if spec.On != "" { // its model and its mode are the worker's to settle
		return turn.Start{Spec: spec, Window: programWindow, Prompt: p}, nil
	}
	var target turn.Target
	if spec.Model != "" { // a flow of commands needs none
		target, err = h.Target(spec.Model)
	}
	start := turn.Start{Spec: spec, Window: target.Window, Prompt: p}
	if string(h.mode()) != cmp.Or(told, string(gate.Auto)) {
		start.Notice = h.ModeNotice()
	}
	return start, err
}

// ModeNotice tells an agent what the mode is.
func (h *Host) ModeNotice() string { return h.mode().Notice() }

// SubAgent implements engine.Host.
func (h *Host) SubAgent(owner turn.Start, task tool.Task, key string) (turn.Start, error) {
	profile, err := h.stack.Profile(task.Profile)
	if err != nil {
		return turn.Start{}, err
	}
	model := modelFor(cmp.Or(task.Model, profile.Model), owner.Spec.Model)
	if err := h.checkPick(model, owner.Spec.Model); err != nil && task.On == "" {
		return turn.Start{}, err
	}
	isolate := (task.Isolate || profile.Isolate && task.Place == nil && !profile.ReadOnly) && h.mode() != gate.Read // in mode read a worktree would be the only change
	spec, err := h.Place(owner.Spec, task.Dir, isolate && task.On == "", key)
	if err != nil {
		return turn.Start{}, err
	}
	if task.Place != nil {
		spec.Dir, spec.Root = task.Place.Dir, task.Place.Root
	}
	var caveat string
	if task.On != "" && task.Place != nil { // a flow's step has its worktree
		spec.On = task.On
	} else if task.On != "" {
		if spec, caveat, err = h.sendOff(spec, task.On, key); err != nil {
			return turn.Start{}, err
		}
	}
	spec.Profile, spec.Model, spec.Effort = profile.Name, model, cmp.Or(task.Effort, profile.Effort, owner.Spec.Effort)
	spec.ReadOnly, spec.Name, spec.Limits = spec.ReadOnly || task.ReadOnly || profile.ReadOnly, task.Name, limited(spec.Limits, profile)
	if task.NoTools {
		profile.Tools = []string{}
	}
	kind := [...]any{profile.Name, spec.Name, spec.Model, spec.Dir, owner.Prompt.ID, task.Closes, task.NoTools}
	built, ok := h.prompts.Load(kind)
	if !ok {
		specs, err := h.toolsOf(profile, owner.Prompt.Tools, task.Closes)
		if err != nil {
			return turn.Start{}, err
		}
		built, _ = h.prompts.LoadOrStore(kind, h.promptOf(profile, spec, specs))
	}
	start, err := h.start(spec, built.(*chat.Prompt), "")
	if start.Caveat = caveat; spec.ReadOnly && spec.On == "" {
		start.Notice = gate.Read.Notice()
	}
	return start, err
}

func (h *Host) promptOf(profile prompt.Profile, spec chat.AgentSpec, tools []chat.ToolSpec) *chat.Prompt {
	if spec.On != "" { // the worker writes the rest
		return chat.Prompt{Tools: tools}.Sealed()
	}
	return h.stack.Build(profile, spec.Root, spec.Dir, tools, h.reader(spec))
}

// modelFor returns the model that a name stands for, in an agent whose owner has
// that one. Claude Code's names stay with the owner's provider.
func modelFor(name, owners string) string {
	if id, isClaudes := claude.Model(name); isClaudes {
		return provider.Sibling(owners, id)
	}
	return cmp.Or(name, owners)
}

// permits reports whether the profiles of an agent and of those above it all let it use a tool.
func (h *Host) permits(spec chat.AgentSpec, tool string) bool {
	return spec.Limits == "" || !slices.ContainsFunc(strings.Split(spec.Limits, "/"), func(name string) bool {
		profile, err := h.stack.Profile(name)
		return err != nil || !profile.Permits(tool)
	})
}

// Place returns where some work of owner's is done: in dir if that is given,
// and perhaps in a worktree, named after key.
func (h *Host) Place(owner chat.AgentSpec, dir string, isolate bool, key string) (spec chat.AgentSpec, err error) {
	spec = chat.AgentSpec{Dir: owner.Dir, Root: owner.Root, ReadOnly: owner.ReadOnly, Limits: owner.Limits}
	if dir != "" {
		if spec.Dir, err = h.workingDir(owner, dir); err != nil {
			return spec, fmt.Errorf("cwd: %w", err)
		}
	}
	if isolate && !owner.ReadOnly {
		return h.isolate(spec, key)
	}
	return spec, nil
}

func (h *Host) workingDir(owner chat.AgentSpec, dir string) (string, error) {
	workspace, err := h.lock.Workspace(owner.Root)
	if err != nil {
		return "", err
	}
	return workspace.Paths(level(h.mode(), false)).Dir(owner.Dir, dir)
}

// toolsOf returns a profile's tools. A child never has one that its owner lacks,
// but for the one that closes a team's task, which only a team's lead has.
func (h *Host) toolsOf(profile prompt.Profile, owners []chat.ToolSpec, closes bool) ([]chat.ToolSpec, error) {
	for _, name := range slices.Concat(profile.Tools, profile.Without) {
		// Which servers there are, and which tools are offered, differs from run to run.
		if _, err := h.tool(name); err != nil && !strings.Contains(name, "__") && name != "*" && name != "mcp" && claude.Names(name) == nil {
			return nil, fmt.Errorf("profile %s cannot be used until its file is mended: %w", profile.Name, err)
		}
	}
	specs := slices.DeleteFunc(slices.Clone(owners), func(t chat.ToolSpec) bool {
		return t.Name == team.CloseTask || !profile.Permits(t.Name)
	})
	if !closes {
		return specs, nil
	}
	closer, err := h.tool(team.CloseTask)
	return append(specs, closer.ToolSpec), err
}
