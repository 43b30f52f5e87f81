// Package tool says what a tool is. A tool's input struct is its schema: every
// call is checked against it before the tool runs.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard"
)

// Tool is something that a model can call.
type Tool struct {
	chat.ToolSpec
	// Run performs a call. The model is shown an error as a failed result, so
	// it should name the cause and the next call to make. When ctx ends, Run
	// returns promptly and says what may have happened.
	Run func(ctx context.Context, env *Env, args string) (Result, error)
	// Destructive says that a call may destroy what no undo brings back, so mode auto asks.
	Destructive bool
	// Preview, if set, returns the Patch that Run would, and changes nothing.
	Preview func(ctx context.Context, env *Env, args string) string
}

// MaxData is the most bytes of output that [Env.Data] keeps whole.
const MaxData = 256 << 10

// Env is the setting of one call.
type Env struct {
	// Agent is the caller's id.
	Agent string
	// Spec is how the caller was started.
	Spec chat.AgentSpec
	// Dir is the caller's working directory, an absolute path, and Repository the
	// root of the session's.
	Dir, Repository string
	// MaxOutput is the most bytes of text that the result should hold.
	MaxOutput int
	// Data says that a program reads the outcome of a command's job. After a
	// success its Text is then standard output alone, as it was printed, and
	// MaxData takes the place of MaxOutput.
	Data bool
	// Log is a file for this call's output, in a directory that exists. After
	// a crash, the model is shown what it holds.
	Log string
	// Progress reports that the call is getting somewhere. It is cheap.
	Progress func()
	// Team is the session, as the caller may act on it.
	Team Team
	// Paths is what the file tools may touch.
	Paths *guard.Paths
	// Environ is the whole environment of a command. Nothing else is inherited.
	Environ []string
	// Restore, if set, puts redacted secrets back into text that is to go into a file with that content.
	Restore func(text, content string) (string, error)
	// Start, if set, starts a command in place of [exec.Cmd.Start], to confine it.
	Start func(*exec.Cmd) error
	// Explain, if set, returns a note on a failed command whose output suggests
	// that its confinement is the cause, or else "".
	Explain func(output string) string
}

// Result is what a call returns.
type Result struct {
	Text   string
	Images []chat.Image
	Failed bool
	// Exited says that a command ran to its end, so that Failed is its own verdict.
	Exited bool
	// Patch is for people: the hunks of a change to a file that was there, or "".
	Patch string
	// Usage is what the call spent on a model. It counts towards the budget.
	Usage chat.Usage
	// Job, if set, goes on in the background. The engine adds its id to Text.
	Job *Job
	// Stored, if set, is called once the result is safely stored.
	Stored func()
}

// Gated is the error of a call that the gate did not let run.
type Gated struct {
	chat.Approval
	// Ask says that a person may allow it.
	Ask bool
}

func (g *Gated) Error() string { return g.Reason }

// Job is background work that a call leaves behind.
type Job struct {
	Kind     chat.JobKind
	Title    string
	Detached bool
	// Deadline is how long it may run; zero means the configured default.
	Deadline time.Duration
	// Run does the work, or waits for work already under way. It is called
	// exactly once, perhaps with a ctx that has ended. When ctx ends it stops
	// the work and returns the output so far; the engine supplies the status.
	Run func(ctx context.Context) chat.Outcome
}

// New makes a tool whose schema is derived from In. Describe a field with a
// `jsonschema` tag, make it optional with omitempty, and use adjust for what
// tags cannot say.
func New[In any](name, description string, effect chat.Effect,
	run func(context.Context, *Env, In) (Result, error), adjust ...func(*jsonschema.Schema),
) Tool {
	form := formOf[In](adjust)
	spec := chat.ToolSpec{Name: name, Description: description, Schema: form.shown, Effect: effect}
	return Tool{ToolSpec: spec, Run: func(ctx context.Context, env *Env, args string) (Result, error) {
		var in In
		if err := decode(args, form.resolved(), &in); err != nil {
			return Result{}, fmt.Errorf("invalid arguments, so %s did not run: %s; call it again with a JSON object that fits its schema",
				name, excerpt.Ends(err.Error(), 600))
		}
		return run(ctx, env, in)
	}}
}

// form is an input's schema, as a model is shown it and as calls are checked.
type form struct {
	shown    json.RawMessage
	resolved func() *jsonschema.Resolved
}

// forms holds those that depend only on their type, by it: a hub's sessions share them.
var forms sync.Map

func formOf[In any](adjust []func(*jsonschema.Schema)) form {
	if known, ok := forms.Load(reflect.TypeFor[In]()); ok && len(adjust) == 0 {
		return known.(form)
	}
	schema := must(jsonschema.For[In](nil))
	dropNull(schema)
	for _, f := range adjust {
		f(schema)
	}
	shown := *schema
	shown.AdditionalProperties = nil // they are still refused, but every request need not say so
	made := form{must(json.Marshal(&shown)), sync.OnceValue(func() *jsonschema.Resolved { return must(schema.Resolve(nil)) })}
	if len(adjust) == 0 {
		forms.Store(reflect.TypeFor[In](), made)
	}
	return made
}

func decode(args string, schema *jsonschema.Resolved, in any) error {
	if strings.TrimSpace(args) == "" {
		args = "{}"
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(args), &fields); err != nil {
		return fmt.Errorf("not a JSON object (%w)", err)
	}
	for name, value := range fields {
		if value == nil { // models write null for an argument that they do not use
			delete(fields, name)
		}
	}
	if err := schema.Validate(fields); err != nil {
		return err
	}
	return json.Unmarshal([]byte(args), in)
}

// dropNull removes the "null" that slices and maps are given: not every
// provider accepts a list of types.
func dropNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	dropNull(s.Items)
	for _, property := range s.Properties {
		dropNull(property)
	}
}

// must is for failures that only a mistake in an input struct can cause.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
