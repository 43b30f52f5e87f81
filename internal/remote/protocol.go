// Package remote is what a job's owner and its worker say to each other, over
// package cluster. The owner [Follow]s a job, and a worker [Serve]s one attempt at it.
//
// A worker does nothing on its own account. It calls the owner for the work, for
// the files, for each approval and for the price of each request. The owner
// believes only the current attempt, and takes what it says as input to be checked.
//
// A change that an older side would misread must raise [cluster.Protocol].
package remote

import (
	"encoding/json"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/prompt"
	"github.com/tutti/tutti/internal/worktree"
)

// Work is what an attempt is to do.
type Work struct {
	Parcel worktree.Parcel
	// Root is the owner's repository, as its rules name it. Dir is below that, with slashes.
	Root, Dir string
	// Setup is run in the checkout first.
	Setup       string
	BashTimeout time.Duration
	Agent       *AgentWork   `json:",omitempty"`
	Command     *CommandWork `json:",omitempty"`
}

// CommandWork is a flow's command. If it succeeds, Check is run too, and has its outcome as the Value.
type CommandWork struct {
	Text, Check string
	// Data asks for the standard output alone.
	Data bool
	// Timeout is for each of the two.
	Timeout time.Duration
	// Log is the owner's file for the output.
	Log string
}

// AgentWork is a sub-agent's turn. Its task comes as letters.
type AgentWork struct {
	Model, Effort, Profile, Limits, Personality string
	// LeadModel is the model that the person chose.
	LeadModel string
	// Profiles stand in for the worker's, and Tools names all that it may have.
	Profiles                      []prompt.Profile
	Tools                         []string
	MaxAgents, MaxDepth, MaxSteps int
	// Recap tells of its earlier turns.
	Recap string
}

// Terms are what the owner may do, and so the most that its job may.
type Terms struct {
	// Mode may change while an attempt runs. A change of Rules cuts it off.
	Mode  string
	Rules Rules
	// Patience is how long an attempt goes on without word from the owner.
	Patience time.Duration
}

// Rules are the owner's settings that bound a call.
type Rules struct {
	Allow, Ask, Deny     []string
	Offline, AskInstalls bool
	// Servers names its MCP servers.
	Servers []string
	// Hooked says that its hooks must see each call first.
	Hooked bool
}

// Use is a tool call, for the owner's hooks. Dir is the checkout's, as Root is.
type Use struct{ Tool, Args, Dir, Root string }

// Objection holds their reason to refuse it, or to ask a person, if they have one.
type Objection struct{ Block, Ask string }

// An order has one field set.
type order struct {
	Here   *here        `json:",omitempty"`
	Letter *chat.Letter `json:",omitempty"`
	Answer *answer      `json:",omitempty"`
	Stop   bool         `json:",omitempty"`
}

// here is the owner's sign of life.
type here struct {
	// Epoch is new each time that the owner begins to follow. It has then
	// forgotten the calls that it had not answered, and the worker repeats them.
	// It is empty once the owner's session has closed.
	Epoch string
	Terms
}

// A call has one field set besides ID and Epoch.
type call struct {
	ID, Epoch string
	Begin     bool           `json:",omitempty"`
	Fetch     *fetch         `json:",omitempty"`
	Approval  *chat.Approval `json:",omitempty"`
	Use       *Use           `json:",omitempty"`
	Need      *chat.Need     `json:",omitempty"`
}

// fetch asks for a bundle, which is put under the call's ID.
type fetch struct{ Have []string }

type answer struct {
	Call      string
	Refusal   *chat.Failure `json:",omitempty"`
	Work      *Work         `json:",omitempty"`
	Approved  bool          `json:",omitempty"`
	Objection Objection     `json:",omitzero"`
	Grant     chat.Grant    `json:",omitzero"`
}

// A report has one field set, but Closed may come with Spent.
type report struct {
	Call *call `json:",omitempty"`
	// Closed withdraws a call, or ends the request that it paid for.
	Closed string      `json:",omitempty"`
	Spent  *chat.Usage `json:",omitempty"`
	Event  *chat.Event `json:",omitempty"`
	// Printed is a command's output so far, or its ends.
	Printed string  `json:",omitempty"`
	Result  *result `json:",omitempty"`
}

type result struct {
	Outcome chat.Outcome
	// Changes says that there is a blob named changesBlob.
	Changes bool
}

const changesBlob = "changes"

// encode takes only the types above, in which no number is infinite.
func encode(message any) []byte {
	body, _ := json.Marshal(message)
	return body
}
