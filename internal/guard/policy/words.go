package policy

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tutti/tutti/internal/excerpt"
)

// These stand in a word for text that the line does not tell. They survive
// being parsed again, as by eval.
const (
	unknown    = "\x01"
	downloaded = "\x02"
	// found surrounds the number of a find command, and stands for what it finds.
	found = "\x03"
	// fromGit is git's account of files: their names, changes or old text.
	fromGit = unknown + unknown + unknown
)

func isKnown(word string) bool { return !strings.ContainsAny(word, unknown+downloaded+found) }

// shown returns text fit for a reason.
func shown(text string) string {
	return excerpt.Line(strings.NewReplacer(fromGit, "…", unknown, "…", downloaded, "…", found, "").Replace(text), 400)
}

func isComputed(word *syntax.Word) bool { return hasExpansion(word.Parts) }

func hasExpansion(parts []syntax.WordPart) bool {
	return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted, *syntax.BraceExp:
			return false
		case *syntax.DblQuoted:
			return hasExpansion(part.Parts)
		}
		return true
	})
}

// fields gathers the arguments that words expand to.
type fields struct {
	done    []string
	current []byte
	started bool
}

func (f *fields) add(text string) { f.current, f.started = append(f.current, text...), true }

func (f *fields) cut() {
	if f.started {
		f.done, f.current, f.started = append(f.done, string(f.current)), f.current[:0], false
	}
}

func (f *fields) split(text string) {
	for i := range len(text) {
		if isSpace(text[i]) {
			f.cut()
		} else {
			f.add(text[i : i+1])
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

// quoting says which characters a backslash escapes; "" is all of them.
type quoting string

const (
	unquoted  quoting = ""
	inQuotes  quoting = "$`\\\""
	inHeredoc quoting = "$`\\"
)

func (r *reader) words(words []*syntax.Word, s scope) []string {
	var f fields
	for _, word := range words {
		for _, word := range r.braces(word) {
			r.expand(&f, word.Parts, unquoted, true, s)
			f.cut()
		}
	}
	return f.done
}

func (r *reader) braces(word *syntax.Word) (words []*syntax.Word) {
	const maxBraces = 16
	count := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			count += strings.Count(lit.Value, "{")
		}
	}
	if count == 0 {
		return []*syntax.Word{word}
	}
	if count > maxBraces {
		r.giveUp("the command has too many braces to check")
		return nil
	}
	word = &syntax.Word{Parts: slices.Clone(word.Parts)}
	syntax.SplitBraces(word)
	for each, err := range expand.BracesSeq(nil, word) {
		if err != nil {
			r.giveUp("the command's braces expand to too many words to check")
		}
		if !r.spend(statementCost) {
			break
		}
		words = append(words, each)
	}
	return words
}

// text expands a word where the shell does not split it.
func (r *reader) text(word *syntax.Word, s scope) string { return r.joined(word, unquoted, s) }

func (r *reader) joined(word *syntax.Word, q quoting, s scope) string {
	if word == nil {
		return ""
	}
	var f fields
	r.expand(&f, word.Parts, q, false, s)
	f.cut()
	return strings.Join(f.done, " ")
}

func (r *reader) heredoc(redirect *syntax.Redirect, s scope) string {
	if end := redirect.Word.Lit(); redirect.Hdoc != nil && (end == "" || strings.Contains(end, `\`)) {
		return redirect.Hdoc.Lit()
	}
	return r.joined(redirect.Hdoc, inHeredoc, s)
}

func (r *reader) expand(f *fields, parts []syntax.WordPart, q quoting, splits bool, s scope) {
	insert := func(values ...string) {
		for i, value := range values {
			if !r.spend(len(value) + entryCost) {
				return
			}
			if i > 0 {
				f.cut()
			}
			if splits {
				f.split(value)
			} else {
				f.add(value)
			}
		}
	}
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && q == unquoted && strings.HasPrefix(text, "~") {
				user, _, _ := strings.Cut(text, "/")
				f.add(r.tilde(user, s))
				text = text[len(user):]
			}
			if text != "" && r.spend(len(text)) {
				f.add(unescape(text, q))
			}
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar {
				text, _ = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
			}
			r.spend(len(text))
			f.add(text)
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				f.add("")
			}
			r.expand(f, part.Parts, inQuotes, false, s)
		case *syntax.ParamExp:
			insert(r.parameter(part, s)...)
		case *syntax.CmdSubst:
			insert(strings.TrimRight(r.substitute(part.Stmts, s), "\n"))
		case *syntax.ProcSubst:
			pipe := "/dev/fd/" + strconv.Itoa(r.budget)
			r.remember([]Path{{Named: pipe}}, r.substitute(part.Stmts, s))
			f.add(pipe)
		case *syntax.ExtGlob:
			if strings.ContainsAny(part.Pattern.Value, "$`") {
				r.giveUp("the command has an expansion inside an extended glob, which cannot be checked")
			}
			f.add("*")
		default:
			r.arithmetic(part, s)
			f.add(unknown)
		}
	}
}

func (r *reader) tilde(user string, s scope) string {
	switch user {
	case "~":
		return strings.Join(r.lookup("HOME", s), " ")
	case "~+":
		return s.dir
	}
	return unknown + user
}

func unescape(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

func (r *reader) substitute(stmts []*syntax.Stmt, s scope) string {
	return r.capture(func() { r.nested(func() { r.list(stmts, []scope{s}) }) })
}

func (r *reader) parameter(p *syntax.ParamExp, s scope) []string {
	if p.Param == nil {
		return []string{unknown}
	}
	name := p.Param.Value
	values, isSet := r.lookup(name, s), s.vars[name] != nil
	if n, err := strconv.Atoi(name); err == nil && n > 0 && n <= len(s.vars["@"]) {
		values, isSet = s.vars["@"][n-1:n], true
	} else if name == "*" {
		values = r.lookup("@", s)
	}
	index, _ := p.Index.(*syntax.Word)
	if p.Excl || p.Slice != nil || p.Index != nil && (index == nil || !among(index.Lit(), "@ *")) ||
		p.Exp != nil && p.Exp.Op == syntax.OtherParamOps {
		r.arithmetic(p, s)
		return []string{unknown}
	}
	switch {
	case p.Length:
		return []string{unknown}
	case p.Repl != nil:
		r.nested(func() { r.text(p.Repl.Orig, s); r.text(p.Repl.With, s) })
		return []string{unknown}
	case p.Exp == nil:
		return values
	}
	var operand string
	r.nested(func() { operand = r.text(p.Exp.Word, s) })
	value := strings.Join(values, " ")
	switch p.Exp.Op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		r.set(s, name, operand)
		fallthrough
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
		if value == "" || value == unknown && !isSet {
			return []string{operand}
		}
		return values
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.RemSmallSuffix:
		if stem, ok := strings.CutSuffix(value, operand); ok && !hasGlob(operand) {
			return []string{stem}
		}
	}
	return []string{unknown}
}

// arithmetic reads what makes bash evaluate the value of a variable, which can
// run any command.
func (r *reader) arithmetic(node syntax.Node, s scope) {
	r.change("((", "))")
	r.scan(node, s)
}

func (r *reader) scanArithmetic(expr syntax.ArithmExpr, s scope) {
	if expr != nil {
		r.arithmetic(expr, s)
	}
}

// scan reads the substitutions in a test or a sum.
func (r *reader) scan(node syntax.Node, s scope) {
	r.nested(func() {
		syntax.Walk(node, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Word:
				r.text(node, s)
				return false
			case *syntax.BinaryTest:
				if among(node.Op.String(), "-eq -ne -lt -le -gt -ge") {
					r.change("((", "))")
				}
			case *syntax.UnaryTest:
				if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
					r.change("((", "))")
				}
			}
			return r.spend(entryCost)
		})
	})
}
