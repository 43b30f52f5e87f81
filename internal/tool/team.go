package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// ErrAnswered is what a Team method returns when it has stored the call's
// result itself, in one transaction with its effect, or will once a job ends.
// The tool passes it on.
var ErrAnswered = errors.New("the call is answered by the engine")

// Team is what the tools of package team need of the engine. It acts for
// one call of one agent, and only on that agent's jobs.
type Team interface {
	Spawn(Task) error
	Send(job, text string) error
	Wait(job string) error
	Cancel(job string) error
	Detach(job string) error
	// Merge brings an isolated sub-agent's kept changes into the caller's files.
	Merge(ctx context.Context, job string) (report string, err error)
	SetTodos([]chat.Todo) error
	Ask(chat.Question) error
	// Inquire asks for an MCP server, and waits while the call stays open. A blank answer declines.
	Inquire(context.Context, chat.Question) (answer string, err error)
	StartFlow(FlowRequest) error
	Close(Closing) error
	// Read answers with a job's result from a byte offset, or its progress.
	Read(job string, offset int) error
	List() string
	// Reserve sets dollars of the budget aside until the call ends, or says why it cannot.
	Reserve(dollars float64) error
	// Halt ends the caller's turn.
	Halt(cause string)
}

// Task is work for a new sub-agent. Empty fields take their defaults.
type Task struct {
	Text, Profile, Model, Effort, Dir string
	Schema                            json.RawMessage
	Deadline                          time.Duration
	Wait, Detach, Isolate             bool
	// On is the label of the workers that may run it.
	On string
	// A flow may also say where it works, hold it to mode read, and let it close a team's task.
	Place            *chat.AgentSpec
	ReadOnly, Closes bool
	// Name is its name in a team, under which it has a memory.
	Name    string
	NoTools bool
}

// FlowRequest asks for a run of a flow.
type FlowRequest struct {
	Name, Task   string
	Inputs       map[string]string
	Wait, Detach bool
	// ByPerson lets Name be a file. Source, if set, is that file's text.
	ByPerson bool
	Source   string
}

// Closing is how a team's lead ends its task.
type Closing struct {
	State   chat.Status `json:"state"`
	Summary string      `json:"summary" jsonschema:"For the person: what was done and how it was checked, or why not"`
}
