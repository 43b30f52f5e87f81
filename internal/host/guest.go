package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/remote"
	"github.com/tutti/tutti/internal/tool"
)

// Guest makes a session the work of another machine's job. It may do only
// what both that job's owner and the worker allow.
type Guest struct {
	*remote.Visit
	// Own is the worker's settings, with nothing of the checkout's.
	Own config.Config
}

// homeTools reach what outlasts a session, or a person, and so are not for a guest.
var homeTools = []string{"remember", "recall", "schedule", "ask"}

// Mode returns the stricter of the worker's and the owner's. One that it does not know is read.
func (g *Guest) Mode(owners string) string {
	return config.Modes[max(min(slices.Index(config.Modes, owners), slices.Index(config.Modes, g.Own.Mode)), 0)]
}

// Settings returns those of the guest's session.
func (g *Guest) Settings() config.Config {
	terms, _, _ := g.News()
	s, rules := g.Own, terms.Rules
	s.Mode, s.Allow, s.Ask, s.Deny = g.Mode(terms.Mode), rules.Allow, slices.Concat(s.Ask, rules.Ask), slices.Concat(s.Deny, rules.Deny)
	s.Sandbox.Network, s.Sandbox.Read = s.Sandbox.Network && !rules.Offline, append(slices.Clip(s.Sandbox.Read), g.Checkout.Objects)
	if rules.AskInstalls {
		s.Policy.Installs = "ask"
	}
	s.MCP = maps.Clone(s.MCP)
	maps.DeleteFunc(s.MCP, func(name string, _ config.MCPServer) bool { return !slices.Contains(rules.Servers, name) })
	s.Worktree, s.Bash.Timeout, s.Learning.Enabled = config.Worktree{Setup: g.Work.Setup, Merge: "auto"}, g.Work.BashTimeout, false
	if a := g.Work.Agent; a != nil {
		s.Model, s.Effort, s.Personality = cmp.Or(a.Model, s.Model), a.Effort, a.Personality
		s.MaxAgents, s.MaxDepth, s.MaxSteps = min(s.MaxAgents, a.MaxAgents), min(s.MaxDepth, a.MaxDepth), min(s.MaxSteps, a.MaxSteps)
	}
	return s
}

// agent is nil unless the session is that of a remote agent.
func (g *Guest) agent() *remote.AgentWork {
	if g == nil {
		return nil
	}
	return g.Work.Agent
}

// lacks reports whether a guest may not have a tool.
func (g *Guest) lacks(t chat.ToolSpec) bool {
	return g.agent() != nil && (slices.Contains(homeTools, t.Name) || !slices.Contains(g.agent().Tools, t.Name))
}

// SetUpGuest runs the owner's worktree.setup. What changes after that is the job's work.
func (h *Host) SetUpGuest(ctx context.Context) error {
	if h.mode() != gate.Read {
		env := &tool.Env{Agent: chat.Lead, Dir: h.Places.Root, MaxOutput: 4 << 10, Log: filepath.Join(h.Log.Folder(), "setup.log"), Progress: func() {}}
		if err := h.setUp(ctx, env, chat.AgentSpec{Root: h.Places.Root}); err != nil {
			return err
		}
	}
	return h.Guest.Begin(ctx)
}

// atOwners returns the path that a file of the checkout has on the owner's machine.
func (h *Host) atOwners(path string) string {
	if below, inside := guard.Within(h.Places.Root, h.original(path)); inside {
		return filepath.Join(h.Guest.Work.Root, below)
	}
	return path
}

// heedOwner adds the word of the owner's hooks to that of the worker's, which cannot stand in for the owner's person.
func (h *Host) heedOwner(ctx context.Context, p *pass) error {
	if h.Guest == nil {
		return nil
	}
	p.hooks.Allow = false
	if terms, _, _ := h.Guest.News(); !terms.Rules.Hooked || p.call.Approved || p.hooks.Block != "" {
		return nil
	}
	said, err := h.Guest.Vet(ctx, p.call.Tool.Name, p.call.Args, p.call.Dir)
	if p.hooks.Block = said.Block; said.Ask != "" {
		p.hooks.Ask = said.Ask
	}
	return err
}

// keepLocked denies a guest what lies outside Repo Lock, unless the worker's
// own settings allow it. Nobody on another machine can approve that.
func (h *Host) keepLocked(ctx context.Context, call gate.Call, decision *gate.Decision) error {
	if h.Guest == nil || !decision.Unlocked || decision.Verdict == gate.Deny {
		return nil
	}
	settings := h.gateConfig(gate.Mode(h.Guest.Own.Mode))
	settings.Allow, settings.Ask = h.Guest.Own.Allow, h.Guest.Own.Ask
	own, err := gate.New(settings)
	if err != nil {
		return err
	}
	call.Approved = false
	if d := own.Check(ctx, call); d.Verdict != gate.Allow {
		decision.Verdict, decision.Reason = gate.Deny, d.Reason+", which only an allow rule of the worker's own can permit"
	}
	return nil
}

// checkGuestModel keeps a job from the providers that the worker's person has not set up.
func (h *Host) checkGuestModel(ref string) error {
	if ref == "" { // its owner has no model, so it gets the worker's default
		_, err := h.models.Default()
		return err
	}
	_, err := h.Target(ref)
	return errors.Join(err, h.models.CheckPick(ref, h.Guest.Own.Model, h.Guest.Own.FallbackModel))
}
