package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

// Name is what a person calls the node: the job id that its owner uses too.
func (n *Node) Name() string { return cmp.Or(n.Job, n.ID) }

// Role is what it is besides its name, and where if that is another machine.
func (n *Node) Role() string {
	return cmp.Or(n.Speaker, n.kindAndPlace())
}

func (n *Node) kindAndPlace() string {
	return strings.TrimSpace(n.Kind + " " + n.Place())
}

// Place says where it works, if that is another machine.
func (n *Node) Place() string {
	if n.On == "" {
		return ""
	}
	return "on " + cmp.Or(n.Worker, n.On)
}

// Shell reports whether it is a command rather than an agent.
func (n *Node) Shell() bool { return n.Kind == string(chat.ShellJob) && n.Model == "" }

// Open reports whether its turn or job has begun and not ended.
func (n *Node) Open() bool { return n.Status == "" && !n.Began.IsZero() }

// Held reports whether its turn was stopped, and can be resumed.
func (n *Node) Held() bool {
	return n.Status != "" && n.Status != chat.Done && n.Status != chat.Cancelled
}

// Activity says what it is at, or else how it ended.
func (n *Node) Activity() string {
	switch {
	case n.Compacting && n.Retry == nil:
		return "compacting"
	case n.Status != "" && n.Flow != nil:
		return FlowStatus(n.Status)
	case n.Status != "":
		return Status(n.Status)
	case n.Flow != nil:
		return n.Flow.doing()
	}
	return n.Doing
}

// State is the word under which a Tally counts it.
func (n *Node) State() string {
	switch {
	case n.Status == chat.Done || n.Status == chat.Cancelled:
		return string(n.Status)
	case n.Flow != nil && n.Status == chat.Interrupted:
		return FlowStatus(n.Status)
	case n.Status != "":
		return "failed"
	case n.Queued:
		return "queued"
	}
	return "working"
}

// Awaited returns the jobs that its turn waits for.
func (n *Node) Awaited() (jobs []*Node) {
	for _, child := range n.Children {
		if child.Open() && !child.Detached {
			jobs = append(jobs, child)
		}
	}
	return jobs
}

// Elapsed is how long its latest turn or job has run.
func (n *Node) Elapsed(now time.Time) time.Duration {
	if !n.Open() {
		now = n.Ended
	}
	return max(now.Sub(n.Began), 0)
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
