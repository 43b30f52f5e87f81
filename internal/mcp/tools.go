package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/tool"
)

const (
	// defaultCallTimeout starts anew at each report of progress, up to longestCall.
	defaultCallTimeout = 5 * time.Minute
	longestCall        = 2 * time.Hour
	maxDescription     = 4 << 10
)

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

// request sends one request, and gives it up when the server is silent for too long.
func request[T any](ctx context.Context, s *server, progress func(), send func(context.Context, *sdk.ClientSession, sdk.Meta) (T, error)) (result T, err error) {
	for again := true; ; again = false {
		l, err := s.ready(ctx)
		if err != nil {
			return result, fmt.Errorf("not sent: %w", err)
		}
		switch result, err = attempt(ctx, l, progress, send); {
		case err == nil:
			return result, nil
		case !again || !errors.Is(err, sdk.ErrSessionMissing):
			return result, s.blame(err)
		}
		l.ending.Do(func() { l.end(err) }) // it has forgotten us, and so did nothing
	}
}

func attempt[T any](ctx context.Context, l *link, progress func(), send func(context.Context, *sdk.ClientSession, sdk.Meta) (T, error)) (T, error) {
	s, limit := l.server, cmp.Or(l.server.CallTimeout, defaultCallTimeout)
	ctx, expire := context.WithTimeoutCause(ctx, max(limit, longestCall), errors.New("the call did not end in time"))
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.alive, func() { cancel(l.failure()) })()
	silence := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer or progress within %v (its timeout)", limit)) })
	defer silence.Stop()
	token := "tutti-" + strconv.FormatInt(s.lastToken.Add(1), 10)
	s.calls.Store(token, func() {
		if silence.Reset(limit); progress != nil {
			progress()
		}
	})
	defer s.calls.Delete(token)

	result, err := await(ctx, func() (T, error) { return send(ctx, l.session, sdk.Meta{"progressToken": token}) })
	if _, refused := errors.AsType[*challenge](err); err == nil || refused || errors.Is(err, sdk.ErrSessionMissing) || isAnswer(err) {
		return result, err
	}
	if l.program != nil { // the pipe broke, and the program's end will say why
		within(searchPatience, ctx.Done())
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		err = errors.New("the call was interrupted")
	} else if cause != nil {
		err = cause
	}
	return result, fmt.Errorf("%s\nThe call may have had effects, and was not sent again", s.explain(err))
}
