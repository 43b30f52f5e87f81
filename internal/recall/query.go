package recall

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// The kinds of hit.
const (
	Session    = "session"
	Trajectory = "trajectory"
	Skill      = "skill"
	Memory     = "memory"
)

// How many hits a Query gets.
const (
	DefaultLimit = 10
	MaxLimit     = 50
)

// Document is a skill or a memory.
type Document struct {
	Kind, ID, Title, Text, Agent, Trainer, Group string
	// Proven lists the provider families on which a skill has passed a check.
	Proven []string
	// Shared marks the user's own, which every project finds.
	Shared bool
	Time   time.Time
}

// Query is a search. A zero field leaves nothing out.
type Query struct {
	// Text is any text. If it is blank, the newest entries are listed.
	Text  string
	Limit int
	// Everywhere searches the other projects too.
	Everywhere bool
	// Session may be the start of an id.
	Kind, Session, Agent, Outcome, Trainer, Group string
	Since                                         time.Time
	// Family is the caller's provider family. Skills proven on it come first.
	Family string
	// Except is a session to leave out.
	Except string
}

// Hit is something that a search found. Its ID is a Document's, or SESSION:SEQ.
type Hit struct {
	Kind    string    `json:"kind"`
	ID      string    `json:"id"`
	Session string    `json:"session,omitempty"`
	Seq     int64     `json:"seq,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
	Title   string    `json:"title"`
	Snippet string    `json:"snippet"`
	Time    time.Time `json:"time,omitzero"`
	Proven  bool      `json:"proven,omitempty"`
}

// ParseFilters sets the filters that text names, as in "kind:skill since:7d outcome:failed".
func ParseFilters(text string, q *Query) error {
	for _, filter := range strings.Fields(text) {
		name, value, _ := strings.Cut(filter, ":")
		if err := q.Set(name, strings.TrimSuffix(value, ",")); err != nil {
			return err
		}
	}
	return nil
}

// Set sets one filter by its name.
func (q *Query) Set(name, value string) (err error) {
	field := map[string]*string{
		"kind": &q.Kind, "session": &q.Session, "agent": &q.Agent, "outcome": &q.Outcome, "trainer": &q.Trainer, "group": &q.Group,
	}[name]
	switch {
	case field == nil && name != "since":
		return fmt.Errorf("there is no filter %q; write NAME:VALUE with kind, session, agent, outcome, trainer, group or since", excerpt.Line(name, 40))
	case value == "":
		return fmt.Errorf("the filter %s has no value; give one or leave it out", name)
	case field == nil:
		q.Since, err = parseSince(value)
		return err
	}
	*field = value
	return q.check()
}

func (q *Query) check() error {
	outcomes := []chat.Status{chat.Done, chat.Failed, chat.TimedOut, chat.Limited, chat.Interrupted, chat.Cancelled, chat.Abandoned, chat.CutOff}
	switch kinds := []string{Session, Trajectory, Skill, Memory}; {
	case q.Kind != "" && !slices.Contains(kinds, q.Kind):
		return fmt.Errorf("there is no kind %q; use one of %v", excerpt.Line(q.Kind, 40), kinds)
	case q.Outcome != "" && !slices.Contains(outcomes, chat.Status(q.Outcome)):
		return fmt.Errorf("there is no outcome %q; use one of %v", excerpt.Line(q.Outcome, 40), outcomes)
	}
	return nil
}

func parseSince(value string) (time.Time, error) {
	const day = 24 * time.Hour
	unit := map[byte]time.Duration{'m': time.Minute, 'h': time.Hour, 'd': day, 'w': 7 * day}[value[len(value)-1]]
	if n, err := strconv.ParseUint(value[:len(value)-1], 10, 32); err == nil && unit != 0 {
		return time.Now().Add(-unit * min(time.Duration(n), 100*365*day/unit)), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if since, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			return since, nil
		}
	}
	return time.Time{}, fmt.Errorf("since %q is no time; write an age such as 30m, 12h, 7d or 2w, or a date such as 2026-01-31", excerpt.Line(value, 40))
}
