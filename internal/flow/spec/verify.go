package spec

import (
	"errors"

	"github.com/tutti/tutti/internal/config/userfile"
)

// guessedItems is how many places are tried for a step whose items are not
// known yet, so that a model chosen by .index is checked too.
const guessedItems = 16

// results are the names that only a run gives a value.
var results = []string{"steps", "previous", "output"}

// Verify checks what the file and the inputs alone decide: numbers, booleans,
// and through role and team the names. An agent step that names nothing has
// the zero Role. Steps that are known to be skipped are left out.
func (f *Flow) Verify(inputs map[string]string, role func(Role) error, team func(name string) error) error {
	v := verifier{role: remembered(role), team: remembered(team)}
	early := view{Scope: Scope{Inputs: inputs}, hidden: append([]string{"item"}, results...)}
	for _, s := range f.Steps {
		if v.full() {
			break
		}
		v.step(s, early)
	}
	return v.err()
}

func remembered[K comparable](check func(K) error) func(K) error {
	answers := map[K]error{}
	return func(key K) error {
		if _, asked := answers[key]; !asked {
			answers[key] = check(key)
		}
		return answers[key]
	}
}

type verifier struct {
	faults
	role func(Role) error
	team func(string) error
}

// note keeps a fault of the file's, and drops what only the run can tell.
func (v *verifier) note(_ any, err error) {
	if _, located := errors.AsType[*userfile.Error](err); located {
		v.add(err)
	}
}

// mayRun reports whether a when can still be true, and whether that is sure.
func (v *verifier) mayRun(when *template, early view) (may, sure bool) {
	enabled, err := when.boolean(early, true)
	v.note(nil, err)
	return enabled || err != nil, err == nil
}

func (v *verifier) step(s *Step, early view) {
	may, sure := v.mayRun(s.when, early)
	if !may {
		return
	}
	if sure {
		v.note(s.run.required(early.Inputs))
		v.note(s.team.required(early.Inputs))
	}
	if name := s.team.value(early.Inputs); name != "" {
		if err := v.team(name); err != nil && s.team.input == "" {
			v.add(s.team.at.Errorf("%v", err))
		} else {
			v.add(err) // the name is the person's, so this file is not at fault
		}
	}
	if !s.Each {
		v.work(s, early)
		return
	}
	v.note(s.parallel.count(early, 1, 0))
	items, err := s.list(early)
	if v.note(nil, err); err != nil {
		v.guess(s, early)
	}
	early.hidden = results
	for early.Index, early.Item = range items {
		v.work(s, early)
	}
}

// guess tries the first places of a list that is not known. Beyond the first
// they may not exist, so a template may fail there.
func (v *verifier) guess(s *Step, early view) {
	v.work(s, early)
	for early.Index = 1; early.Index < guessedItems; early.Index++ {
		if _, err := s.role.fill(early); err == nil && s.Kind == AgentStep {
			v.agent(s.at, s.role, early)
		}
	}
}

func (v *verifier) work(s *Step, early view) {
	v.note(s.isolate.boolean(early, false))
	v.note(s.repairs.count(early, 0, 0))
	v.note(s.retries.count(early, 0, 0))
	if s.Kind == AgentStep {
		v.agent(s.at, s.role, early)
	}
	if s.validator != nil {
		if may, _ := v.mayRun(s.validator.when, early); may {
			v.agent(s.validator.at, s.validatorRole(), early)
		}
	}
}

// agent checks the parts of a role that are known.
func (v *verifier) agent(at userfile.Field, templates roleTemplates, early view) {
	role, err := templates.fill(early)
	if v.note(nil, err); err != nil && role == (Role{}) {
		return
	}
	if _, err := templates.on.word(early); err != nil { // its model may be one that only a worker has
		return
	}
	if err = v.role(role); err == nil {
		return
	}
	// The line is that of the key which fails in the same way by itself.
	for _, part := range []struct {
		key   *template
		alone Role
	}{{templates.profile, Role{Profile: role.Profile}}, {templates.model, Role{Model: role.Model}}, {templates.effort, Role{Effort: role.Effort}}} {
		if part.alone == (Role{}) {
			continue
		}
		if own := v.role(part.alone); own != nil && own.Error() == err.Error() {
			at = part.key.at
			break
		}
	}
	v.add(at.Errorf("%v", err))
}
