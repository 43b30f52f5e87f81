package view

import (
	"cmp"
	"iter"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const gistBytes = 120

// Tree is a session's agents and shell jobs.
type Tree struct {
	Lead  *Node
	Usage chat.Usage
	nodes map[string]*Node // by agent id and by job id
}

// Node is an agent or a shell job. Its text is not yet Safe.
type Node struct {
	// ID is an agent's id or a shell job's, and Job the latest job that it ran as.
	ID, Job string
	// Kind is "shell", or the agent's profile.
	Kind, Title, Model string
	// Status is how it ended; until then Doing says what it is at.
	Status chat.Status
	Doing  string
	// Queued is set until it first gets to work.
	Queued       bool
	Began, Ended time.Time
	Requests     int
	Usage        chat.Usage // its own, without its children's
	Todos        []chat.Todo
	Children     []*Node

	calls   []chat.Block
	reply   int64
	refused string // the latest call that was
}

// NewTree returns the tree of a session with no events.
func NewTree() *Tree {
	lead := &Node{ID: chat.Lead}
	return &Tree{Lead: lead, nodes: map[string]*Node{chat.Lead: lead}}
}

// Node returns an agent or a job by id. One that the tree has not met, because
// it was fed only the end of a log, is placed under the lead.
func (t *Tree) Node(id string) *Node { return t.under(t.Lead, id) }

// Has reports whether the log so far names this agent or job.
func (t *Tree) Has(id string) bool { return t.nodes[id] != nil }

func (t *Tree) under(parent *Node, id string) *Node {
	n := t.nodes[id]
	if n == nil {
		n = &Node{ID: id}
		t.nodes[id], parent.Children = n, append(parent.Children, n)
	}
	return n
}

// Apply takes in the next event, stored or live.
func (t *Tree) Apply(e *chat.Event) {
	if e.Type == chat.Damaged {
		return
	}
	if e.Type == chat.AgentStarted && e.Spec.Owner != "" {
		t.under(t.Node(e.Spec.Owner), e.Agent).Kind = e.Spec.Profile
	}
	n := t.Node(e.Agent)
	if n.Began.IsZero() {
		n.Began = e.Time
	}
	if e.Usage != nil {
		n.Usage.Add(*e.Usage)
		t.Usage.Add(*e.Usage)
	}
	switch e.Type {
	case chat.TranscriptStarted:
		n.Model = e.Transcript.Model
	case chat.TurnStarted:
		n.Status, n.Doing, n.Queued, n.Began = "", "queued", true, e.Time
	case chat.LettersDelivered:
		if n.Doing = "thinking"; n.Queued {
			n.Queued, n.Began = false, e.Time
		}
	case chat.TurnEnded:
		n.end(e)
	case chat.TodosSet:
		n.Todos = e.Todos
	case chat.JobStarted:
		t.AddJob(e.Agent, e.Job, *e.JobSpec, e.Time)
	case chat.JobEnded:
		t.under(n, e.Job).end(e)
	default:
		n.act(e)
	}
}

// AddJob takes in a job's start, or a job that was open before the events that follow.
func (t *Tree) AddJob(owner, id string, spec chat.JobSpec, at time.Time) *Node {
	n := t.under(t.Node(owner), cmp.Or(spec.Agent, id))
	t.nodes[id] = n
	n.Job, n.Title, n.Kind, n.Doing, n.Began = id, spec.Title, cmp.Or(n.Kind, string(spec.Kind)), "running", at
	return n
}

func (n *Node) end(e *chat.Event) {
	n.Status, n.Doing, n.Queued, n.Ended, n.calls = e.Outcome.Status, "", false, e.Time, nil
	if n.Began.IsZero() {
		n.Began = e.Time
	}
}

// act keeps Doing up to date.
func (n *Node) act(e *chat.Event) {
	switch e.Type {
	case chat.Replied:
		n.Requests++
		if n.reply, n.calls, n.Queued = e.Seq, e.Message.Calls(), false; n.calls != nil {
			n.Doing = gist(n.calls[0])
		}
	case chat.CallStarted:
		n.Doing = gist(n.Call(e.Call))
	case chat.CallWaiting:
		n.Doing = "waiting for " + e.Job
		if e.Job == "" {
			n.Doing = "waiting for its jobs"
		}
	case chat.CallEnded:
		if n.Status == "" && chat.CallIndex(e.Call, n.reply) == len(n.calls)-1 {
			n.Doing = "thinking"
		}
	case chat.CallRefused:
		n.refused = e.Call
	case chat.ApprovalAsked:
		n.Doing = "waiting for approval"
	case chat.TurnParked:
		n.Doing = "waiting for jobs"
	case chat.TextDelta:
		n.Doing = "writing"
	case chat.CallDelta:
		n.Doing = "preparing " + excerpt.Line(e.Text, gistBytes)
	case chat.Retrying:
		n.Doing = "retrying: " + Status(chat.Status(e.Failure.Kind))
	case chat.Compacting:
		n.Doing = "compacting"
	}
}

// Call returns a call of the agent's latest reply, or an empty block.
func (n *Node) Call(key string) chat.Block {
	if i := chat.CallIndex(key, n.reply); i >= 0 && i < len(n.calls) {
		return n.calls[i]
	}
	return chat.Block{}
}

func gist(call chat.Block) string { return excerpt.Line(call.Gist(), gistBytes) }

// Name is what a person calls the node: the job id that its owner uses too.
func (n *Node) Name() string {
	if n.Job != "" {
		return n.Job
	}
	return n.ID
}

// Elapsed is how long its latest turn or job has run.
func (n *Node) Elapsed(now time.Time) time.Duration {
	if n.Status != "" {
		now = n.Ended
	}
	return max(now.Sub(n.Began), 0)
}

// All yields every node with its depth, parents first.
func (t *Tree) All() iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) { walk(t.Lead, 0, yield) }
}

func walk(n *Node, depth int, yield func(int, *Node) bool) bool {
	if !yield(depth, n) {
		return false
	}
	for _, child := range n.Children {
		if !walk(child, depth+1, yield) {
			return false
		}
	}
	return true
}
