package chat

import (
	"encoding/json"
	"time"
)

// Lead is the id of the agent at the root of every session.
const Lead = "lead"

// AgentSpec is what an agent was started with.
type AgentSpec struct {
	Owner   string `json:"owner,omitempty"`
	Profile string `json:"profile,omitempty"`
	Model   string `json:"model"`
	// Effort is empty for the configured one.
	Effort string `json:"effort,omitempty"`
	// Dir is its working directory, and Root the working tree that it is held to.
	Dir  string `json:"dir"`
	Root string `json:"root"`
	// Name is what its team calls it, if it is in one.
	Name string `json:"name,omitempty"`
	// ReadOnly holds it, and those it starts, to mode read.
	ReadOnly bool `json:"read_only,omitempty"`
	// Limits names its own profile and its owners', with slashes between. Each
	// bounds the tools that it may reach through another.
	Limits string `json:"limits,omitempty"`
	// From is the owner's Root, if this agent's is a worktree of its own.
	From string `json:"from,omitempty"`
	// On is the label of the workers that may run it, if it runs on another machine.
	On string `json:"on,omitempty"`
}

// Isolated reports whether the agent works in a worktree of its own.
func (s AgentSpec) Isolated() bool { return s.From != "" }

// JobKind says what runs a job.
type JobKind string

// The kinds of job.
const (
	AgentJob JobKind = "agent"
	ShellJob JobKind = "shell"
)

// JobSpec is what a job was started with.
type JobSpec struct {
	Kind  JobKind `json:"kind"`
	Title string  `json:"title"`
	// Agent is the sub-agent whose turn this job is.
	Agent    string `json:"agent,omitempty"`
	Detached bool   `json:"detached,omitempty"`
	// ByPerson marks a command or a flow that a person started. Its result opens no turn.
	ByPerson bool `json:"by_person,omitempty"`
	// Source names the schedule or webhook that did so in their place.
	Source string `json:"source,omitempty"`
	// Deadline is how long the job may run, not counting time in the queue.
	Deadline time.Duration `json:"deadline_ns"`
	// Check is its command, if that is a check.
	Check string `json:"check,omitempty"`
	// Flow names the flow that it runs, if any.
	Flow string `json:"flow,omitempty"`
	// A flow's job has the Key under which its runner finds it, and its Step.
	Key  string `json:"key,omitempty"`
	Step string `json:"step,omitempty"`
	// Live asks that a person be shown its agent's work, as that of Speaker if it is in a team.
	Live    bool   `json:"live,omitempty"`
	Speaker string `json:"speaker,omitempty"`
	// Log is the file that holds a shell job's output.
	Log string `json:"log,omitempty"`
}

// Status says how a turn or a job ended.
type Status string

// The statuses.
const (
	Done        Status = "done"
	Failed      Status = "failed"
	TimedOut    Status = "timed_out"
	Limited     Status = "limit"
	Interrupted Status = "interrupted"
	Cancelled   Status = "cancelled"
	Abandoned   Status = "abandoned" // a flow or a team's task was given up
	CutOff      Status = "cut_off"   // tutti stopped while it ran
)

// Outcome is the end of a turn or a job.
type Outcome struct {
	Status Status `json:"status"`
	// Cause is set whenever Status is not Done.
	Cause string `json:"cause,omitempty"`
	// Failure is the failed request behind Cause, if there was one.
	Failure *Failure `json:"failure,omitempty"`
	// Text is the final answer or the output; after a failure, what there was.
	Text string `json:"text,omitempty"`
	// Cut says that Text is only the head and the tail of output that was asked for as data.
	Cut bool `json:"cut,omitempty"`
	// Value is the answer as JSON, if a schema was asked for.
	Value json.RawMessage `json:"value,omitempty"`
	// Changes says what became of an isolated sub-agent's changes.
	Changes string `json:"changes,omitempty"`
	// Retried says why the job was given its second attempt.
	Retried string `json:"retried,omitempty"`
	// Usage covers the turn and the jobs that it started.
	Usage Usage `json:"usage,omitzero"`
}

// Mendable reports whether a request failed for want of credit or a key, so
// that the work can go on once a person has seen to that.
func (o *Outcome) Mendable() bool {
	return o.Failure != nil && (o.Failure.Kind == Billing || o.Failure.Kind == Unauthorized || o.Failure.Kind == Capped)
}

// Report is the answer in the form that was asked for.
func (o *Outcome) Report() string {
	if o.Value != nil {
		return string(o.Value)
	}
	return o.Text
}

// Sender says who wrote a Letter.
type Sender string

// The senders.
const (
	FromPerson  Sender = "person"
	FromOwner   Sender = "owner" // the agent that started this one
	FromJob     Sender = "job"
	FromRuntime Sender = "runtime"
	// FromOutside is an instruction that no person typed just now: a schedule's
	// tick or a webhook's call. The letter's Topic names it.
	FromOutside Sender = "outside"
)

// Letter is anything that an agent is told.
type Letter struct {
	// ID is the number of the event that posted it.
	ID     int64   `json:"id"`
	From   Sender  `json:"from"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`
	// Files are where the images lie on disk, as they were attached.
	Files []string `json:"files,omitempty"`
	// Job is the job whose result this is, or that a notice is about.
	Job string `json:"job,omitempty"`
	// Topic says what a notice from the runtime is about.
	Topic string `json:"topic,omitempty"`
	// Schema is the JSON Schema that the turn's answer must fit.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Key is its sender's name for it. A session takes each key once.
	Key string `json:"key,omitempty"`
	// Quiet letters open no turn; they wait for one.
	Quiet bool `json:"quiet,omitempty"`
}

// Instructs reports whether the letter tells its agent what to do.
func (l *Letter) Instructs() bool {
	return l.From == FromPerson || l.From == FromOwner || l.From == FromOutside
}

// Todo is one item of an agent's list.
type Todo struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}
