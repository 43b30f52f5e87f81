package gate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/policy"
)

func (g *Gate) command(ctx context.Context, call Call) Decision {
	var in struct {
		Command string
		Unlock  bool
	}
	if !decode(call.Args, &in) || strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) {
		return Decision{Verdict: Allow}
	}
	allowed := Decision{Verdict: Allow, Unlocked: in.Unlock}
	report := g.policy.Judge(ctx, in.Command, call.Dir, call.Root)
	if d, found := g.deniesCommand(call, in.Command, in.Unlock, report); found {
		return d
	}
	allowed.Harmful = slices.ContainsFunc(report.Parts, func(part *policy.Part) bool { return part.Harm != "" })
	if allowed.ReadOnly = report.ReadOnly(); g.mode == Full {
		return allowed
	}

	tool := "bash"
	if in.Unlock {
		tool = "unlock"
	}
	harm, doubt := report.Unread, ""
	// Where there is a sandbox, that keeps a command from hidden paths.
	if !g.sandboxed && !in.Unlock {
		var private string
		if private, doubt = g.exposes(call, report); private != "" {
			return hidden(private)
		}
	}
	var rules []Rule
	if g.mode != Read {
		rules = g.allowing(tool)
	}
	if slices.ContainsFunc(rules, func(r Rule) bool { return r.pattern == "" || len(r.whole) == 1 && r.whole.matches(in.Command) }) {
		return allowed
	}
	for _, part := range report.Parts {
		if part.Harm == "" && !g.doubts(part, in.Unlock) ||
			slices.ContainsFunc(rules, func(r Rule) bool { return r.command.allows(part.Words) }) ||
			!in.Unlock && g.mode != Read && g.allowsRedirect(call, part) {
			continue
		}
		harm, doubt = cmp.Or(harm, part.Harm), cmp.Or(doubt, part.Doubt, part.String()+" is not known to be read-only")
	}
	switch verdict, reason := g.weigh(harm, doubt, in.Unlock, len(rules) > 0); verdict {
	case Allow:
		return allowed
	case Deny:
		return Decision{Verdict: Deny, Reason: reason}
	default:
		return Decision{Verdict: Ask, Reason: reason, Grant: grant(tool, in.Command), Unlocked: in.Unlock, Harmful: allowed.Harmful}
	}
}

// weigh decides on a command by the first harm and the first doubt that no allow rule covers.
func (g *Gate) weigh(harm, doubt string, unlock, hasRules bool) (verdict Verdict, reason string) {
	switch {
	case g.mode == Read && unlock:
		return Deny, "mode read allows no unlock"
	case unlock && harm != "":
		return Ask, harm + ", and unlock runs it outside the sandbox"
	case unlock && (doubt != "" || !hasRules):
		return Ask, "unlock runs the command outside the sandbox"
	case harm == "" && doubt == "":
		return Allow, ""
	case g.mode == Read:
		return Deny, "mode read allows no change, and " + cmp.Or(harm, doubt)
	case harm != "":
		return Ask, harm
	case g.mode == Ask:
		return Ask, "mode ask asks before each change, and " + doubt
	}
	return Ask, "there is no sandbox, and " + doubt
}

// exposes returns a hidden path that a command names, or why it may reach one.
func (g *Gate) exposes(call Call, report policy.Report) (private, doubt string) {
	paths, whole := report.Named()
	if !whole {
		doubt = tooManyFiles
	}
	for _, path := range paths {
		_, err := call.Paths.Readable(call.Dir, path.Real)
		if errors.Is(err, guard.ErrHidden) {
			return path.Named, ""
		}
		_, inHome := guard.Within(g.policy.UserHome, path.Real)
		_, aboveHome := guard.Within(path.Real, g.policy.UserHome)
		if errors.Is(err, guard.ErrOutside) && (inHome || aboveHome) && isFolder(path.Real) {
			doubt = path.Named + " may hold credentials"
		}
	}
	return "", doubt
}

const tooManyFiles = "the command names too many files to check"

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// doubts reports whether a part needs leave even if it does no harm. Outside
// the lock that is nearly every part, as even cat can read a key there.
func (g *Gate) doubts(part *policy.Part, unlock bool) bool {
	if unlock {
		return !part.Inert
	}
	return part.Changes && (g.mode != Auto || !g.sandboxed)
}

// allowsRedirect lets a rule for editing a file cover "> file".
func (g *Gate) allowsRedirect(call Call, part *policy.Part) bool {
	return part.Redirect && part.Harm == "" && len(part.Writes) > 0 && !slices.ContainsFunc(part.Writes, func(path policy.Path) bool {
		_, err := call.Paths.Writable(call.Dir, path.Real)
		return !g.allowsFile(call, "write", path.Real, err != nil, errors.Is(err, guard.ErrControl))
	})
}

func (g *Gate) deniesCommand(call Call, line string, unlock bool, report policy.Report) (Decision, bool) {
	hasRules := len(g.denyPaths) > 0
	for _, rule := range g.deny {
		if rule.tool != "bash" && (rule.tool != "unlock" || !unlock) {
			continue
		}
		hasRules = true
		if rule.pattern == "" || rule.whole.matches(strings.TrimSpace(line)) {
			return denied(rule, "this command"), true
		}
		if i := slices.IndexFunc(report.Parts, rule.command.denies); i >= 0 {
			return denied(rule, report.Parts[i].String()), true
		}
	}
	unread := report.Unread
	if len(g.denyPaths) > 0 {
		paths, whole := report.Named()
		if !whole {
			unread = cmp.Or(unread, tooManyFiles)
		}
		for _, path := range paths {
			if rule, found := g.denyingPath(call.Root, "read", path); found {
				return denied(rule, path.Named), true
			}
		}
	}
	for _, part := range report.Parts {
		for _, path := range part.Writes {
			if rule, found := g.denyingPath(call.Root, "write", path); found {
				return denied(rule, path.Named), true
			}
		}
	}
	if unread != "" && hasRules {
		return Decision{Verdict: Deny, Reason: unread + ", so the deny rules cannot be applied; mend it or split it up"}, true
	}
	return Decision{}, false
}

func (g *Gate) denyingPath(root, tool string, path policy.Path) (Rule, bool) {
	for _, file := range []string{path.Named, path.Real} {
		if rule, found := g.denying(root, tool, file); found {
			return rule, true
		}
	}
	// To delete or move a folder changes all that it holds.
	for _, rule := range g.denyPaths {
		if tool == "write" && (rule.tool == "read" || rule.covers(tool)) && rule.path.liesBelow(root, path.Real) {
			return rule, true
		}
	}
	return Rule{}, false
}
