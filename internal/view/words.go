package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// ModeEffect says in a few words what a mode allows.
func ModeEffect(mode string) string {
	switch mode {
	case "read":
		return "changes nothing"
	case "ask":
		return "asks before each change"
	case "auto":
		return "works freely in the repository; asks before harm"
	}
	return "no Repo Lock, and asks nothing"
}

// NamesModel reports whether a warning only says which model was chosen, for a view that shows that anyway.
func NamesModel(warning string) bool {
	return strings.HasPrefix(warning, "using ") && strings.HasSuffix(warning, "; choose another with --model")
}

// RunStates are the states of a flow's run, or a team's task, in a list.
var RunStates = []string{"pending", "running", "done", "failed", "abandoned"}

// RunState returns the one of RunStates that a stored status comes under.
func RunState(status string) string {
	switch chat.Status(status) {
	case chat.CutOff, chat.Interrupted:
		return "pending"
	case chat.Cancelled, chat.Limited:
		return string(chat.Abandoned)
	case chat.TimedOut:
		return string(chat.Failed)
	}
	return status
}

// Held reports whether its turn was stopped, and can be resumed.
func (n *Node) Held() bool {
	return n.Status != "" && n.Status != chat.Done && n.Status != chat.Cancelled
}

// Progress is its Activity, with what it waits for and how long.
func (n *Node) Progress(now time.Time) string {
	switch left := n.Until.Sub(now); {
	case n.Retry != nil && left > 0:
		return fmt.Sprintf("retry %d of %d in %s", n.Retry.Retry.Attempt, n.Retry.Retry.Max, Countdown(left))
	case n.Retry != nil:
		return fmt.Sprintf("retry %d of %d", n.Retry.Retry.Attempt, n.Retry.Retry.Max)
	case n.Parked && !n.Compacting:
		return n.parking(now)
	}
	return n.Activity()
}

// parking says whom a parked turn waits for, and when that ends at the latest.
func (n *Node) parking(now time.Time) string {
	var (
		names    []string
		deadline time.Duration
	)
	for _, job := range n.Awaited() {
		if names = append(names, job.Name()); !job.Queued {
			deadline = max(deadline, job.Deadline-job.Elapsed(now))
		}
	}
	text := "waiting for " + Few(names, "job")
	switch left := n.Until.Sub(now); {
	case left > 0:
		return text + ", wakes in " + Countdown(left)
	case deadline > 0:
		return text + ", deadline in " + Countdown(deadline)
	}
	return text
}

// Few names up to three things, and counts more.
func Few(names []string, noun string) string {
	if len(names) == 0 || len(names) > 3 {
		return Count(len(names), noun)
	}
	return strings.Join(names, ", ")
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
	for _, e := range t.Asks {
		if e.Agent == n.ID {
			return true
		}
	}
	return false
}
