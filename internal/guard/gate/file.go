package gate

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

// Denied reports whether a deny rule covers a real path.
func (g *Gate) Denied(root, realPath string, write bool) bool {
	tool := "read"
	if write {
		tool = "write"
	}
	_, found := g.denying(root, tool, realPath)
	return found
}

// denying finds the rule that keeps a tool from a file. What cannot be read cannot be written.
func (g *Gate) denying(root, tool, file string) (Rule, bool) {
	for _, rule := range g.denyPaths {
		if (rule.tool == "read" || rule.covers(tool)) &&
			(rule.path.denies(root, file) || g.original != nil && rule.path.denies(g.repository, g.original(file))) {
			return rule, true
		}
	}
	return Rule{}, false
}

func (g *Gate) file(call Call, tool string) Decision {
	write := tool == "write" || tool == "edit"
	named, ok := pathOf(tool, call.Args)
	if !ok {
		return Decision{Verdict: Allow}
	}
	judge := call.Paths.Readable
	if write {
		judge = call.Paths.Writable
	}
	place, err := judge(call.Dir, named)
	real := place.Path
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		real = refusal.Path
	} else if err != nil {
		return Decision{Verdict: Allow} // it leads nowhere
	}
	if len(g.denyPaths) > 0 {
		for _, file := range []string{g.absolute(call.Dir, named), real} {
			if rule, found := g.denying(call.Root, tool, file); found {
				return denied(rule, named)
			}
		}
	}

	d := Decision{Verdict: Ask, Unlocked: err != nil, File: real}
	if d.Unlocked && real != filepath.Clean(named) && real != g.absolute(call.Dir, named) {
		named = fmt.Sprintf("%s leads to %s, which", named, real)
	}
	control := errors.Is(err, guard.ErrControl)
	switch {
	case errors.Is(err, guard.ErrHidden):
		return hidden(named)
	case write && g.mode == Read:
		return Decision{Verdict: Deny, Reason: "mode read allows no change"}
	case control:
		d.Reason = fmt.Sprintf("%s is a control file of git or tutti in the repository %s", named, call.Root)
	case errors.Is(err, guard.ErrOutside):
		d.Reason = fmt.Sprintf("%s is outside the repository %s", named, call.Root)
	case err != nil:
		return Decision{Verdict: Deny, Reason: "a rule denies " + real}
	case write && g.mode == Ask:
		d.Reason = "mode ask asks before each change"
	default:
		return Decision{Verdict: Allow, File: real}
	}
	if g.mode == Full || g.allowsFile(call, tool, real, d.Unlocked, control) {
		return Decision{Verdict: Allow, Unlocked: d.Unlocked, File: real}
	}
	if write {
		tool = "edit"
	}
	d.Grant = grant(tool, filepath.ToSlash(real))
	return d
}

func hidden(named string) Decision {
	return Decision{Verdict: Deny, Reason: named + " is among the credentials or tutti's own state, which agents cannot use"}
}

// allowsFile lets only a rule that says so lift the lock: a bare "edit" does not,
// and a pattern covers a control file only if it spells one out.
func (g *Gate) allowsFile(call Call, tool, real string, unlocked, control bool) bool {
	return slices.ContainsFunc(g.allowing(tool), func(r Rule) bool {
		if r.path == nil {
			return !unlocked
		}
		exact := len(r.whole) == 1 && r.whole[0] == filepath.ToSlash(real)
		return r.path.allows(call.Root, real) && (!control || exact || guard.NamesControl(r.path.glob))
	})
}

// pathOf returns the path that a file tool will open.
func pathOf(tool, args string) (path string, ok bool) {
	if tool != "glob" {
		var in struct{ Path string }
		ok = decode(args, &in)
		return cmp.Or(in.Path, "."), ok
	}
	var in struct{ Path, Pattern string }
	ok = decode(args, &in)
	path, _ = guard.SplitGlob(in.Path, in.Pattern)
	return path, ok
}

// absolute returns a path as it is written, with no link followed.
func (g *Gate) absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		dir, path = g.policy.UserHome, "."+path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
