// Package spec reads flow and team files, refuses bad ones, and fills in their
// templates. docs/flows.md and docs/teams.md give the formats. It runs nothing.
package spec

import (
	"encoding/json"
	"time"
)

// Work is a step, or one item of it, with its templates filled in.
type Work struct {
	// Title names an item; it is empty for a step that has none.
	Title string
	// Prompt, Run or Output is set as the step's Kind says, and Team with Prompt.
	Prompt, Run, Output, Team string
	Role
	ReadOnly, Isolate bool
	Schema            json.RawMessage
	Cwd               string
	// Exports sets the step's env. It is empty, or shell lines to put before Run and Check.
	Exports string
	// Approve and Revise are questions, and Check a command. Each may be empty.
	Approve, Revise, Check string
	Repairs, Retries       int
	Timeout                time.Duration // 0 for the configured one
}

// Role says who an agent is. Empty fields take their defaults.
type Role struct {
	Profile, Model, Effort string
	// On is the label of the workers that do all of the step, its commands too.
	On string `json:",omitempty"`
}

// Validation is the second agent of a step, with its templates filled in.
type Validation struct {
	Prompt string
	Role
}

// Kind is what a step does.
type Kind string

// The kinds.
const (
	AgentStep    Kind = "agent"
	TeamStep     Kind = "team"
	CommandStep  Kind = "command"
	OutputStep   Kind = "output"
	ApprovalStep Kind = "approval"
)

// Result is how a step, or one item of it, ended.
type Result struct {
	// Status is "done", "failed" or "skipped".
	Status string
	Title  string
	Error  string
	// Text is the output, and Value the same as JSON if the step has a schema.
	Text  string
	Value json.RawMessage
	// Cut says that the middle of Text is left out, so it must not become a list.
	Cut bool
	// Items is not nil if the step has each.
	Items []Result
}

// Scope is what templates can see.
type Scope struct {
	Inputs map[string]string
	// Step returns the result of a step that has ended. It is asked only for
	// those that the step at hand needs, directly or not.
	Step func(id string) Result
	// The rest is for one item.
	Item     any
	Index    int
	Previous Result
}
