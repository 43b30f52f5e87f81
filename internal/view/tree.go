package view

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// Tree is a session's agents and shell jobs.
type Tree struct {
	Lead *Node
	// Seq is the number of the last stored event that it has taken in.
	Seq    int64
	Usage  chat.Usage
	Bounds chat.Bounds
	// Asks holds the open requests for approval and questions, oldest first.
	Asks []*chat.Event

	nodes  map[string]*Node // by agent id and by job id
	wave   time.Duration
	effort string
}

// NewTree returns the tree of a session with no events.
func NewTree() *Tree {
	lead := &Node{ID: chat.Lead}
	return &Tree{Lead: lead, nodes: map[string]*Node{chat.Lead: lead}}
}

// TreeOf returns a tree that takes the events after an overview. What is
// unfinished there counts as having begun now.
func TreeOf(o chat.Overview, now time.Time) *Tree {
	t := NewTree()
	t.Seq, t.Usage = o.Seq, o.Usage
	t.Lead.take(&o.Lead, now)
	t.Lead.lastSeq = o.Seq
	for _, turn := range o.Turns {
		t.Lead.Earlier = append(t.Lead.Earlier, chat.Span{From: turn.From, To: cmp.Or(turn.To, now)})
	}
	for _, j := range o.Jobs {
		n := t.addJob(j.Owner, j.ID, j.Spec, now)
		if n.Status = j.Status; j.Agent != nil {
			n.take(j.Agent, now)
		}
		if n.lastSeq = cmp.Or(j.End, o.Seq); j.Status != "" {
			n.Doing, n.Began, n.Ended = "", j.Began, j.Ended
		}
	}
	t.Settings(o)
	return t
}

// Settings takes the settings alone from an overview. A new session has no
// events yet that would tell of their change.
func (t *Tree) Settings(o chat.Overview) {
	t.Bounds, t.wave, t.effort = o.Bounds, o.Wave, o.Effort
	t.Lead.Model, t.Lead.Window, t.Lead.Effort = o.Lead.Spec.Model, o.Lead.Window, cmp.Or(o.Lead.Spec.Effort, o.Effort)
}

// Node returns an agent or a job by id. One that the tree has not met, because
// it was fed only the end of a log, is placed under the lead.
func (t *Tree) Node(id string) *Node { return t.under(t.Lead, id) }

// Has reports whether the log so far names this agent or job.
func (t *Tree) Has(id string) bool { return t.nodes[id] != nil }

func (t *Tree) under(parent *Node, id string) *Node {
	n := t.nodes[id]
	if n == nil {
		n = &Node{ID: id, Owner: parent}
		t.nodes[id], parent.Children = n, append(parent.Children, n)
	}
	return n
}

// Apply takes in the next event, stored or live.
func (t *Tree) Apply(e *chat.Event) {
	if t.Seq = max(t.Seq, e.Seq); e.Type == chat.Damaged {
		return
	}
	if e.Type == chat.AgentStarted && e.Spec.Owner != "" {
		t.under(t.Node(e.Spec.Owner), e.Agent).Kind = e.Spec.Profile
	}
	n := t.Node(e.Agent)
	if n.lastSeq = max(n.lastSeq, e.Seq); e.Usage != nil {
		n.Usage.Add(*e.Usage)
		t.Usage.Add(*e.Usage)
	}
	switch e.Type {
	case chat.BoundsSet:
		t.Bounds = *e.Bounds
	case chat.AgentStarted:
		n.Effort, n.On = cmp.Or(e.Spec.Effort, t.effort), e.Spec.On
	case chat.JobStarted:
		t.addJob(e.Agent, e.Job, *e.JobSpec, e.Time)
	case chat.JobDetached:
		t.Node(e.Job).Detached = true
	case chat.JobEnded:
		job := t.under(n, e.Job)
		if job.end(e); n.Flow == nil {
			n.Inbox = append(n.Inbox, chat.Letter{ID: e.Seq, From: chat.FromJob, Job: e.Job, Quiet: job.ByPerson || job.Status == chat.Cancelled})
		}
	case chat.ApprovalAsked, chat.QuestionAsked:
		t.Asks = append(t.Asks, e)
	case chat.ApprovalAnswered, chat.CallEnded, chat.Noted:
		t.Asks = slices.DeleteFunc(t.Asks, func(asked *chat.Event) bool { return asked.Call == e.Call && asked.Agent == e.Agent })
	}
	n.apply(e)
	if n.Parked && n.Until.IsZero() && t.wave > 0 && slices.ContainsFunc(n.Inbox, func(l chat.Letter) bool { return !l.Quiet }) {
		n.Until = e.Time.Add(t.wave)
	}
}

func (t *Tree) addJob(owner, id string, spec chat.JobSpec, at time.Time) *Node {
	n := t.under(t.Node(owner), cmp.Or(spec.Agent, id))
	if t.nodes[id] = n; n.Job != "" && n.Job != id && !n.Ended.IsZero() {
		n.Earlier = append(n.Earlier, chat.Span{From: n.Began, To: n.Ended})
	}
	n.Job, n.Title, n.Kind, n.Doing, n.Began = id, spec.Title, cmp.Or(n.Kind, string(spec.Kind)), "running", at
	n.Detached, n.ByPerson, n.Deadline = spec.Detached, spec.ByPerson, spec.Deadline
	n.Live, n.Speaker, n.firstJob = spec.Live, spec.Speaker, cmp.Or(n.firstJob, id)
	return n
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

// Tally counts the nodes below the lead by their State.
type Tally map[string]int

// Tally counts the jobs.
func (t *Tree) Tally() Tally {
	tally := Tally{}
	for depth, n := range t.All() {
		if depth > 0 && (n.Status != "" || n.Open()) { // a damaged log may name one that never begins
			tally[n.State()]++
		}
	}
	return tally
}

// Open counts the jobs that have not ended.
func (t Tally) Open() int { return t["working"] + t["queued"] }

// String leaves out the counts that are zero.
func (t Tally) String() string {
	var parts []string
	for _, state := range []string{"working", "queued", "paused", "done", "failed", "cancelled"} {
		if t[state] > 0 {
			parts = append(parts, strconv.Itoa(t[state])+" "+state)
		}
	}
	return strings.Join(parts, " · ")
}

// OwnFlow returns the flow that a person started or resumed last, if any.
func (t *Tree) OwnFlow() (latest *Node) {
	for _, n := range t.Lead.Children {
		if n.Flow != nil && n.ByPerson && (latest == nil || !n.Began.Before(latest.Began)) {
			latest = n
		}
	}
	return latest
}

// Hosted returns that flow, while the lead only waits for it.
func (t *Tree) Hosted() *Node {
	if flow := t.OwnFlow(); flow != nil && flow.Open() && t.Lead.Parked {
		return flow
	}
	return nil
}

// Asking reports whether an agent waits for a person.
func (t *Tree) Asking(n *Node) bool {
	return slices.ContainsFunc(t.Asks, func(e *chat.Event) bool { return e.Agent == n.ID })
}
