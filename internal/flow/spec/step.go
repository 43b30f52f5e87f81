package spec

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tutti/tutti/internal/answer"
	"github.com/tutti/tutti/internal/config/userfile"
)

var stepKeys = []string{
	"id", "prompt", "team", "run", "output", "approve", "needs", "when", "each", "parallel", "title", "profile", "model", "effort",
	"mode", "schema", "cwd", "env", "isolate", "on", "check", "validate", "repairs", "revise", "retries", "timeout",
	"continue_on_error", "fail_fast", "cache", "show", "checkpoint",
}

// guards are the keys without which a step does more, or is checked less. Any other may be blank.
var guards = []string{"when", "each", "mode", "isolate", "on", "approve", "check", "validate", "revise"}

// takes reports whether a key means anything for this kind of step.
func (k Kind) takes(key string) bool {
	switch key {
	case "profile", "model", "effort", "mode", "validate", "revise":
		return k == AgentStep
	case "repairs":
		return k == AgentStep || k == TeamStep
	case "schema", "isolate", "on", "cache":
		return k == AgentStep || k == CommandStep
	case "check", "cwd", "env", "retries", "timeout", "checkpoint":
		return k == AgentStep || k == TeamStep || k == CommandStep
	case "show":
		return k != ApprovalStep
	}
	return true
}

func (r *flowReader) readSteps(list userfile.Field) {
	r.places = make(map[string]int, len(list.Items))
	for _, item := range r.list(list) {
		if item.Kind != userfile.Mapping {
			r.fault(item, "a step cannot be %s; write '- id: NAME', with its other keys below", item.Kind)
			continue
		}
		s := r.readStep(item)
		if first, taken := r.places[s.ID]; taken {
			r.fault(s.at, "the step at line %d is also named %s; rename one", r.Steps[first].at.Line, s.ID)
		} else if s.ID != "" {
			r.places[s.ID] = len(r.Steps)
		}
		r.Steps = append(r.Steps, s)
	}
}

func (r *flowReader) readStep(item userfile.Field) *Step {
	fields := r.keyed(item, stepKeys...)
	has := func(key string) bool { _, ok := find(fields, key); return ok }
	s := &Step{at: item, Each: has("each"), Kind: r.kind(item, has)}
	if !has("id") {
		r.fault(item, "this step has no id; give it one")
	}
	for _, f := range r.entries(item, "") {
		if f.Kind == userfile.Empty && slices.Contains(guards, strings.ToLower(f.Key)) {
			r.fault(f, "%s has no value; give it one, or remove it", f.Key)
		}
	}
	for _, f := range fields {
		switch {
		case s.Kind != "" && !s.Kind.takes(f.Key):
			r.fault(f, "%s does not apply to %s steps; remove it", f.Key, s.Kind)
		case (f.Key == "parallel" || f.Key == "title") && !s.Each:
			r.fault(f, "%s is for the items of each, which this step lacks; remove it", f.Key)
		case f.Key == "env" && !has("run") && !has("check"):
			r.fault(f, "env is for run and check, which this step lacks; put the values in the prompt")
		default:
			r.readKey(s, f)
		}
	}
	return s
}

func (r *flowReader) kind(step userfile.Field, has func(string) bool) Kind {
	actions := slices.DeleteFunc([]string{"prompt", "run", "output"}, func(key string) bool { return !has(key) })
	switch {
	case len(actions) > 1:
		r.fault(step, "this step has %s; keep one, and make a step of the other", strings.Join(actions, " and "))
	case has("team") && !has("prompt"):
		r.fault(step, "this step has a team but no task; add prompt")
	case has("team"):
		return TeamStep
	case has("prompt"):
		return AgentStep
	case has("run"):
		return CommandStep
	case has("output"):
		return OutputStep
	case has("approve"):
		return ApprovalStep
	default:
		r.fault(step, "this step does nothing; give it prompt, run, output or approve")
	}
	return ""
}

func (r *flowReader) readKey(s *Step, f userfile.Field) {
	switch f.Key {
	case "id":
		if s.ID = r.text(f); f.Kind == userfile.Scalar {
			r.name(f, "a step", s.ID)
		}
	case "needs":
		s.Needs, s.needsAt = distinct(r.words(f)), f
	case "prompt":
		s.prompt = r.prompt(f, s, seesItem)
	case "output":
		s.output = r.template(f, s, seesItem)
	case "run":
		s.run = r.command(f)
		r.filled(f)
	case "check":
		s.check = r.command(f)
	case "team":
		if s.team = r.choice(f); strings.Contains(s.team.text, "{{") {
			r.fault(f, "team is not a template; write a name, or {input: NAME}")
		}
		r.filled(f)
	case "when":
		s.when = r.condition(f, s, seesSteps)
	case "each":
		r.readItems(s, f)
	case "parallel":
		s.parallel = r.count(f, s, seesSteps, 1)
	case "title":
		s.title = r.template(f, s, seesItem)
	case "profile", "model", "effort", "on":
		s.role.set(f.Key, r.template(f, s, seesItem))
	case "mode":
		if s.readOnly = strings.EqualFold(r.text(f), "read"); !s.readOnly {
			r.fault(f, "mode can only be read; remove it to have the session's")
		}
	case "schema":
		s.schema = r.schema(f)
	case "cwd":
		s.cwd = r.template(f, s, seesItem)
	case "env":
		r.readEnv(s, f)
	case "isolate":
		s.isolate = r.condition(f, s, seesItem)
	case "approve":
		s.approve = r.template(f, s, seesItem)
	case "revise":
		s.revise = r.template(f, s, seesItem)
	case "validate":
		s.validator = r.validator(s, f)
	case "repairs":
		s.repairs = r.count(f, s, seesItem, 0)
	case "retries":
		s.retries = r.count(f, s, seesItem, 0)
	case "timeout":
		var err error
		if s.timeout, err = time.ParseDuration(strings.ToLower(r.text(f))); err != nil || s.timeout <= 0 {
			r.fault(f, "timeout is %q; write a duration above zero with its unit, such as 90s, 10m or 2h", brief(f.Text))
		}
	case "continue_on_error":
		s.ContinueOnError = r.boolean(f)
	case "fail_fast":
		s.FailFast = r.boolean(f)
	case "cache":
		s.Cache = r.boolean(f)
	case "show":
		s.Show = r.boolean(f)
	case "checkpoint":
		s.Checkpoint = r.boolean(f)
	}
}

func distinct(words []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(words, func(word string) bool {
		again := seen[word]
		seen[word] = true
		return again
	})
}

func (t *roleTemplates) set(key string, value *template) {
	switch key {
	case "profile":
		t.profile = value
	case "model":
		t.model = value
	case "effort":
		t.effort = value
	case "on":
		t.on = value
	}
}

func (r *flowReader) filled(f userfile.Field) {
	if f.Kind == userfile.Scalar && f.Text == "" {
		r.fault(f, "%s is empty; fill it in", f.Key)
	}
}

func (r *flowReader) prompt(f userfile.Field, s *Step, sees sight) *template {
	r.filled(f)
	return r.template(f, s, sees)
}

func (r *flowReader) condition(f userfile.Field, s *Step, sees sight) *template {
	t := r.template(f, s, sees)
	if t.constant() {
		r.boolean(f)
	}
	return t
}

func (r *flowReader) count(f userfile.Field, s *Step, sees sight, least int) *template {
	t := r.template(f, s, sees)
	if t.constant() {
		_, err := t.count(view{}, least, 0)
		r.add(err)
	}
	return t
}

func (r *flowReader) choice(f userfile.Field) choice {
	if len(f.Fields) != 1 || !strings.EqualFold(f.Fields[0].Key, "input") {
		if f.Kind != userfile.Scalar {
			r.fault(f, "%s cannot be %s like this; write {input: NAME} or text, in quotes if it starts with { or [", f.Key, f.Kind)
			return choice{}
		}
		return choice{at: f, text: r.text(f)}
	}
	name := r.text(f.Fields[0])
	if r.input(name) == nil {
		r.unknown(f, "input", name, r.inputNames())
	}
	return choice{at: f, input: name}
}

// flowValue matches a template's names in a command, and lets those of other
// programs be, as in go list -f '{{.Dir}}'.
var flowValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{(?:[^}]*[\s($|-])?\.(?:inputs|steps|item|index|previous)\b`)
})

func (r *flowReader) command(f userfile.Field) choice {
	c := r.choice(f)
	if input := r.input(c.input); input != nil && !input.Command {
		r.fault(f, "the input %s is not a command; mark it 'command: true', or pass it through env", c.input)
	}
	if strings.Contains(c.text, "{{") && flowValue().MatchString(c.text) {
		r.fault(f, `%s is not a template, so that no value becomes shell syntax; set env: {NAME: "{{…}}"} and write "$NAME"`, f.Key)
	}
	return c
}

func (r *flowReader) readEnv(s *Step, env userfile.Field) {
	for _, f := range r.entries(env, "{NAME: value}") {
		if !syntax.ValidName(f.Key) {
			r.fault(f, "%q cannot name a variable; use letters, digits and _, and no digit first", brief(f.Key))
		}
		s.env = append(s.env, variable{f.Key, r.template(f, s, seesItem)})
	}
}

func (r *flowReader) readItems(s *Step, each userfile.Field) {
	if each.Kind != userfile.List {
		s.itemSource = r.template(each, s, seesSteps)
		return
	}
	if len(each.Items) > maxItems {
		r.add(tooManyItems(each, len(each.Items)))
		return
	}
	for _, f := range r.list(each) {
		switch {
		case f.Kind == userfile.Empty:
			r.fault(f, "an item of each is empty; remove it, or put it in quotes")
		case f.Kind == userfile.Scalar || len(f.Fields) > 0 && f.Fields[0].Key == "": // the latter is {{…}} without quotes
			s.items = append(s.items, listedItem{text: r.template(f, s, seesSteps)})
		default:
			s.items = append(s.items, listedItem{value: r.json(f)})
		}
	}
}

func (r *flowReader) json(f userfile.Field) []byte {
	if !r.afford(f, 0) {
		return nil
	}
	data, err := f.JSON(answer.MaxSchemaBytes)
	if r.add(err); err != nil {
		r.afford(f, answer.MaxSchemaBytes)
	}
	r.afford(f, len(data))
	return data
}

func (r *flowReader) schema(f userfile.Field) []byte {
	var data []byte
	if f.Kind == userfile.Mapping {
		data = r.json(f)
	} else if data = []byte(r.text(f)); !strings.HasPrefix(f.Text, "{") {
		r.fault(f, "schema must be a JSON Schema, such as {type: array, items: {type: string}}")
		data = nil
	}
	// Checking a schema takes far longer than reading as much text.
	if len(data) == 0 || !r.afford(f, 8*len(data)) {
		return anySchema()
	}
	schema, err := answer.Schema(data)
	if err != nil {
		r.fault(f, "%v", err)
		return anySchema()
	}
	return schema
}

// anySchema stands in for a faulty one, so that the uses of its fields add no faults.
func anySchema() []byte { return []byte("{}") }

func (r *flowReader) validator(s *Step, validate userfile.Field) *validator {
	v := &validator{at: validate}
	if validate.Kind != userfile.Mapping {
		if _, isWord := truthWord(validate.Text); isWord && validate.Text != "" {
			r.fault(validate, "validate is a prompt; say what the second agent must confirm, or remove it")
		}
		v.prompt = r.prompt(validate, s, seesOutput)
		return v
	}
	for _, f := range r.keyed(validate, "prompt", "when", "profile", "model", "effort") {
		switch f.Key {
		case "prompt":
			v.prompt = r.prompt(f, s, seesOutput)
		case "when":
			v.when = r.condition(f, s, seesOutput)
		default:
			v.role.set(f.Key, r.template(f, s, seesOutput))
		}
	}
	if v.prompt == nil {
		r.fault(validate, "validate has no prompt; say what the second agent must confirm")
	}
	return v
}
