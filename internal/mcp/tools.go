package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/tool"
)

const maxDescription = 4 << 10

// Tool is a server's. Its Name is for rules, hooks and people, and its Schema
// is as the server gave it.
type Tool struct {
	tool.Tool
	// Alias is what a model calls it: Name, unless that is too long or not its alone.
	Alias string
}

// Find returns the tool with this alias or name. It waits for that tool's server alone.
func (ss *Servers) Find(ctx context.Context, name string) (*Tool, error) {
	t, err := lookUp(ctx, ss, name, func(s *server) *Tool {
		tools := s.catalogue.Load().tools
		i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Alias == name })
		if i < 0 && !s.shared {
			i = slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == name })
		}
		if i < 0 {
			return nil
		}
		return tools[i]
	})
	if t == nil && err == nil {
		err = fmt.Errorf("there is no tool %q; find its full name with the %s tool's query", excerpt.Line(name, 100), Gateway)
	}
	return t, err
}

func (t *Tool) entry() Entry {
	e := Entry{Name: t.Name, Description: brief(t.Description)}
	if t.Alias != t.Name {
		e.Alias = t.Alias
	}
	if t.Destructive {
		e.Hint = "destructive"
	} else if t.Effect == chat.Reads {
		e.Hint = "read-only"
	}
	return e
}

func (s *server) newTool(listed *sdk.Tool) *Tool {
	t := &Tool{}
	t.Name, t.Alias = s.names(listed.Name)
	t.Description, t.Effect = excerpt.Head(cmp.Or(strings.TrimSpace(listed.Description), listed.Title, listed.Name), maxDescription), chat.Writes
	t.Schema, _ = json.Marshal(listed.InputSchema) // it came as JSON
	if hints := listed.Annotations; hints != nil && hints.ReadOnlyHint {
		t.Effect = chat.Reads
	} else if hints != nil && hints.DestructiveHint != nil {
		t.Destructive = *hints.DestructiveHint
	}
	t.Run = func(ctx context.Context, env *tool.Env, args string) (tool.Result, error) {
		if args = strings.TrimSpace(args); args == "" {
			args = "{}"
		}
		if args[0] != '{' || !json.Valid([]byte(args)) {
			return tool.Result{}, fmt.Errorf("invalid arguments, so %s did not run; call it again with a JSON object that fits its schema", t.Alias)
		}
		result, err := request(ctx, s, env.Progress, func(ctx context.Context, session *sdk.ClientSession, meta sdk.Meta) (*sdk.CallToolResult, error) {
			if alive, ok := s.calls.Load(meta["progressToken"]); ok && env.Team != nil {
				defer s.askers.add(&asker{ctx, env.Team.Inquire, alive.(func())})()
			}
			return session.CallTool(ctx, &sdk.CallToolParams{Meta: meta, Name: listed.Name, Arguments: json.RawMessage(args)})
		})
		if err != nil {
			return tool.Result{}, err
		}
		return s.result(env, fromCall(result), result.IsError), nil
	}
	return t
}
