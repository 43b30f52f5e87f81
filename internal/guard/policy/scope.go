package policy

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScopes is how many states of the shell are told apart at one point.
const maxScopes = 8

// exported goes before a name in scope.vars, to mark that variable.
const exported = "export "

// scope is one state that the shell may be in. It is never changed in place.
type scope struct {
	dir string
	// vars holds arrays; "@" is the positional parameters.
	vars    map[string][]string
	errexit bool
}

func (s scope) with(name string, values ...string) scope {
	vars := make(map[string][]string, len(s.vars)+1)
	maps.Copy(vars, s.vars)
	vars[name] = values
	s.vars = vars
	return s
}

func (s scope) export(name string) scope { return s.with(exported+name, "") }

func (s scope) equal(t scope) bool {
	return s.dir == t.dir && s.errexit == t.errexit && maps.EqualFunc(s.vars, t.vars, slices.Equal)
}

// blend forgets whatever s and t disagree on.
func (s scope) blend(t scope) scope {
	if s.dir != t.dir {
		s.dir = unknown
	}
	s.errexit = s.errexit && t.errexit
	vars := map[string][]string{}
	maps.Copy(vars, s.vars)
	maps.Copy(vars, t.vars)
	for name := range vars {
		if !slices.Equal(s.vars[name], t.vars[name]) {
			vars[name] = []string{unknown}
		}
	}
	s.vars = vars
	return s
}

func union(a, b []scope) []scope {
	if len(a) == 0 {
		return b
	}
	for _, s := range b {
		switch {
		case slices.ContainsFunc(a, s.equal):
		case len(a) < maxScopes:
			a = append(slices.Clip(a), s)
		default:
			a = append(slices.Clone(a[1:]), a[0].blend(s))
		}
	}
	return a
}

func orElse(scopes, fallback []scope) []scope {
	if len(scopes) == 0 {
		return fallback
	}
	return scopes
}

// outcome is the states that a command may leave. They are kept apart by its
// status, since "cd dist && rm -r *" is not "cd dist; rm -r *".
type outcome struct{ ok, failed []scope }

func either(scopes ...scope) outcome { return outcome{scopes, scopes} }

func (o outcome) all() []scope { return union(o.ok, o.failed) }

func (o outcome) or(p outcome) outcome {
	return outcome{union(o.ok, p.ok), union(o.failed, p.failed)}
}

// set assigns a variable in the shell itself. Programs see that only if it is
// exported already, which by convention a name in lower case is not.
func (r *reader) set(s scope, name string, values ...string) scope {
	r.spend(statementCost + entryCost*len(s.vars))
	if !syntax.ValidName(name) || steersPrograms(name) {
		r.change(name + "=" + strings.Join(values, " "))
	}
	return s.with(name, values...)
}

func (r *reader) assign(assign *syntax.Assign, s scope) scope {
	name, values := assign.Name.Value, r.value(assign, s)
	r.scanArithmetic(assign.Index, s)
	switch old := r.lookup(name, s); {
	case assign.Index != nil, assign.Append && assign.Array != nil:
		values = slices.Concat(old, values)
	case assign.Append:
		values = []string{strings.Join(slices.Concat(old, values), "")}
	}
	r.spend(len(values) + len(strings.Join(values, "")))
	return r.set(s, name, values...)
}

func (r *reader) value(assign *syntax.Assign, s scope) (values []string) {
	if assign.Array == nil {
		return []string{r.text(assign.Value, s)}
	}
	for _, element := range assign.Array.Elems {
		r.scanArithmetic(element.Index, s)
		if element.Value != nil {
			values = append(values, r.words([]*syntax.Word{element.Value}, s)...)
		}
	}
	return values
}

// declare reads export, local and their kin.
func (r *reader) declare(clause *syntax.DeclClause, s scope) scope {
	for _, assign := range slices.Concat(clause.Assigns, clause.Args) {
		if assign.Name == nil {
			r.change(clause.Variant.Value, r.text(assign.Value, s))
			continue
		}
		if !isHarmlessVariable(assign.Name.Value) {
			r.change(clause.Variant.Value, assign.Name.Value)
		}
		if clause.Variant.Value == "export" && r.spend(entryCost*len(s.vars)) {
			s = s.export(assign.Name.Value)
		}
		if assign.Naked {
			r.scanArithmetic(assign.Index, s)
		} else {
			s = r.assign(assign, s)
		}
	}
	return s
}

func (r *reader) lookup(name string, s scope) []string {
	if values, ok := s.vars[name]; ok {
		return values
	}
	value := unknown
	switch {
	case name == "PWD":
		value = s.dir
	case name == "IFS":
		value = " "
	case name == "HOME" && r.config.UserHome != "":
		value = r.config.UserHome
	case name == "TMPDIR" && len(r.config.Temp) > 0:
		value = r.config.Temp[0]
	}
	return []string{value}
}

func steersPrograms(name string) bool {
	if isHarmlessVariable(name) || name != strings.ToUpper(name) {
		return false
	}
	return among(name, "IFS ENV SHELL SHELLOPTS PS4 GLOBIGNORE EDITOR VISUAL TMPDIR") || slices.ContainsFunc(
		[]string{"PATH", "HOME", "PAGER", "OPT", "CONFIG", "FLAGS", "LESS", "BASH", "LD_", "GIT_", "XDG_", "POSIX"},
		func(part string) bool { return strings.Contains(name, part) })
}

// isHarmlessVariable reports whether exporting name cannot make a program run
// or write anything else.
func isHarmlessVariable(name string) bool {
	return strings.HasPrefix(name, "LC_") || among(name, `LANG TZ TERM COLUMNS CI NO_COLOR FORCE_COLOR DEBUG NODE_ENV
		RUST_BACKTRACE RUST_LOG CGO_ENABLED GOOS GOARCH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GIT_OPTIONAL_LOCKS`)
}
