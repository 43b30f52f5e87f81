package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/policy"
)

// Config is what is the same for every call of a session.
type Config struct {
	Mode Mode
	// Allow, Ask and Deny hold rules, as [ParseRule] reads them.
	Allow, Ask, Deny []string
	// Offline keeps fetch from the network, as the sandbox does commands.
	Offline bool
	// Sandboxed says that the operating system confines commands.
	Sandboxed bool
	// Original, if set, maps a file in a worktree to the one in Repository that
	// it stands for, so that a deny rule covers every copy.
	Original   func(path string) string
	Repository string
	// The rest is as in [policy.Config].
	AskInstalls bool
	UserHome    string
	Temp        []string
	Git         func(ctx context.Context, dir string, args ...string) ([]byte, error)
}

// Call is a tool call that waits to run.
type Call struct {
	Tool chat.ToolSpec
	Args string
	// Dir is the caller's working directory, and Root the real path of its workspace.
	Dir, Root string
	// Paths are the locked ones.
	Paths *guard.Paths
	// Approved says that a person approved this very call. It lifts no denial.
	Approved bool
	// Destructive says that the tool's MCP server marks it so.
	Destructive bool
}

// Verdict is Allow, Ask or Deny.
type Verdict string

// The verdicts other than [Ask].
const (
	Allow Verdict = "allow"
	Deny  Verdict = "deny"
)

// Decision is the answer to a call.
type Decision struct {
	Verdict Verdict
	// Reason is a clause for a person and a model. It is empty with Allow.
	Reason string
	// Grant comes with Ask. It is a rule that covers this call and no other.
	Grant string
	// Unlocked says that the call, if it runs, runs outside the lock.
	Unlocked bool
	// File is the real path that a file tool works on, if it has one.
	File string
	// ReadOnly says that a command is known to change nothing.
	ReadOnly bool
	// Harmful says that the policy would ask about a command, were it not for a rule or the mode.
	Harmful bool
	// Rule is the one that denies the call or asks about it, if any does.
	Rule string
}

// Gate is safe for concurrent use.
type Gate struct {
	mode        Mode
	sandboxed   bool
	offline     bool
	policy      policy.Config
	allow, deny []Rule
	// denyPaths are the deny rules that have a path.
	denyPaths  []Rule
	original   func(string) string
	repository string
	// asking, if there are ask rules, denies what they cover.
	asking *Gate
}

// New checks the mode and the rules.
func New(config Config) (*Gate, error) {
	if !slices.Contains([]Mode{Read, Ask, Auto, Full}, config.Mode) {
		return nil, fmt.Errorf("there is no mode %q; use read, ask, auto or full", config.Mode)
	}
	g := &Gate{mode: config.Mode, sandboxed: config.Sandboxed, offline: config.Offline, original: config.Original, repository: config.Repository, policy: policy.Config{
		AskInstalls: config.AskInstalls, NoMonitor: config.Mode == Read, UserHome: config.UserHome, Temp: config.Temp, Git: config.Git,
	}}
	var err error
	if g.allow, err = g.parse(config.Allow...); err != nil {
		return nil, err
	}
	if len(config.Ask) > 0 && g.mode != Full {
		if g.asking, err = g.matching(config.Ask...); err != nil {
			return nil, err
		}
	}
	return g, g.setDeny(config.Deny)
}

func (g *Gate) setDeny(rules []string) (err error) {
	g.deny, err = g.parse(rules...)
	g.denyPaths = slices.DeleteFunc(slices.Clone(g.deny), func(r Rule) bool { return r.path == nil })
	return err
}

// matching returns a gate that denies only what the rules cover, read as widely as deny rules are.
func (g *Gate) matching(rules ...string) (*Gate, error) {
	only := &Gate{mode: Full, sandboxed: g.sandboxed, policy: g.policy, original: g.original, repository: g.repository}
	return only, only.setDeny(rules)
}

// Matches reports whether a rule is about the call's tool and may cover the call.
func (g *Gate) Matches(ctx context.Context, rule string, call Call) bool {
	only, err := g.matching(rule)
	if err != nil {
		return true // a guard must not be skipped
	}
	name := strings.ToLower(call.Tool.Name)
	return (only.deny[0].covers(name) || only.deny[0].tool == "unlock" && name == "bash") && only.Check(ctx, call).Verdict == Deny
}

// Mode returns the mode that the gate applies.
func (g *Gate) Mode() Mode { return g.mode }

func (g *Gate) parse(texts ...string) (rules []Rule, err error) {
	for _, text := range texts {
		rule, err := ParseRule(text)
		if err != nil {
			return nil, err
		}
		if rule.path != nil {
			rule.path.settle(g.policy.UserHome)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// Check decides on a call. Arguments that the tool is sure to reject are
// allowed, so that the model gets the tool's own message.
func (g *Gate) Check(ctx context.Context, call Call) Decision {
	name := strings.ToLower(call.Tool.Name)
	for _, rule := range g.deny {
		if rule.pattern == "" && rule.covers(name) {
			return denied(rule, call.Tool.Name)
		}
	}
	var d Decision
	switch name {
	case "bash":
		d = g.command(ctx, call)
	case "read", "grep", "glob", "write", "edit":
		d = g.file(call, name)
	case "fetch":
		d = g.fetch(call)
	default:
		d = g.other(call, name)
	}
	if d.Verdict != Deny && g.asking != nil {
		if match := g.asking.Check(ctx, call); match.Verdict == Deny {
			d.Verdict, d.Rule = Ask, cmp.Or(match.Rule, "under ask")
			d.Reason, d.Grant = cmp.Or(d.Reason, "the rule "+d.Rule+" asks first"), cmp.Or(d.Grant, grant(name, cmp.Or(filepath.ToSlash(d.File), commandOf(call))))
		}
	}
	if d.Verdict == Ask && call.Approved {
		return Decision{Verdict: Allow, Unlocked: d.Unlocked, File: d.File, ReadOnly: d.ReadOnly, Harmful: d.Harmful}
	}
	return d
}

// allowing returns the allow rules that cover a tool.
func (g *Gate) allowing(tool string) []Rule {
	return slices.DeleteFunc(slices.Clone(g.allow), func(r Rule) bool { return !r.covers(tool) })
}

// other decides on a tool that takes neither a command nor a path.
func (g *Gate) other(call Call, name string) Decision {
	for _, rule := range g.deny {
		if rule.covers(name) && rule.matchesArguments(name, call.Args) {
			return denied(rule, "this call")
		}
	}
	what, changes := call.Tool.Name, call.Tool.Effect == chat.Writes
	var action struct{ Action string }
	var note struct{ Scope string }
	var grave string // why even mode auto asks
	switch {
	case call.Destructive:
		grave = what + " is marked destructive by its server"
	case name == "jobs":
		what, changes = "jobs merge", decode(call.Args, &action) && action.Action == "merge"
	case name == "schedule":
		changes, grave = !decode(call.Args, &action) || action.Action != "list", "a schedule runs later, with nobody watching"
	case name == "remember" && decode(call.Args, &note) && note.Scope == "user":
		grave = "a note with scope user is shown in every project"
	}
	switch {
	case !changes || g.mode == Auto && grave == "" || g.mode == Full:
		return Decision{Verdict: Allow}
	case g.mode == Read:
		return Decision{Verdict: Deny, Reason: "mode read allows no change, and " + what + " may make one"}
	case slices.ContainsFunc(g.allowing(name), func(r Rule) bool { return r.matchesArguments(name, call.Args) }):
		return Decision{Verdict: Allow}
	}
	return Decision{Verdict: Ask, Reason: cmp.Or(grave, "mode ask asks before each change, and "+what+" may make one"), Grant: grant(name, orEmpty(call.Args))}
}

func denied(rule Rule, what string) Decision {
	return Decision{Verdict: Deny, Reason: "the rule " + rule.String() + " denies " + what, Rule: rule.String()}
}

// commandOf returns the command of a plain call of bash, and else the arguments.
func commandOf(call Call) string {
	var in struct {
		Command string
		Unlock  bool
	}
	if call.Tool.Name == "bash" && decode(call.Args, &in) && !in.Unlock {
		return in.Command
	}
	return orEmpty(call.Args)
}

func orEmpty(args string) string {
	if strings.TrimSpace(args) == "" {
		return "{}"
	}
	return args
}

// decode reads arguments as package tool does. in must hold only fields that
// the tool has, so that where this fails the tool fails too.
func decode(args string, in any) bool { return json.Unmarshal([]byte(orEmpty(args)), in) == nil }
