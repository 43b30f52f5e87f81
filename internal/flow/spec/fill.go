package spec

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tutti/tutti/internal/config/userfile"
)

const (
	maxItems       = 10_000
	defaultRepairs = 2
	// maxExports leaves room for the command in one argument of 128 KiB, which is Linux's limit.
	maxExports = 100_000
)

func (t *template) word(v view) (string, error) {
	text, err := t.fill(v)
	return strings.TrimSpace(text), err
}

func (t *template) boolean(v view, absent bool) (bool, error) {
	text, err := t.word(v)
	if t == nil || err != nil {
		return absent, err
	}
	return toBoolean(t.at, text)
}

func (t *template) count(v view, least, usual int) (int, error) {
	text, err := t.word(v)
	if text == "" {
		return usual, err
	}
	return toCount(t.at, text, least)
}

// question reads true as the plain question, and false as none.
func (t *template) question(v view, plain string) (string, error) {
	text, err := t.word(v)
	switch asks, isWord := truthWord(text); {
	case !isWord:
		return text, err
	case asks:
		return plain, err
	}
	return "", err
}

func (t *template) task(v view) (string, error) {
	text, err := t.fill(v)
	if t != nil && err == nil && strings.TrimSpace(text) == "" {
		return "", t.at.Errorf("%s gives no text; give its inputs a value, or skip it with when", t.at.Key)
	}
	return text, err
}

func (t roleTemplates) fill(v view) (Role, error) {
	profile, errProfile := t.profile.word(v)
	model, errModel := t.model.word(v)
	effort, errEffort := t.effort.word(v)
	on, errOn := t.on.word(v)
	return Role{profile, model, strings.ToLower(effort), strings.ToLower(on)}, cmp.Or(errProfile, errModel, errEffort, errOn)
}

func (c choice) value(inputs map[string]string) string {
	if c.input != "" {
		return strings.TrimSpace(inputs[c.input])
	}
	return c.text
}

// required is value for a key that cannot do without one.
func (c choice) required(inputs map[string]string) (string, error) {
	text := c.value(inputs)
	if text == "" && c.input != "" {
		return "", c.at.Errorf("%s takes the input %s, which is empty; give it a value", c.at.Key, c.input)
	}
	return text, nil
}

// Enabled reports whether the step's when lets it run.
func (s *Step) Enabled(scope Scope) (bool, error) { return s.when.boolean(view{Scope: scope}, true) }

// Items returns the items of a step with Each, and how many may run at once; 0
// is the default. An item is a string, or else a json.RawMessage.
func (s *Step) Items(scope Scope) (items []any, parallel int, err error) {
	v := view{Scope: scope}
	if parallel, err = s.parallel.count(v, 1, 0); err != nil {
		return nil, 0, err
	}
	items, err = s.list(v)
	return items, parallel, err
}

func (s *Step) list(v view) ([]any, error) {
	items := []any{}
	for _, item := range s.items {
		if text, err := item.text.fill(v); err != nil {
			return nil, err
		} else if item.text != nil {
			items = append(items, text)
		} else {
			items = append(items, item.value)
		}
	}
	if s.itemSource == nil {
		return items, nil
	}
	v.listing = true
	text, err := s.itemSource.word(v)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
		items = lines(text)
	} else {
		for _, item := range gjson.Parse(text).ForEach {
			if item.Type == gjson.String {
				items = append(items, item.Str)
			} else {
				items = append(items, json.RawMessage(item.Raw))
			}
		}
	}
	if len(items) > maxItems {
		return nil, tooManyItems(s.itemSource.at, len(items))
	}
	return items, nil
}

func tooManyItems(each userfile.Field, count int) error {
	return each.Errorf("each has %d items, and the most is %d; put several in one", count, maxItems)
}

// Work fills in the step, or under Each the scope's item.
func (s *Step) Work(scope Scope) (Work, error) {
	v := view{Scope: scope}
	w := Work{ReadOnly: s.readOnly, Schema: s.schema, Timeout: s.timeout, Check: s.check.value(v.Inputs)}
	var errs [13]error
	w.Title, errs[0] = s.itemTitle(v)
	w.Prompt, errs[1] = s.prompt.task(v)
	w.Run, errs[2] = s.run.required(v.Inputs)
	w.Output, errs[3] = s.output.fill(v)
	w.Team, errs[4] = s.team.required(v.Inputs)
	w.Role, errs[5] = s.role.fill(v)
	w.Isolate, errs[6] = s.isolate.boolean(v, false)
	w.Cwd, errs[7] = s.cwd.word(v)
	w.Exports, errs[8] = s.exports(v)
	w.Approve, errs[9] = s.approve.question(v, s.plainQuestion(w.Title))
	w.Revise, errs[10] = s.revise.question(v, "Do you accept this?")
	w.Retries, errs[11] = s.retries.count(v, 0, 0)
	if s.Kind.takes("repairs") {
		w.Repairs, errs[12] = s.repairs.count(v, 0, defaultRepairs)
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return Work{Title: w.Title}, err
	}
	return w, nil
}

func (s *Step) itemTitle(v view) (string, error) {
	if !s.Each {
		return "", nil
	}
	title, err := s.title.word(v)
	if title == "" {
		title = asText(itemValue(v.Item))
	}
	return brief(title), err
}

func (s *Step) plainQuestion(title string) string {
	switch {
	case title != "":
		return "Go on with " + s.ID + " for " + title + "?"
	case s.Kind == ApprovalStep:
		return "Go on?"
	}
	return "Go on with " + s.ID + "?"
}

func (s *Step) exports(v view) (string, error) {
	var script strings.Builder
	for _, variable := range s.env {
		value, err := variable.value.fill(v)
		if err != nil {
			return "", err
		}
		quoted, err := syntax.Quote(value, syntax.LangBash)
		if err != nil {
			return "", variable.value.at.Errorf("the value of %s holds a NUL byte, which no variable can; pass it in a file", variable.name)
		}
		if script.WriteString("export " + variable.name + "=" + quoted + "\n"); script.Len() > maxExports {
			return "", variable.value.at.Errorf("with %s, env is over %d KB; pass long values in a file", variable.name, maxExports/1000)
		}
	}
	return script.String(), nil
}

// validatorRole is on the same workers as the step.
func (s *Step) validatorRole() roleTemplates {
	role := s.validator.role
	role.on = s.role.on
	return role
}

// Validation fills in the second agent for what the first reported. It is nil
// if the step has none, or its when is false.
func (s *Step) Validation(scope Scope, output Result) (*Validation, error) {
	if s.validator == nil {
		return nil, nil
	}
	v := view{Scope: scope, output: output}
	if enabled, err := s.validator.when.boolean(v, true); err != nil || !enabled {
		return nil, err
	}
	prompt, errPrompt := s.validator.prompt.task(v)
	role, errRole := s.validatorRole().fill(v)
	if err := cmp.Or(errPrompt, errRole); err != nil {
		return nil, err
	}
	return &Validation{prompt, role}, nil
}
