package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxLineBytes = 256 << 10
	// maxDepth counts wrappers, substitutions, functions and inner shells.
	maxDepth = 32

	// One budget bounds time and memory. A byte of text costs 1.
	budget        = 8 << 20
	statementCost = 200
	entryCost     = 30 // of a folder
	pathCost      = 300
)

// reader follows one line as bash would, taking every branch.
type reader struct {
	config *Config
	ctx    context.Context //nolint:containedctx // a reader lasts for one call
	root   string

	parts  []*Part
	unread string
	budget int
	depth  int

	stdin     string
	stdout    []byte
	functions []*function
	// computed is set while a command runs whose words came from expansions.
	computed bool
	// delegated is set while a command runs that an outer part answers for.
	delegated bool

	files
}

type function struct {
	*syntax.FuncDecl
	scope           scope
	called, running bool
}

func (r *reader) giveUp(reason string) { r.unread = cmp.Or(r.unread, reason) }

// spend reports whether reading may go on.
func (r *reader) spend(cost int) bool {
	if r.budget -= cost; r.budget < 0 {
		r.giveUp("the command is too complex, or touches too many files, to check")
	} else if r.ctx.Err() != nil {
		r.giveUp("checking the command was interrupted")
	}
	return r.unread == ""
}

func (r *reader) nested(read func()) {
	if r.depth++; r.depth > maxDepth {
		r.giveUp(fmt.Sprintf("the command is nested more than %d deep, too deep to check", maxDepth))
	}
	if r.spend(statementCost) {
		read()
	}
	r.depth--
}

func (r *reader) add(part *Part) *Part {
	r.parts = append(r.parts, part)
	return part
}

// change records something that is no command, yet is not known to be read-only.
func (r *reader) change(words ...string) {
	r.add(&Part{Words: words, Plain: words, Changes: !r.delegated})
}

func (r *reader) line(text string, s scope) {
	r.script(text, s)
	// A function that nothing was seen to call may still be called.
	for i := 0; i < len(r.functions); i++ {
		if f := r.functions[i]; !f.called {
			r.callFunction(f, []string{unknown}, f.scope)
		}
	}
}

func (r *reader) script(text string, s scope) outcome {
	if len(text) > maxLineBytes {
		r.giveUp(fmt.Sprintf("the command is longer than %d KiB, too long to check", maxLineBytes>>10))
	}
	end := either(s)
	r.nested(func() {
		r.spend(len(text))
		file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
		if err != nil {
			r.giveUp("the command cannot be read as bash (" + shown(err.Error()) + ")")
			return
		}
		end = r.list(file.Stmts, []scope{s})
	})
	return end
}

// capture returns what read prints.
func (r *reader) capture(read func()) string {
	outer := r.stdout
	r.stdout = nil
	read()
	printed := string(r.stdout)
	r.stdout = outer
	return printed
}

func (r *reader) print(text string) {
	if r.spend(len(text)) {
		r.stdout = append(r.stdout, text...)
	}
}

func (r *reader) list(stmts []*syntax.Stmt, from []scope) outcome {
	end := outcome{ok: from}
	for _, stmt := range stmts {
		// What follows an exit is judged all the same.
		from = orElse(end.all(), from)
		end = r.each(stmt, from)
		if _, simple := stmt.Cmd.(*syntax.CallExpr); simple {
			end.failed = slices.DeleteFunc(slices.Clone(end.failed), func(s scope) bool { return s.errexit })
		}
	}
	return end
}

func (r *reader) each(stmt *syntax.Stmt, from []scope) (end outcome) {
	for _, s := range from {
		end = end.or(r.statement(stmt, s))
	}
	return end
}

func (r *reader) statement(stmt *syntax.Stmt, s scope) (end outcome) {
	if !r.spend(statementCost + maxScopes*len(s.vars)) {
		return either(s)
	}
	r.redirected(stmt.Redirs, s, func() { end = r.command(stmt.Cmd, s) })
	switch {
	case stmt.Background:
		return either(s)
	case stmt.Negated:
		return outcome{ok: end.failed, failed: end.ok}
	}
	return end
}

func (r *reader) command(cmd syntax.Command, s scope) outcome {
	here := []scope{s}
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return r.simple(cmd, s)
	case *syntax.BinaryCmd:
		return r.binary(cmd, s)
	case *syntax.Block:
		return r.list(cmd.Stmts, here)
	case *syntax.Subshell:
		r.list(cmd.Stmts, here)
	case *syntax.IfClause:
		return r.branches(cmd, here)
	case *syntax.CaseClause:
		r.text(cmd.Word, s)
		end := either(s)
		for _, item := range cmd.Items {
			r.words(item.Patterns, s)
			end = end.or(r.list(item.Stmts, here))
		}
		return end
	case *syntax.WhileClause:
		body := slices.Concat(cmd.Cond, cmd.Do)
		return either(r.repeat(body, here)...)
	case *syntax.ForClause:
		return either(r.loop(cmd, s)...)
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			r.change("function", cmd.Name.Value)
			r.functions = append(r.functions, &function{FuncDecl: cmd, scope: s})
		}
	case *syntax.DeclClause:
		return either(r.declare(cmd, s))
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return r.statement(cmd.Stmt, s)
		}
	case *syntax.CoprocClause:
		r.change("coproc")
		r.statement(cmd.Stmt, s)
	case *syntax.TestClause:
		r.scan(cmd, s)
	default:
		r.arithmetic(cmd, s)
	}
	return either(s)
}

func (r *reader) binary(cmd *syntax.BinaryCmd, s scope) outcome {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		outer := r.stdin
		r.stdin = r.capture(func() { r.statement(cmd.X, s) })
		r.statement(cmd.Y, s)
		r.stdin = outer
		return either(s)
	}
	first := r.statement(cmd.X, s)
	goesOn, stops := first.ok, outcome{failed: first.failed}
	if cmd.Op == syntax.OrStmt {
		goesOn, stops = first.failed, outcome{ok: first.ok}
	}
	if len(goesOn) == 0 {
		r.statement(cmd.Y, s)
		return stops
	}
	return stops.or(r.each(cmd.Y, goesOn))
}

func (r *reader) branches(clause *syntax.IfClause, from []scope) outcome {
	if clause == nil {
		return outcome{ok: from}
	}
	test := r.list(clause.Cond, from)
	end := r.list(clause.Then, orElse(test.ok, from))
	if len(clause.Cond) == 0 { // else
		return end
	}
	return end.or(r.branches(clause.Else, orElse(test.failed, from)))
}

// repeat reads a loop's body a second time if the first changed the shell.
func (r *reader) repeat(body []*syntax.Stmt, from []scope) []scope {
	once := union(from, r.list(body, from).all())
	if len(once) == len(from) {
		return once
	}
	return union(once, r.list(body, once).all())
}

func (r *reader) loop(clause *syntax.ForClause, s scope) []scope {
	const maxTurns = 100
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		r.arithmetic(clause.Loop, s)
		return r.repeat(clause.Do, []scope{s})
	}
	items := r.words(iter.Items, s)
	if !iter.InPos.IsValid() {
		items = s.vars["@"]
	}
	if len(items) == 0 || len(items) > maxTurns {
		items = []string{unknown}
	}
	from := []scope{s}
	for _, item := range items {
		var turn []scope
		for _, s := range from {
			turn = union(turn, []scope{r.set(s, iter.Name.Value, item)})
		}
		from = orElse(r.list(clause.Do, turn).all(), turn)
	}
	return from
}

func (r *reader) simple(cmd *syntax.CallExpr, s scope) outcome {
	argv := r.words(cmd.Args, s)
	if len(argv) == 0 {
		for _, assign := range cmd.Assigns {
			s = r.assign(assign, s)
		}
		return either(s)
	}
	var settings []string
	for _, assign := range cmd.Assigns {
		r.scanArithmetic(assign.Index, s)
		settings = append(settings, assign.Name.Value+"="+strings.Join(r.value(assign, s), " "))
	}
	outer := r.computed
	defer func() { r.computed = outer }()
	r.computed = slices.ContainsFunc(cmd.Args, isComputed)
	if isComputed(cmd.Args[0]) {
		r.change(unknown)
	}

	var end outcome
	// A definition may not have been reached, so the program is judged too.
	for _, f := range r.functions {
		if r.spend(1) && f.Name.Value == argv[0] {
			end = end.or(r.callFunction(f, argv[1:], s))
		}
	}
	return end.or(r.runWith(settings, argv, s))
}

func (r *reader) callFunction(f *function, args []string, s scope) outcome {
	end := either(s)
	if f.running {
		return end
	}
	f.called, f.running = true, true
	r.nested(func() {
		var after []scope
		for _, inner := range r.statement(f.Body, s.with("@", args...)).all() {
			inner.vars = maps.Clone(inner.vars)
			inner.vars["@"] = s.vars["@"]
			after = append(after, inner)
		}
		end = either(after...)
	})
	f.running = false
	return end
}

// redirected runs a command with its redirections.
func (r *reader) redirected(redirects []*syntax.Redirect, s scope, run func()) {
	outer := r.stdin
	defer func() { r.stdin = outer }()
	var outputs []call
	for _, redirect := range redirects {
		if redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc {
			r.stdin = r.heredoc(redirect, s)
			continue
		}
		word := r.text(redirect.Word, s)
		words := []string{redirect.Op.String(), word}
		part := &Part{Words: words, Plain: words, dir: s.dir, names: words[1:]}
		switch op := redirect.Op; {
		case op == syntax.WordHdoc:
			r.stdin = word + "\n"
		case isStream(word), (op == syntax.DplIn || op == syntax.DplOut) && strings.Trim(word, "0123456789-") == "":
		case op == syntax.RdrIn || op == syntax.DplIn:
			// Bash itself opens /dev/tcp.
			r.add(part).Changes = !isKnown(word) || strings.HasPrefix(word, "/dev/")
			r.stdin = r.content(word, s.dir)
		default:
			part.Changes, part.Redirect = !r.delegated, isKnown(word)
			c := call{reader: r, scope: s, part: r.add(part), name: "the redirection"}
			if op == syntax.AppOut || op == syntax.AppAll {
				c.write(word)
			} else {
				c.overwrite(word)
			}
			if redirect.N == nil || redirect.N.Value == "1" {
				outputs = append(outputs, c)
			}
		}
	}
	if len(outputs) == 0 {
		run()
		return
	}
	printed := r.capture(run)
	for _, c := range outputs {
		r.remember(c.part.Writes, printed)
		if printed == fromGit && !strings.HasSuffix(c.part.Words[0], ">>") {
			c.restore(c.part.Writes)
		}
	}
}

func isStream(path string) bool {
	return among(path, "/dev/null /dev/stdout /dev/stderr /dev/stdin /dev/tty /dev/fd/1 /dev/fd/2")
}
