package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/tidwall/gjson"
)

// Templates are parsed by text/template/parse but run here. text/template's own
// executor prints Go's syntax, and neither its time nor its memory can be bounded.

const (
	maxFilled = 16 << 20
	// maxEffort bounds the bytes that one template handles, and with that its time.
	maxEffort = 4 * maxFilled
)

// view is what one filling-in can see.
type view struct {
	Scope
	// output is for validate.
	output Result
	// listing is set when the text is to become the items of each.
	listing bool
	// hidden are the top names that have no value yet; using one gives errNotYet.
	hidden []string
}

var (
	errNotYet   = errors.New("not known before the flow runs")
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
)

// fill returns the template's text. A key that is left out gives none.
func (t *template) fill(v view) (string, error) {
	if t == nil {
		return "", nil
	} else if t.constant() {
		return t.source, nil
	}
	e := evaluator{view: v}
	err := e.run(t.root, nil)
	if own, ok := errors.AsType[failure](err); ok {
		return "", own
	} else if errors.Is(err, errNotYet) {
		return "", errNotYet
	} else if err != nil {
		return "", t.place(e.pos).Errorf("%s: %v", t.at.Key, err)
	}
	return e.text.String(), nil
}

type evaluator struct {
	view
	text      strings.Builder
	pos       parse.Pos
	effort    int
	variables []binding
	// known keeps what was made from a result or the item, for a loop may ask often.
	known map[[2]string]any
}

type binding struct {
	name  string
	value any
}

// inside is the dot in with or range. Elsewhere the dot is nil, and stands for the top names.
type inside struct{ value any }

func (e *evaluator) spend(effort int) error {
	if e.effort += effort; e.effort > maxEffort {
		return errors.New("the template is too much work; loop less, or over less text")
	}
	return nil
}

func (e *evaluator) write(text string) error {
	if e.text.Len()+len(text) > maxFilled {
		return fmt.Errorf("it gives over %d MiB; use less of the outputs", maxFilled>>20)
	}
	e.text.WriteString(text)
	return nil
}

func (e *evaluator) run(list *parse.ListNode, dot *inside) error {
	if list == nil {
		return nil
	}
	defer e.forget(len(e.variables))
	for _, node := range list.Nodes {
		e.pos = node.Position()
		if err := e.spend(entryCost); err != nil {
			return err
		}
		if err := e.act(node, dot); err != nil {
			return err
		}
	}
	return nil
}

// forget ends the scope of the variables after the first n.
func (e *evaluator) forget(n int) { e.variables = e.variables[:n] }

func (e *evaluator) act(node parse.Node, dot *inside) error {
	switch node := node.(type) {
	case *parse.TextNode:
		return e.write(string(node.Text))
	case *parse.ActionNode:
		v, err := e.pipe(node.Pipe, dot)
		if err != nil || len(node.Pipe.Decl) > 0 {
			return err
		}
		return e.print(v)
	case *parse.IfNode:
		return e.branch(&node.BranchNode, dot)
	case *parse.WithNode:
		return e.branch(&node.BranchNode, dot)
	case *parse.RangeNode:
		return e.loop(node, dot)
	case *parse.BreakNode:
		return errBreak
	case *parse.ContinueNode:
		return errContinue
	}
	return nil
}

func (e *evaluator) print(v any) error {
	if err := e.spend(weight(v)); err != nil {
		return err
	}
	if o, ok := v.(*object); ok && e.listing {
		return fmt.Errorf("it gives an object, not a list; name the field that holds the list, one of %s", brief(strings.Join(o.read().keys, ", ")))
	} else if all, ok := v.(*outputs); ok && e.listing {
		v = all.values
	}
	return e.write(asText(v))
}

func (e *evaluator) branch(node *parse.BranchNode, dot *inside) error {
	defer e.forget(len(e.variables))
	switch v, err := e.pipe(node.Pipe, dot); {
	case err != nil:
		return err
	case !truth(v):
		return e.run(node.ElseList, dot)
	case node.NodeType == parse.NodeWith:
		return e.run(node.List, &inside{v})
	}
	return e.run(node.List, dot)
}

func (e *evaluator) loop(node *parse.RangeNode, dot *inside) error {
	defer e.forget(len(e.variables))
	v, err := e.pipe(node.Pipe, dot)
	if err != nil {
		return err
	}
	count, entry, err := entries(v)
	if err != nil {
		return err
	} else if count <= 0 {
		return e.run(node.ElseList, dot)
	}
	for i := range count {
		key, value := entry(i)
		declared := node.Pipe.Decl
		for place, v := range []any{key, value}[2-len(declared):] {
			e.variable(declared[place].Ident[0]).value = v
		}
		if err := e.spend(entryCost); err != nil {
			return err
		}
		if err := e.run(node.List, &inside{value}); errors.Is(err, errBreak) {
			break
		} else if err != nil && !errors.Is(err, errContinue) {
			return err
		}
	}
	return nil
}

// entries returns how many turns a range over v takes, and the key and value of each.
func entries(v any) (count int, entry func(int) (key, value any), err error) {
	if list, ok := asList(v); ok {
		return len(list), func(i int) (any, any) { return number(i), list[i] }, nil
	}
	if o, ok := v.(*object); ok {
		return len(o.read().keys), func(i int) (any, any) { return o.keys[i], o.fields[o.keys[i]] }, nil
	}
	if count, err = asInt(v); err != nil {
		return 0, nil, fmt.Errorf("range needs a list, not %s; for a text, write range lines TEXT", describe(v))
	}
	return count, func(i int) (any, any) { return number(i), number(i) }, nil
}

// variable makes one that is set only in a branch that did not run.
func (e *evaluator) variable(name string) *binding {
	for i, b := range slices.Backward(e.variables) {
		if e.effort++; b.name == name {
			return &e.variables[i]
		}
	}
	e.variables = append(e.variables, binding{name: name})
	return &e.variables[len(e.variables)-1]
}

func (e *evaluator) pipe(pipe *parse.PipeNode, dot *inside) (v any, err error) {
	var piped []any
	for _, command := range pipe.Cmds {
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
			v, err = e.call(functionNamed(name.Ident), command.Args[1:], piped, dot)
		} else {
			v, err = e.operand(command.Args[0], dot)
		}
		if err != nil {
			return nil, err
		}
		piped = []any{v}
	}
	for _, declared := range pipe.Decl {
		if pipe.IsAssign {
			e.variable(declared.Ident[0]).value = v
		} else {
			e.variables = append(e.variables, binding{declared.Ident[0], v})
		}
	}
	return v, nil
}

func (e *evaluator) call(f *function, nodes []parse.Node, piped []any, dot *inside) (any, error) {
	var args []any
	for _, node := range nodes {
		v, err := e.operand(node, dot)
		if err != nil || f.call == nil && truth(v) == (f.name == "or") {
			return v, err
		}
		args = append(args, v)
	}
	if args = append(args, piped...); f.call == nil {
		return args[len(args)-1], nil
	}
	// These only look at their first argument, so a loop may use them on a long list.
	looks, handled := f.name == "index" || f.name == "len" || f.name == "not", args
	if looks {
		handled = args[1:]
	}
	for _, arg := range handled {
		if err := e.spend(weight(arg)); err != nil {
			return nil, err
		}
	}
	v, err := f.call(args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	} else if looks {
		return v, nil
	}
	return v, e.spend(weight(v))
}

func (e *evaluator) operand(node parse.Node, dot *inside) (any, error) {
	if err := e.spend(entryCost); err != nil {
		return nil, err
	}
	switch node := node.(type) {
	case *parse.StringNode:
		return node.Text, nil
	case *parse.BoolNode:
		return node.True, nil
	case *parse.NumberNode:
		if node.IsInt {
			return json.Number(strconv.FormatInt(node.Int64, 10)), nil
		}
		return json.Number(strconv.FormatFloat(node.Float64, 'f', -1, 64)), nil
	case *parse.DotNode:
		return dot.value, nil
	case *parse.FieldNode:
		if dot == nil {
			return e.lookUp(node.Ident)
		}
		return follow(dot.value, node.Ident, 0)
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			return e.lookUp(node.Ident[1:])
		}
		return follow(e.variable(node.Ident[0]).value, node.Ident[1:], 0)
	case *parse.ChainNode:
		v, err := e.operand(node.Node, dot)
		if err != nil {
			return nil, err
		}
		return follow(v, node.Field, 0)
	case *parse.PipeNode:
		return e.pipe(node, dot)
	case *parse.IdentifierNode:
		return e.call(functionNamed(node.Ident), nil, nil, dot)
	}
	return nil, nil
}

// follow takes the fields of path[from:] in turn.
func follow(v any, path []string, from int) (_ any, err error) {
	for _, name := range path[from:] {
		if v, err = field(v, name); err != nil {
			return nil, fmt.Errorf("%s: %w", dotted(path), err)
		}
	}
	return v, nil
}

// lookUp returns the value of a path that Parse has checked.
func (e *evaluator) lookUp(path []string) (any, error) {
	name := path[0]
	if slices.Contains(e.hidden, name) {
		return nil, errNotYet
	}
	switch name {
	case "inputs":
		return e.Inputs[path[1]], nil
	case "index":
		return number(e.Index), nil
	case "item":
		return follow(e.once(name, "", func() any { return itemValue(e.Item) }), path, 1)
	case "previous":
		return follow(e.once(name, "", e.Previous.value), path, 1)
	case "output":
		return follow(e.once(name, "", e.output.value), path, 1)
	}
	id := path[1]
	result := e.once("result", id, func() any { return e.Step(id) }).(Result)
	switch path[2] {
	case "ok":
		return result.ok(), nil
	case "status":
		return result.Status, nil
	case "error":
		return result.Error, nil
	case "passed":
		passed, _ := asList(e.once(name, id, result.value))
		return number(len(passed)), nil
	}
	if e.listing && e.once("cut", id, func() any { return result.cut() }).(bool) {
		return nil, fmt.Errorf("the output of %s was too long to keep whole, so items would be lost; have that step give less", id)
	} else if len(path) > 3 && len(result.Value) == 0 && !result.ok() {
		return nil, fmt.Errorf("%s: that step's status is %s; test .steps.%s.ok first", dotted(path), result.Status, id)
	}
	return follow(e.once(name, id, result.value), path, 3)
}

func (e *evaluator) once(name, id string, get func() any) any {
	key := [2]string{name, id}
	if _, ok := e.known[key]; !ok {
		if e.known == nil {
			e.known = map[[2]string]any{}
		}
		e.known[key] = get()
	}
	return e.known[key]
}

// itemValue takes an item as Items gave it, or as it comes back from JSON.
func itemValue(item any) any {
	if text, ok := item.(string); ok {
		return text
	}
	return fromJSON(gjson.Parse(asJSON(item)))
}
