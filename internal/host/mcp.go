package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/mcp"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/shell"
)

// mcpServers is nil inside if none is configured.
type mcpServers struct{ *mcp.Servers }

func (m mcpServers) close() {
	if m.Servers != nil {
		m.Close()
	}
}

// MCP returns the session's servers.
func (h *Host) MCP() *mcp.Servers {
	if h.mcp.Servers == nil {
		return &mcp.Servers{}
	}
	return h.mcp.Servers
}

func (h *Host) startMCP() error {
	if len(h.Settings.MCP) == 0 {
		return nil
	}
	opts, err := h.mcpOptions(h.lock, h.shell)
	if err == nil {
		if opts.Forms = h.questions; h.Guest != nil {
			opts.Project = h.Guest.Work.Parcel.Repo
		}
		h.mcp.Servers = mcp.Start(opts)
	}
	return err
}

// WithMCP gives f what servers start with outside a session. c needs no store or log.
func (c Config) WithMCP(f func(mcp.Options) error) error {
	bounds := lock.New(c.secrets())
	defer func() { _ = bounds.Close() }() // it confined nothing
	commands := shell.New(shell.Options{Root: c.Places.Root})
	defer commands.Close()
	opts, err := c.mcpOptions(bounds, commands)
	if err != nil {
		return err
	}
	return f(opts)
}

func (c Config) mcpOptions(bounds *lock.Lock, commands *shell.Shell) (mcp.Options, error) {
	workspace, err := bounds.Workspace(c.Places.Root)
	if err != nil {
		return mcp.Options{}, err
	}
	var env tool.Env
	workspace.Confine(&env, lock.Full) // all but the models' keys
	return mcp.Options{
		Servers: c.Settings.MCP, Shell: commands, Dir: c.Places.Root, Environ: append(env.Environ, "CLAUDE_PROJECT_DIR="+c.Places.Root),
		State: c.Places.State, Redact: bounds.Redact, Warn: c.Warn,
	}, nil
}

// mcpSpecs returns the tools for the lead's prompt.
func (h *Host) mcpSpecs() []chat.ToolSpec {
	if h.mcp.Servers == nil {
		return nil
	}
	return h.mcp.Offer(h.undenied)
}

// undenied reports whether the deny rules leave a tool some use.
func (h *Host) undenied(name, alias string) bool {
	return h.denial(name, "").Verdict != gate.Deny && h.denial(alias, "").Verdict != gate.Deny
}

// denial applies the deny rules alone: no mode refuses a call that reads.
func (h *Host) denial(tool, args string) gate.Decision {
	return h.gate.Load().Check(context.Background(), gate.Call{Tool: chat.ToolSpec{Name: tool, Effect: chat.Reads}, Args: args})
}

// called returns the tool that a call reaches, and the call as rules and hooks
// see it: with a server's tool by its full name, however the model named it.
func (h *Host) called(ctx context.Context, call engine.Call) (_ tool.Tool, _ engine.Call, err error) {
	if call.Name == mcp.Gateway {
		inner, err := mcp.ParseGatewayCall(call.Args)
		if err != nil {
			return tool.Tool{}, call, err
		}
		if inner.Tool == "" {
			return h.MCP().Searcher(func(name, alias string) bool { return h.permits(call.Spec, name) && h.undenied(name, alias) }), call, nil
		}
		call.Name, call.Args = inner.Tool, string(inner.Arguments)
	} else if !strings.HasPrefix(call.Name, mcp.Prefix) {
		t, err := h.tool(call.Name)
		return t, call, err
	}
	t, err := h.MCP().Find(ctx, call.Name)
	if err != nil {
		return tool.Tool{}, call, err
	}
	if call.Name = t.Name; !h.permits(call.Spec, t.Name) {
		return tool.Tool{}, call, fmt.Errorf("you have no tool %s; your profile leaves it out", t.Alias)
	}
	if d := h.denial(t.Alias, call.Args); t.Alias != t.Name && d.Verdict == gate.Deny { // a person may have copied that from the log
		return tool.Tool{}, call, &tool.Gated{Approval: chat.Approval{Tool: t.Name, Args: call.Args, Reason: d.Reason}}
	}
	return t.Tool, call, nil
}

// limited returns the AgentSpec.Limits of an agent with this profile and an owner with those.
func limited(owners string, profile prompt.Profile) string {
	return strings.TrimPrefix(owners+"/"+profile.Name, "/")
}
