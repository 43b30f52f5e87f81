package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	maxFields = 20
	// maxOptions lets one digit choose any of them.
	maxOptions = 9
	maxTries   = 3
	leaveOut   = "(leave out)"
)

var errDeclined = errors.New("declined")

// asker is a call under way, through which its server can ask a person.
type asker struct {
	ctx     context.Context
	inquire func(context.Context, chat.Question) (string, error)
	// alive keeps the call from timing out.
	alive func()
}

// askers are a server's. The protocol does not say which call a form belongs
// to, so it goes with the newest.
type askers struct {
	mu      sync.Mutex
	open    []*asker
	filling sync.Mutex
}

func (as *askers) add(a *asker) (remove func()) {
	as.mu.Lock()
	defer as.mu.Unlock()
	as.open = append(as.open, a)
	return func() {
		as.mu.Lock()
		defer as.mu.Unlock()
		as.open = slices.DeleteFunc(as.open, func(other *asker) bool { return other == a })
	}
}

func (as *askers) all() []*asker {
	as.mu.Lock()
	defer as.mu.Unlock()
	return slices.Clone(as.open)
}

// elicit puts a server's form to a person, one question a field.
func (s *server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	var form jsonschema.Schema
	data, _ := json.Marshal(req.Params.RequestedSchema) // it came as JSON
	if json.Unmarshal(data, &form) != nil || len(form.Properties) > maxFields || req.Params.Mode == "url" {
		return nil, fmt.Errorf("tutti shows only forms of up to %d fields", maxFields)
	}
	s.askers.filling.Lock()
	defer s.askers.filling.Unlock()
	open := s.askers.all()
	if len(open) == 0 {
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	by := open[len(open)-1]
	defer context.AfterFunc(by.ctx, stop)()
	go s.keepAlive(ctx)
	content, err := fill(&form, func(field string, options []string) (string, error) {
		text := strings.TrimSpace(fmt.Sprintf("The MCP server %s asks: %s %s", s.name, excerpt.Ends(req.Params.Message, maxDescription), field))
		answer, err := by.inquire(ctx, chat.Question{Text: s.redact(text), Options: options, Server: s.name})
		if answer = strings.TrimSpace(answer); answer == "" && err == nil {
			err = errDeclined
		}
		return answer, err
	})
	switch {
	case err == nil:
		return &sdk.ElicitResult{Action: "accept", Content: content}, nil
	case errors.Is(err, errDeclined):
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	return &sdk.ElicitResult{Action: "cancel"}, nil
}

// keepAlive counts a person's time as progress, for every call that may be waiting on it.
func (s *server) keepAlive(ctx context.Context) {
	for tick := time.Tick(min(cmp.Or(s.CallTimeout, defaultCallTimeout)/4+1, time.Second)); ctx.Err() == nil; <-tick {
		for _, a := range s.askers.all() {
			a.alive()
		}
	}
}

type askFunc func(field string, options []string) (answer string, err error)

func fill(form *jsonschema.Schema, ask askFunc) (map[string]any, error) {
	content := map[string]any{}
	if len(form.Properties) == 0 {
		answer, err := ask("", []string{"accept", "decline"})
		if err == nil && !strings.EqualFold(answer, "accept") {
			err = errDeclined
		}
		return content, err
	}
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(form.Properties)), func(name string) bool { return slices.Contains(form.Required, name) })
	for i, name := range slices.Concat(form.Required, optional) {
		if form.Properties[name] == nil || content[name] != nil {
			continue
		}
		value, err := fillField(name, form.Properties[name], i < len(form.Required), ask)
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	return content, nil
}

// fillField returns nil for a field that is left out.
func fillField(name string, field *jsonschema.Schema, required bool, ask askFunc) (any, error) {
	fits, err := field.Resolve(nil)
	if err != nil {
		return nil, err
	}
	label := strings.TrimSuffix(brief(cmp.Or(field.Title, name))+": "+brief(field.Description), ": ")
	choices := choicesOf(field)
	var options []string
	for _, c := range choices {
		options = append(options, c.label)
	}
	if field.Type == "array" {
		label, options = label+" (any of "+strings.Join(options, ", ")+", with commas between)", nil
	} else if len(options) >= maxOptions {
		label, options = label+" (one of "+strings.Join(options, ", ")+")", nil
	}
	var usual any
	if json.Unmarshal(field.Default, &usual) == nil && usual != nil {
		choices = append(choices, choice{brief(fmt.Sprintf("the default, %v", usual)), usual})
		options = slices.Insert(options, 0, choices[len(choices)-1].label)
	} else if !required {
		options = append(options, leaveOut)
	}
	for complaint, tries := "", 0; tries < maxTries; tries++ {
		answer, err := ask(complaint+label, options)
		if err != nil || answer == leaveOut && !required {
			return nil, err
		}
		value := valueOf(answer, field.Type, choices)
		if err = fits.Validate(value); err == nil {
			return value, nil
		}
		complaint = "That does not fit (" + brief(strings.TrimPrefix(err.Error(), "validating root: ")) + "). "
	}
	return nil, errors.New("no answer fitted")
}

type choice struct {
	label string
	value any
}

func choicesOf(field *jsonschema.Schema) (choices []choice) {
	if field.Type == "boolean" {
		return []choice{{"yes", true}, {"no", false}}
	}
	field = cmp.Or(field.Items, field)
	for _, value := range field.Enum {
		choices = append(choices, choice{brief(fmt.Sprint(value)), value})
	}
	for _, one := range slices.Concat(field.OneOf, field.AnyOf) {
		if one != nil && one.Const != nil {
			choices = append(choices, choice{brief(cmp.Or(one.Title, fmt.Sprint(*one.Const))), *one.Const})
		}
	}
	return choices
}

func valueOf(answer, kind string, choices []choice) (value any) {
	if i := slices.IndexFunc(choices, func(c choice) bool { return strings.EqualFold(c.label, answer) }); i >= 0 {
		value = choices[i].value
		if _, isList := value.([]any); isList || kind != "array" {
			return value
		}
	}
	if kind == "array" {
		var items []any
		for item := range strings.SplitSeq(answer, ",") {
			items = append(items, valueOf(strings.TrimSpace(item), "string", choices))
		}
		return items
	}
	if kind == "string" || json.Unmarshal([]byte(answer), &value) != nil {
		return answer
	}
	return value
}
