package chat

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// FlowProfile is the profile of an agent that runs a flow instead of a model.
const FlowProfile = "flow"

// Flow is all that a flow needs to run, so that a resume reads no file.
type Flow struct {
	Name   string            `json:"name"`
	Path   string            `json:"path"`
	Source string            `json:"source"`
	Inputs map[string]string `json:"inputs,omitempty"`
	// Steps names the steps, in the file's order.
	Steps []string `json:"steps"`
	// Teams holds the source of each team that it uses, by name.
	Teams map[string]string `json:"teams,omitempty"`
	// Team and Channel are those of its first team.
	Team    string `json:"team,omitempty"`
	Channel string `json:"channel,omitempty"`
	// Notice is what hooks added to the prompt that started it. Each of its agents is told.
	Notice string `json:"notice,omitempty"`
	// Session is where it was started. Its worktrees are that session's.
	Session string `json:"session"`
}

// Title says what a run is about.
func (f *Flow) Title() string {
	return strings.TrimSuffix(cmp.Or(f.Team, f.Name)+": "+f.Inputs["task"], ": ")
}

// ItemKey starts the keys of an item's attempts.
func ItemKey(step string, item int) string { return step + "." + strconv.Itoa(item) + "." }

// AttemptKey names an attempt and its worktree. The keys of its jobs go on from it after a slash.
func AttemptKey(step string, item, attempt int) string {
	return ItemKey(step, item) + strconv.Itoa(attempt)
}

// The statuses that only a step has.
const (
	Running Status = "running"
	Waiting Status = "waiting" // to try again
	Skipped Status = "skipped"
)

// Step is news of a flow's step, or of one item of it.
type Step struct {
	Name string `json:"name"`
	// Item counts from 1, and is 0 for the step as a whole, which has Items,
	// and at its end says how many of them Passed.
	Item   int    `json:"item,omitempty"`
	Items  int    `json:"items,omitempty"`
	Passed int    `json:"passed,omitempty"`
	Title  string `json:"title,omitempty"`
	Status Status `json:"status"`
	// Cause says why it failed or waits, and Until for how long it waits.
	Cause string    `json:"cause,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Text is the output, and Value the same under a schema.
	Text  string          `json:"text,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	Cut   bool            `json:"cut,omitempty"`
	// Changes says what became of isolated work.
	Changes string `json:"changes,omitempty"`
	// Attempt counts from 1, through every resume.
	Attempt int `json:"attempt,omitempty"`
	// Checked says that a check command passed.
	Checked bool `json:"checked,omitempty"`
	Cached  bool `json:"cached,omitempty"`
	// Show asks that a person be shown the output, unless it came live.
	Show bool `json:"show,omitempty"`
}

// Ended reports whether the news is of an end.
func (s *Step) Ended() bool { return s.Status != Running && s.Status != Waiting }

// Markdown returns the output for a person to read.
func (s *Step) Markdown() string {
	if s.Value == nil {
		return s.Text
	}
	return outline(gjson.ParseBytes(s.Value))
}

// Progress is how a flow's steps stand, by name. One that is missing has not begun.
type Progress map[string]*StepProgress

// StepProgress is how one step stands.
type StepProgress struct {
	Status Status `json:"status"`
	Items  int    `json:"items,omitempty"`
	// Ends holds the latest end of each item, and at 0 of the whole step.
	Ends map[int]StepEnd `json:"ends,omitempty"`
}

// StepEnd points to the event in which a step or an item ended.
type StepEnd struct {
	Seq    int64  `json:"seq"`
	Status Status `json:"status"`
}

// Apply takes in a step event.
func (p Progress) Apply(e *Event) {
	news := e.Step
	step := p[news.Name]
	if step == nil {
		step = &StepProgress{Status: Running}
		p[news.Name] = step
	}
	if news.Item == 0 {
		step.Status, step.Items = news.Status, max(step.Items, news.Items)
	}
	if !news.Ended() {
		return
	}
	if step.Ends == nil {
		step.Ends = map[int]StepEnd{}
	}
	step.Ends[news.Item] = StepEnd{e.Seq, news.Status}
}

// Clone returns a copy that shares nothing.
func (p Progress) Clone() Progress {
	clone := Progress{}
	for name, step := range p {
		clone[name] = &StepProgress{step.Status, step.Items, maps.Clone(step.Ends)}
	}
	return clone
}

// Count returns how many items have succeeded, and how many have failed.
func (s *StepProgress) Count() (done, failed int) {
	for item, end := range s.Ends {
		switch {
		case item == 0:
		case end.Status == Done:
			done++
		default:
			failed++
		}
	}
	return done, failed
}
