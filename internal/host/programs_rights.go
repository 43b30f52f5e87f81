package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/hook"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/outside"
	"github.com/tutti/tutti/internal/tool"
)

// Nobody gains a right by way of a program. One that puts every call to us has
// each judged as our own are. Any other runs only where its agent could do as much.

// workTools are those of ours that a program has the like of.
var workTools = []string{"bash", "read", "write", "edit", "grep", "glob", "fetch"}

// ruleOn returns the first of the rules that is about one of some tools, or "".
func ruleOn(rules []string, tools ...string) string {
	for _, rule := range rules {
		if name, _, _ := strings.Cut(rule, "("); slices.Contains(tools, strings.ToLower(strings.TrimSpace(name))) {
			return rule
		}
	}
	return ""
}

// tools returns those of the agent's tools that its program may have the like of.
func (c programConversation) tools() (names []string) {
	for _, name := range workTools {
		// Its own search would not pass over a file that is denied.
		if c.has(name) && (name != "grep" && name != "glob" || ruleOn(c.host.bounds.Deny, "read", "grep", "glob") == "") {
			names = append(names, name)
		}
	}
	if names != nil && c.has("agent") {
		names = append(names, "agent")
	}
	return names
}

// unbound says what forbids a program that does not ask, if anything does.
func (p program) unbound(mode gate.Mode) error {
	h, guard := p.host, ""
	if rule := ruleOn(h.bounds.Deny, workTools...); rule != "" {
		guard = "the deny rule " + rule
	} else if h.hooks.Has(hook.BeforeCall) {
		guard = "your " + hook.BeforeCall + " hooks"
	}
	switch {
	case mode == gate.Read && !h.lock.Enforced():
		return p.cannotHold("mode read, for this system has no sandbox")
	case guard == "":
		return nil
	case !p.Exempt:
		return fmt.Errorf("%w. Or, to let it pass over all deny rules and hooks, add 'programs: {%s: {exempt: true}}' to your own config.yaml", p.cannotHold(guard), p.Key())
	}
	if _, warned := h.programs.warned.LoadOrStore(p.Name, true); !warned {
		h.Warn(fmt.Sprintf("%s is not held to %s, since programs.%s.exempt is set", p.Name, guard, p.Key()))
	}
	return nil
}

// asksOnce returns why a person must approve each turn of a program that would not ask within it, or "".
func (p program) asksOnce(mode gate.Mode) string {
	switch rule := ruleOn(p.host.Settings.Ask, workTools...); {
	case p.Asks || mode == gate.Full:
	case mode == gate.Ask:
		return "mode ask asks before each change, and " + p.Name + " may make any in this turn without asking"
	case mode == gate.Auto && !p.host.lock.Enforced():
		return "there is no sandbox, and " + p.Name + " may run any command in this turn without asking"
	case rule != "" && !p.Exempt:
		return "the rule " + rule + " asks first, and " + p.Name + " may do that in this turn without asking"
	}
	return ""
}

func (p program) cannotHold(what string) error {
	return fmt.Errorf("%s runs its tools without asking tutti, so it cannot be held to %s; use claude/MODEL or a provider's model", p.Name, what)
}

// vet says why the program may not take a turn, after asking a person if that could help.
func (c programConversation) vet(ctx context.Context, agent model.Agent, seat *programSeat, mode gate.Mode, tools []string) error {
	if c.Asks || c.Disarms && tools == nil {
		return c.consent(ctx, agent, seat)
	}
	if !slices.Contains(tools, "bash") {
		return c.cannotHold("a profile that lacks the tool bash")
	}
	if err := c.unbound(mode); err != nil {
		return err
	}
	if err := c.consent(ctx, agent, seat); err != nil {
		return err
	}
	standing := agent.Standing()
	request, err := c.untrusted(standing.Spec, standing.Grants)
	switch {
	case err != nil:
		return err
	case request.Reason != "" && !c.host.Attended:
		return errors.New(request.Reason + "; run this once on a terminal, and allow it always")
	case request.Reason != "":
		if err := askUntilAnswered(ctx, agent, request); err != nil {
			return err
		}
	}
	request = chat.Approval{Tool: c.Name, Args: "{}", Dir: standing.Spec.Dir, Reason: c.asksOnce(mode)}
	if request.Reason == "" {
		return nil
	}
	return askUntilAnswered(ctx, agent, request)
}

// askUntilAnswered has the request begin again if the question is withdrawn, as by a change of mode.
func askUntilAnswered(ctx context.Context, agent model.Agent, request chat.Approval) error {
	approved, err := agent.Refer(ctx, request, true)
	if err == nil && !approved {
		return model.ErrAgain
	}
	return err
}

// vetAside is vet where there are no tools to give, and nobody to ask.
func (p program) vetAside() error {
	if p.Disarms {
		return nil
	}
	request, err := p.untrusted(chat.AgentSpec{Dir: p.host.Places.Dir, Root: p.host.Places.Root}, nil)
	if err == nil && request.Reason != "" {
		err = errors.New(request.Reason + "; allow that always at its next turn")
	}
	return errors.Join(err, p.unbound(gate.Read))
}

// untrusted returns a request to let the program load the project's files that
// hold commands, unless there are none, or they are approved as they now are.
func (p program) untrusted(spec chat.AgentSpec, granted []string) (request chat.Approval, err error) {
	h, loads := p.host, p.Loads
	if lines, trusted, err := config.Untrusted(h.Places); err == nil && trusted && lines != nil {
		loads = slices.DeleteFunc(slices.Clone(loads), func(name string) bool { return slices.Contains(outside.ClaudeFiles(), name) })
	}
	var found []string
	digest := sha256.New()
	for dir := spec.Dir; strings.HasPrefix(dir, spec.Root); dir = filepath.Dir(dir) {
		for _, name := range loads {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				relative, _ := filepath.Rel(spec.Root, filepath.Join(dir, name)) // both are absolute
				found = append(found, relative)
				if err := addFiles(digest, spec.Root, relative); err != nil {
					return request, fmt.Errorf("%s may run what %s says, which cannot be checked: %w", p.Name, relative, err)
				}
			}
		}
		if dir == spec.Root {
			break
		}
	}
	if found == nil {
		return request, nil
	}
	request = chat.Approval{
		Tool: p.Name, Args: "{}", Dir: spec.Dir, Rule: fmt.Sprintf("%s(loads %s at %.16x)", p.Name, strings.Join(found, " "), digest.Sum(nil)),
		Reason: fmt.Sprintf("%s may run commands that the repository names in %s", p.Name, list(found)),
	}
	lasting, err := h.Store.Grants(h.Places.Root)
	if slices.Contains(granted, request.Rule) || slices.Contains(lasting, request.Rule) {
		return chat.Approval{}, nil
	}
	return request, err
}

// addFiles writes the names and the contents of a file or folder to digest.
func addFiles(digest io.Writer, root, name string) error {
	files := os.DirFS(root)
	return fs.WalkDir(files, filepath.ToSlash(name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == "node_modules" { // which the agent installs itself
			return fs.SkipDir
		}
		info, err := fs.Stat(files, path)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		file, err := files.Open(path)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(digest, "%q %d\n", path, info.Size()) // a hash never fails
		_, err = io.CopyN(digest, file, info.Size())
		return errors.Join(err, file.Close())
	})
}

// permit takes a call of the program's own through the hooks, the gate and a person.
func (c programConversation) permit(ctx context.Context, agent model.Agent, call chat.Block) (args string, err error) {
	h := c.host
	t, err := h.tool(call.Name)
	known := err == nil
	if !known {
		t = tool.Tool{ToolSpec: chat.ToolSpec{Name: call.Name, Effect: chat.Writes}}
	}
	for approved := false; ; {
		standing := agent.Standing()
		env := &tool.Env{Agent: standing.ID, Dir: standing.Spec.Dir, Log: filepath.Join(h.Log.Folder(), standing.ID+"-"+filepath.Base(call.ID)+".log")}
		held := &tool.Gated{Approval: chat.Approval{Tool: call.Name, Args: call.Args, Dir: env.Dir}}
		if known && !c.has(call.Name) {
			held.Reason = "this agent does not have the tool " + call.Name
		} else {
			p, err := h.admit(ctx, env, t, engine.Call{Name: call.Name, Args: call.Args, Spec: standing.Spec, Approved: approved, Grants: standing.Grants})
			switch {
			case errors.As(err, &held):
			case err != nil || known || approved || h.mode() == gate.Full:
				return p.call.Args, err
			default:
				held.Ask, held.Reason = true, c.Name+" asks first, and tutti cannot tell what the call would do"
			}
		}
		held.Args, held.Reason = h.lock.Redact(held.Args), h.lock.Redact(held.Reason)
		if approved, err = agent.Refer(ctx, held.Approval, held.Ask); err != nil {
			return "", err
		}
	}
}
