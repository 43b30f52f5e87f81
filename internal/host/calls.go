package host

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/mcp"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/shell"
	"github.com/tutti/tutti/internal/turn"
)

func (h *Host) mode() gate.Mode { return h.gate.Load().Mode() }

// Mode returns the mode that the gate applies.
func (h *Host) Mode() string { return string(h.mode()) }

// SetMode applies a mode to every call that has not yet passed the gate.
func (h *Host) SetMode(mode string) (turn.SetMode, error) {
	g, err := h.newGate(gate.Mode(mode))
	if err != nil {
		return turn.SetMode{}, err
	}
	h.gate.Store(g)
	if g.Mode() == gate.Full && len(h.Settings.Ask) > 0 { // Claude Code's hold in every mode
		h.Warn("mode full asks nothing, so what your ask rules cover runs unasked; 'tutti config ask' lists them")
	}
	return turn.SetMode{Mode: mode, Notice: g.Mode().Notice()}, nil
}

func (h *Host) newGate(mode gate.Mode) (*gate.Gate, error) { return gate.New(h.gateConfig(mode)) }

func (h *Host) gateConfig(mode gate.Mode) gate.Config {
	settings := gate.Config{
		Mode: mode, Allow: h.Settings.Allow, Ask: h.Settings.Ask, Deny: h.bounds.Deny, Sandboxed: h.lock.Enforced(), Offline: !h.Settings.Sandbox.Network,
		AskInstalls: h.Settings.Policy.Installs == "ask", UserHome: h.Places.UserHome, Temp: config.TempDirs(h.Getenv),
		Repository: h.Places.Root, Original: h.original, Git: h.git.Run,
	}
	if h.Guest != nil { // so that a rule that names the owner's file covers its copy
		settings.Repository, settings.Original = h.Guest.Work.Root, h.atOwners
	}
	return settings
}

// KeyVariables names the variables that no command sees, in any mode.
func KeyVariables() []string {
	return slices.Concat([]string{"TUTTI_TOKEN"}, config.ChatTokens, provider.KeyVariables)
}

// secrets is the part of Repo Lock's settings that says what is withheld and redacted.
func (c Config) secrets() lock.Config {
	return lock.Config{
		UserHome: c.Places.UserHome, Project: c.Places.Root, Hidden: []string{c.Places.Home, c.Places.State},
		Environ: slices.Concat(c.Environ, c.Settings.Env), Keys: append(KeyVariables(), c.Settings.KeyVariables()...),
		Fetched: provider.Fetched, KeepEnv: c.Settings.Sandbox.Env,
	}
}

// Secrets returns the values that a session would redact. c needs no store or log.
func (c Config) Secrets() []string { return lock.New(c.secrets()).Secrets() }

// confine sets up the gate and Repo Lock.
func (h *Host) confine() (err error) {
	sandbox, bounds := h.Settings.Sandbox, h.secrets()
	bounds.Readable, bounds.Writable = slices.Concat(h.stack.Readable(), h.stack.Written(), sandbox.Read, []string{h.Log.Folder()}), sandbox.Write
	bounds.Temp, bounds.Offline = config.TempDirs(h.Getenv), !sandbox.Network
	bounds.Denied = func(root, path string, write bool) bool { return h.gate.Load().Denied(root, path, write) }
	h.lock = lock.New(bounds)
	if _, err = h.SetMode(h.bounds.Mode); err == nil {
		_, err = h.lock.Workspace(h.Places.Root)
	}
	return err
}

// Call is the one way in which a tool runs: hooks, the gate, then Repo Lock.
func (h *Host) Call(ctx context.Context, env *tool.Env, call engine.Call) (tool.Result, error) {
	t, call, err := h.called(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	p, err := h.admit(ctx, env, t, call)
	if err != nil {
		return tool.Result{}, err
	}
	if reachesOut(t, p) {
		if err := h.Log.Sync(); err != nil {
			return tool.Result{}, err
		}
	}
	if t.Name == "bash" && !p.ReadOnly && !p.Unlocked && !call.Approved && p.by.Mode() != gate.Full {
		t.Run = h.watchingGit(t.Run)
	}
	run := func() (tool.Result, error) { // with its hooks, so that undo covers what a formatter does
		result, err := t.Run(context.WithValue(ctx, passKey{}, p), env, p.call.Args)
		return h.afterCall(ctx, env, p.call, p.hooks, result, err)
	}
	if t.Effect != chat.Writes || p.ReadOnly || call.ByPerson || t.Name == "remember" || t.Name == "schedule" { // the last three are not for undo
		return h.redacted(run())
	}
	return h.redacted(h.tracked(ctx, env.Agent, call.Spec, p.File, run))
}

// reachesOut reports whether a call may do what a power cut would not take back,
// such as a push. The log must then say for good that it began, or it could run twice.
func reachesOut(t tool.Tool, p pass) bool {
	if t.Effect != chat.Writes || p.ReadOnly || p.File != "" {
		return false
	}
	return p.Unlocked || p.Harmful || strings.HasPrefix(t.Name, mcp.Prefix)
}

// pass is a call that may run, with its arguments as the hooks left them.
type pass struct {
	gate.Decision
	call  gate.Call
	hooks hook.Verdict
	// by is the gate that let it pass, and grants what the session had approved.
	by     *gate.Gate
	grants []string
}

// passKey finds a running call's pass in its context.
type passKey struct{}

// admit takes a call through the hooks and the gate, and confines env for it.
// If it may not run, the error is a *tool.Gated.
func (h *Host) admit(ctx context.Context, env *tool.Env, t tool.Tool, call engine.Call) (p pass, err error) {
	workspace, err := h.lock.Workspace(call.Spec.Root)
	if err != nil {
		return p, err
	}
	env.Spec, env.Repository = call.Spec, h.Places.Root
	p.call = gate.Call{Tool: t.ToolSpec, Args: call.Args, Dir: env.Dir, Root: call.Spec.Root, Paths: workspace.Paths(lock.Locked), Approved: call.Approved, Destructive: t.Destructive}
	if p.hooks = h.beforeCall(ctx, env, p.call); p.hooks.Input != nil {
		p.call.Args = hook.Args(t.Name, p.hooks.Input)
	}
	if err := h.heedOwner(ctx, &p); err != nil {
		return p, err
	}
	g := h.gate.Load() // one mode decides on a call and confines it
	if call.Spec.ReadOnly {
		if g, err = h.readGate(); err != nil {
			return p, err
		}
	}
	if p.Decision, err = h.decide(ctx, g, p.call, call.Grants); err != nil {
		return p, err
	}
	p.by, p.grants = g, call.Grants
	p.heedHooks()
	confinement := level(g.Mode(), p.Unlocked)
	workspace.Confine(env, confinement)
	h.export(env, confinement)
	if p.Verdict == gate.Allow {
		return p, nil
	}
	gated := &tool.Gated{Ask: p.Verdict == gate.Ask, Approval: chat.Approval{
		Tool: call.Name, Args: p.call.Args, Dir: env.Dir, Reason: p.Reason, Rule: p.Grant,
	}}
	if gated.Ask {
		if t.Preview != nil && !p.Unlocked { // a file elsewhere may not be read unasked
			gated.Patch = h.lock.Redact(t.Preview(ctx, env, p.call.Args))
		}
		h.asks(ctx, env, call.Args, p.hooks, gated.Approval)
	}
	return p, gated
}

// heedHooks lets a hook's word stand in for a person's, except to leave Repo
// Lock, which a hook written for Claude Code knows nothing of. None lifts a rule.
func (p *pass) heedHooks() {
	switch said := p.hooks; {
	case said.Block != "":
		p.Verdict, p.Reason = gate.Deny, "a hook blocked it: "+strings.TrimSuffix(said.Block, ".")
	case p.Verdict == gate.Deny || p.call.Approved:
	case said.Ask != "" && p.Verdict == gate.Ask:
		p.Reason, p.Grant = p.Reason+"; a hook asks too: "+said.Ask, ""
	case said.Ask != "":
		p.Verdict, p.Reason, p.Grant = gate.Ask, "a hook asks first: "+said.Ask, ""
	case said.Allow && !p.Unlocked && p.Rule == "":
		p.Verdict = gate.Allow
	}
}

// decide asks the gate. The lasting approvals are read only when they could
// matter, and afresh, so that forgetting one takes effect at once.
func (h *Host) decide(ctx context.Context, g *gate.Gate, call gate.Call, granted []string) (gate.Decision, error) {
	decision := g.Check(ctx, call)
	if err := h.keepLocked(ctx, call, &decision); err != nil || decision.Verdict != gate.Ask {
		return decision, err
	}
	// What is harmless in one folder, or in a worktree, may not be in another.
	if decision.File == "" && call.Dir != h.Places.Root {
		decision.Grant += " in " + call.Dir
	}
	lasting, err := h.Store.Grants(h.Places.Root)
	if slices.Contains(granted, decision.Grant) || slices.Contains(lasting, decision.Grant) {
		decision.Verdict = gate.Allow
	}
	return decision, err
}

func level(mode gate.Mode, unlocked bool) lock.Level {
	switch {
	case mode == gate.Full:
		return lock.Full
	case unlocked:
		return lock.Unlocked
	case mode == gate.Read:
		return lock.ReadOnly
	}
	return lock.Locked
}

// redacted keeps secrets from the model, wherever a tool came across them.
func (h *Host) redacted(result tool.Result, err error) (tool.Result, error) {
	if err != nil && !errors.Is(err, tool.ErrAnswered) {
		return tool.Result{Text: h.lock.Redact(err.Error()), Failed: true}, nil
	}
	result.Text, result.Patch = h.lock.Redact(result.Text), h.lock.Redact(result.Patch)
	if job := result.Job; job != nil {
		run := job.Run
		job.Run = func(ctx context.Context) chat.Outcome {
			outcome := run(ctx)
			outcome.Text = h.lock.Redact(outcome.Text)
			return outcome
		}
	}
	return result, err
}

// Output implements engine.Host.
func (h *Host) Output(log string, limit int) string { return h.lock.Redact(shell.Output(log, limit)) }
