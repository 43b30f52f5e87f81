package spec

import (
	"encoding/json"
	"time"

	"github.com/tutti/tutti/internal/config/userfile"
)

const maxSteps = 20_000

// Flow is a flow file. Nothing changes it, so goroutines may share it.
type Flow struct {
	Name, Description, Path, Source string
	// Inputs and Steps are in the file's order, in which a step may need a later one.
	Inputs []Input
	Steps  []*Step

	presets []preset
}

// Step is a step as it is written.
type Step struct {
	ID   string
	Kind Kind
	// Needs names each step once.
	Needs                                                    []string
	Each, Cache, Show, Checkpoint, FailFast, ContinueOnError bool

	at, needsAt userfile.Field
	// A nil template is a key that is left out.
	when, parallel, title, prompt, output, cwd, isolate, approve, revise, repairs, retries *template
	// The items come from itemSource if there is one.
	itemSource       *template
	items            []listedItem
	role             roleTemplates
	run, check, team choice
	validator        *validator
	env              []variable
	readOnly         bool
	schema           json.RawMessage
	timeout          time.Duration
}

// listedItem is a template, or the JSON of a list or mapping.
type listedItem struct {
	text  *template
	value json.RawMessage
}

type roleTemplates struct{ profile, model, effort, on *template }

type validator struct {
	at           userfile.Field
	prompt, when *template
	role         roleTemplates
}

type variable struct {
	name  string
	value *template
}

// choice is text that is no template: it is written out, or an input gives all of it.
type choice struct {
	at          userfile.Field
	text, input string
}

// flowReader is the state of one Parse.
type flowReader struct {
	reader
	*Flow
	// places gives a step's place in Steps.
	places map[string]int
	// uses are the names in templates, which are checked once every step is read.
	uses []use
}

// Parse reads a flow file. Its error joins the faults found, each with path and line.
func Parse(name, path, source string) (*Flow, error) {
	file, err := document(path, source)
	if err != nil {
		return nil, err
	}
	r := flowReader{Flow: &Flow{Name: name, Path: path, Source: source}}
	fields := r.keyed(file, "description", "inputs", "presets", "steps")
	if f, ok := find(fields, "description"); ok {
		r.Description = r.text(f)
	}
	if f, ok := find(fields, "inputs"); ok {
		r.readInputs(f)
	}
	if f, ok := find(fields, "presets"); ok {
		r.readPresets(f)
	}
	switch f, ok := find(fields, "steps"); {
	case !ok:
		r.fault(file, "no steps; list them under 'steps:', each with an id")
	case len(f.Items) == 0:
		r.fault(f, "steps must be a list of one or more; start each with '- id: NAME'")
	case len(f.Items) > maxSteps:
		r.fault(f, "more than %d steps; let one step work through a list with each", maxSteps)
	default:
		r.readSteps(f)
		r.checkUses(r.order())
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return r.Flow, nil
}
