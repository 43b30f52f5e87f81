package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// hookPatience is how long hooks that nobody awaits may delay a session's close.
const hookPatience = 2 * time.Second

// permissionModes holds Claude Code's nearest name for each mode.
var permissionModes = map[gate.Mode]string{gate.Read: "plan", gate.Ask: "default", gate.Auto: "acceptEdits", gate.Full: "bypassPermissions"}

func (h *Host) loadHooks() error {
	workspace, err := h.lock.Workspace(h.Places.Root)
	if err != nil {
		return err
	}
	warn := func(text string) { h.Warn(h.lock.Redact(text)) }
	transcripts := hook.Transcripts{Store: h.Store, Session: h.Log.ID(), Folder: h.Log.Folder(), Dir: h.Places.Dir, Home: h.Places.UserHome, Redact: h.lock.Redact}
	h.hooks, err = hook.New(hook.Config{
		Hooks: h.Settings.Hooks, Shell: h.shell, Warn: warn, Root: h.Places.Root, Folder: h.Log.Folder(),
		Environ: func() []string {
			var env tool.Env
			workspace.Confine(&env, lock.Full)
			return env.Environ
		},
		Transcript: func(agent string) string {
			path, err := transcripts.Update(agent)
			if err != nil {
				warn("the transcript that hooks read is not up to date: " + err.Error())
			}
			return path
		},
	})
	if err == nil && !h.Log.New() { // work that was cut off goes on with no prompt
		h.hooks.LoadExports(context.Background())
	}
	return err
}

// export gives a command what the hooks of the session's start have exported. One
// that leaves the lock gets none of it: their PATH often leads into the repository.
func (h *Host) export(env *tool.Env, level lock.Level) {
	if exports := h.hooks.Exports(); exports != nil && level != lock.Unlocked {
		env.Environ = slices.Concat(env.Environ, exports)
	}
}

// fire adds what every event's input has, and keeps secrets out of the verdict.
func (h *Host) fire(ctx context.Context, agent string, spec chat.AgentSpec, e hook.Event) hook.Verdict {
	e.Dir, e.Agent = spec.Dir, agent
	e.Fields["session_id"], e.Fields["permission_mode"] = h.Log.ID(), permissionModes[h.mode()]
	if agent != chat.Lead {
		e.Fields["agent_id"], e.Fields["agent_type"] = agent, spec.Profile
	}
	v := h.hooks.Fire(ctx, e)
	for _, text := range []*string{&v.Block, &v.Ask, &v.Halt, &v.Context} {
		if *text != "" {
			*text = h.lock.Redact(*text)
		}
	}
	return v
}

func (h *Host) fireForSession(ctx context.Context, name string, fields map[string]any, subjects ...string) hook.Verdict {
	return h.fire(ctx, chat.Lead, chat.AgentSpec{Dir: h.Places.Dir}, hook.Event{Name: name, Subjects: subjects, Fields: fields})
}

func (h *Host) sessionStarts(ctx context.Context, source string) string {
	v := h.fireForSession(ctx, hook.SessionStart, map[string]any{"source": source}, source)
	h.hooks.LoadExports(ctx)
	return v.Context
}

// Prompt takes a prompt through the hooks, and returns it with their notice.
// The session's first also runs those of its start, which thus delay no screen.
func (h *Host) Prompt(ctx context.Context, text string) (prompt, notice string, err error) {
	if len(h.Settings.Hooks) == 0 {
		return text, "", nil
	}
	h.greeting.Lock()
	defer h.greeting.Unlock()
	if !h.greeted {
		source := "resume"
		if h.Log.New() {
			source = "startup"
		}
		h.greeted, h.welcome = true, h.sessionStarts(ctx, source)
	}
	v := h.fireForSession(ctx, hook.Prompt, map[string]any{"prompt": text})
	if reason := cmp.Or(v.Block, v.Halt); reason != "" {
		return "", "", errors.New("a hook blocked the prompt: " + reason)
	}
	notice, h.welcome = strings.TrimSpace(h.welcome+"\n"+v.Context), ""
	return *cmp.Or(v.Prompt, &text), notice, nil
}

// Review implements engine.Host.
func (h *Host) Review(ctx context.Context, review turn.Review) (objection string) {
	e := hook.Event{Name: hook.Stop, Fields: map[string]any{"stop_hook_active": review.Again, "last_assistant_message": review.Answer}}
	if review.Agent != chat.Lead {
		e.Name, e.Subjects = hook.SubagentStop, []string{review.Spec.Profile}
		if review.Spec.Profile == prompt.General {
			e.Subjects = append(e.Subjects, "general-purpose")
		}
	}
	v := h.fire(ctx, review.Agent, review.Spec, e)
	if v.Halt != "" {
		return ""
	}
	return strings.TrimSpace(v.Block + "\n" + v.Context)
}

// Compacting implements engine.Host.
func (h *Host) Compacting(ctx context.Context, action turn.Compact) (objection string) {
	trigger := "auto"
	if action.Wanted {
		trigger = "manual"
	}
	v := h.fire(ctx, action.Agent, action.Spec, hook.Event{
		Name: hook.PreCompact, Subjects: []string{trigger}, Fields: map[string]any{"trigger": trigger, "custom_instructions": action.Focus},
	})
	return cmp.Or(v.Block, v.Halt)
}

// Compacted implements engine.Host.
func (h *Host) Compacted(ctx context.Context, agent string) (notice string) {
	if agent != chat.Lead {
		return ""
	}
	return h.sessionStarts(ctx, "compact")
}

// endHooks runs those of the session's end, if it had a start.
func (h *Host) endHooks() {
	if h.hooks == nil || len(h.Settings.Hooks) == 0 {
		return
	}
	h.greeting.Lock()
	defer h.greeting.Unlock()
	if h.greeted {
		h.fireForSession(context.Background(), hook.SessionEnd, map[string]any{"reason": "other"}, "other")
	}
	h.hooks.Wait(hookPatience)
}

// callEvent describes a call to its hooks.
func (h *Host) callEvent(ctx context.Context, name string, env *tool.Env, call gate.Call) hook.Event {
	names := hook.Names(call.Tool.Name, call.Args)
	return hook.Event{
		Name: name, Subjects: names,
		Fields: map[string]any{"tool_name": names[0], "tool_input": h.hookInput(call), "tool_use_id": callID(env)},
		Fits:   func(rule string) bool { return h.gate.Load().Matches(ctx, rule, call) },
	}
}

func (h *Host) hookInput(call gate.Call) map[string]any {
	return hook.Input(call.Tool.Name, call.Args, call.Dir, h.Places.UserHome)
}

// beforeCall runs a call's guards once, though it comes again when it is approved.
func (h *Host) beforeCall(ctx context.Context, env *tool.Env, call gate.Call) hook.Verdict {
	if !h.hooks.Has(hook.BeforeCall) {
		return hook.Verdict{}
	}
	if asked, ok := h.asking.LoadAndDelete(askedCall{env.Log, call.Args}); ok {
		return asked.(hook.Verdict)
	}
	v := h.fire(ctx, env.Agent, env.Spec, h.callEvent(ctx, hook.BeforeCall, env, call))
	if v.Halt != "" {
		v.Block = cmp.Or(v.Block, v.Halt)
		halt(env, v.Halt)
	}
	return v
}

type askedCall struct{ log, args string }

// asks notes that a person is being asked about a call, which came with args.
func (h *Host) asks(ctx context.Context, env *tool.Env, args string, v hook.Verdict, request chat.Approval) {
	if !h.Attended || len(h.Settings.Hooks) == 0 {
		return
	}
	h.asking.Store(askedCall{env.Log, args}, v)
	const kind = "permission_prompt"
	h.fire(ctx, env.Agent, env.Spec, hook.Event{Name: hook.Notification, Subjects: []string{kind}, Fields: map[string]any{
		"notification_type": kind, "title": "tutti", "message": fmt.Sprintf("tutti needs your approval to use %s: %s", request.Tool, request.Reason),
	}})
}

// afterCall shows a call's result to the hooks, and adds their words, and those of its guards.
func (h *Host) afterCall(ctx context.Context, env *tool.Env, call gate.Call, before hook.Verdict, result tool.Result, err error) (tool.Result, error) {
	if len(h.Settings.Hooks) == 0 || errors.Is(err, tool.ErrAnswered) || ctx.Err() != nil {
		return result, err
	}
	if err != nil {
		result = tool.Result{Text: err.Error(), Failed: true}
	}
	e := h.callEvent(ctx, hook.AfterCall, env, call)
	if result.Failed {
		e.Name, e.Fields["error"] = hook.AfterFailure, result.Text
	} else {
		e.Fields["tool_response"] = hook.Response(call.Tool.Name, h.hookInput(call), result.Text)
	}
	v := h.fire(ctx, env.Agent, env.Spec, e)
	if v.Output != nil {
		result.Text, result.Images = *v.Output, nil
	}
	var notes []string
	if before.Input != nil {
		notes = append(notes, "A hook changed this call's arguments.")
	}
	if notice := strings.TrimSpace(strings.Join(append(notes, before.Context, v.Block, v.Context), "\n")); notice != "" {
		result.Text += "\n" + chat.Notice(notice)
	}
	if v.Halt != "" {
		halt(env, v.Halt)
	}
	return result, nil
}

func halt(env *tool.Env, reason string) {
	if env.Team != nil { // a person's or a flow's command has no turn
		env.Team.Halt("a hook stopped it: " + reason)
	}
}

// callID is unique in the session, since the call's log is.
func callID(env *tool.Env) string { return strings.TrimSuffix(filepath.Base(env.Log), ".log") }
