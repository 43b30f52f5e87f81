package spec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/tutti/tutti/internal/config/userfile"
)

// maxActions bounds how deeply the parser recurses.
const maxTemplate, maxActions = 1 << 20, 20_000

// template is the text of one key.
type template struct {
	at userfile.Field
	// source is what was parsed, and root is nil if that is plain text.
	source string
	root   *parse.ListNode
}

func (t *template) constant() bool { return t != nil && t.root == nil }

// place returns the line of a position in the template.
func (t *template) place(pos parse.Pos) userfile.Field {
	return t.at.Below(strings.Count(t.source[:pos], "\n"))
}

// hyphen is a letter that stands in for "-" in a name, where Go's templates allow none.
const hyphen = "\u1428"

var hyphenated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.[\pL_][\pL\p{Nd}_-]*[\pL\p{Nd}_]`) })

// template parses a key's text. It returns nil for a faulty one.
func (r *flowReader) template(f userfile.Field, s *Step, sees sight) *template {
	t := &template{at: f, source: r.text(f)}
	switch {
	case f.Kind == userfile.List || f.Kind == userfile.Mapping:
		return nil
	case !strings.Contains(t.source, "{{"):
		return t
	case len(t.source) > maxTemplate:
		r.fault(f, "%s is a template of over %d MiB; shorten it", f.Key, maxTemplate>>20)
		return nil
	case !r.afford(f, entryCost*strings.Count(t.source, "{{")):
		return nil
	case strings.Count(t.source, "{{") > maxActions:
		r.fault(f, "%s has more than %d actions in braces; use range, or split the step", f.Key, maxActions)
		return nil
	}
	w := inspector{flowReader: r, use: use{template: t, step: s, sees: sees}}
	trees, err := t.parse()
	if err != nil && !strings.Contains(t.source, hyphen) {
		t.source = hyphenated().ReplaceAllStringFunc(t.source, func(name string) string { return strings.ReplaceAll(name, "-", hyphen) })
		w.disguised = true
		trees, err = t.parse()
	}
	if err != nil {
		number, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: :"), ": ")
		line, _ := strconv.Atoi(number)
		cause, _, _ = strings.Cut(w.restore(cause), " started at :")
		r.fault(f.Below(line-1), `%s is not a valid template (%s); close each {{ and each if, with or range, and write {{"{{"}} for plain braces`, f.Key, brief(cause))
		return nil
	}
	if len(trees) != 1 || trees[""].Root != t.root {
		r.fault(f, "%s uses define or block, which flows lack; write the text out", f.Key)
		return nil
	}
	w.walk(t.root, true)
	return t
}

func (t *template) parse() (map[string]*parse.Tree, error) {
	tree, trees := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck // inspector explains those better
	_, err := tree.Parse(t.source, "", "", trees)
	t.root = tree.Root
	return trees, err
}

// inspector walks a parsed template. It refuses what cannot work, notes the
// names used, and puts the hyphens back.
type inspector struct {
	*flowReader
	use
	disguised bool
}

func (w *inspector) restore(text string) string {
	if !w.disguised {
		return text
	}
	return strings.ReplaceAll(text, hyphen, "-")
}

func (w *inspector) restoreAll(names []string) []string {
	for i, name := range names {
		names[i] = w.restore(name)
	}
	return names
}

func (w *inspector) refuse(node parse.Node, format string, args ...any) {
	if !w.full() {
		w.fault(w.use.template.place(node.Position()), format, args...)
	}
}

func (w *inspector) note(node parse.Node, path []string, top bool) {
	u := w.use
	u.pos, u.path, u.inner = node.Position(), path, !top
	w.uses = append(w.uses, u)
}

// walk is told by top whether the dot is still the flow's, as it is outside with and range.
func (w *inspector) walk(node parse.Node, top bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			w.walk(child, top)
		}
	case *parse.TextNode:
		if w.disguised {
			node.Text = []byte(w.restore(string(node.Text)))
		}
	case *parse.StringNode:
		node.Text = w.restore(node.Text)
	case *parse.ActionNode:
		w.walk(node.Pipe, top)
	case *parse.IfNode:
		w.branch(&node.BranchNode, top, top)
	case *parse.WithNode:
		w.branch(&node.BranchNode, top, false)
	case *parse.RangeNode:
		w.branch(&node.BranchNode, top, false)
	case *parse.PipeNode:
		w.pipe(node, top)
	case *parse.IdentifierNode:
		w.call(node, 0)
	case *parse.ChainNode:
		w.restoreAll(node.Field)
		w.walk(node.Node, top)
	case *parse.FieldNode:
		w.note(node, w.restoreAll(node.Ident), top)
	case *parse.DotNode:
		w.note(node, nil, top)
	case *parse.VariableNode:
		if w.restoreAll(node.Ident); node.Ident[0] == "$" {
			w.note(node, node.Ident[1:], true)
		}
	case *parse.NumberNode:
		if !node.IsInt && !node.IsFloat {
			w.refuse(node, "%s is not a plain number; write one, or put it in quotes", node.Text)
		}
	case *parse.TemplateNode:
		w.refuse(node, "flows lack the template action; write the text out")
	}
}

func (w *inspector) branch(node *parse.BranchNode, top, topInside bool) {
	w.walk(node.Pipe, top)
	w.walk(node.List, topInside)
	if node.ElseList != nil {
		w.walk(node.ElseList, top)
	}
}

func (w *inspector) pipe(node *parse.PipeNode, top bool) {
	if slices.ContainsFunc(node.Decl, func(v *parse.VariableNode) bool { return v.Ident[0] == "$" }) {
		w.refuse(node, "$ cannot be set; give the variable a name")
	}
	for i, command := range node.Cmds {
		arguments := len(command.Args) - 1 + min(i, 1)
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
			w.call(name, arguments)
		} else if w.walk(command.Args[0], top); arguments > 0 {
			w.refuse(command, "%s is not a function, so it takes no arguments; put the function first, as in eq A B", brief(w.restore(command.Args[0].String())))
		}
		for _, argument := range command.Args[1:] {
			w.walk(argument, top)
		}
	}
}

func (w *inspector) call(name *parse.IdentifierNode, arguments int) {
	switch f := functionNamed(name.Ident); {
	case f == nil && slices.Contains(topNames, name.Ident):
		w.refuse(name, "%s needs a dot before it; write .%[1]s", name.Ident)
	case f == nil:
		w.refuse(name, "%v", unknown("function", name.Ident, functionNames()))
	case arguments < f.least || arguments > f.most:
		w.refuse(name, "%s has the wrong number of arguments; write %[1]s %s, in parentheses if it is an argument itself", f.name, f.usage)
	}
}
