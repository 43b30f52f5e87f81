// Package gate decides whether a tool call may run.
package gate

import (
	"github.com/tidwall/gjson"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/tool"
)

// Mode says how freely the agents of a session act. One mode holds for the
// whole tree, so delegating never widens it.
type Mode string

// The modes other than [Ask].
const (
	Read Mode = "read"
	Auto Mode = "auto"
	Full Mode = "full"
)

// Ask is untyped because it is both a [Mode] and a [Verdict].
const Ask = "ask"

// Check returns a *tool.Refusal if the mode does not allow a call.
func (m Mode) Check(spec chat.ToolSpec, args string) error {
	var reason string
	switch {
	case spec.Effect != chat.Writes || m == Full:
		return nil
	case m == Read:
		reason = "mode read allows no change and no command"
	case m == Ask:
		reason = "in mode ask this needs approval, and nobody is there to give it"
	case gjson.Get(args, "unlock").Bool():
		reason = "unlock needs approval, and nobody is there to give it"
	default:
		return nil
	}
	return &tool.Refusal{Call: excerpt.Line(chat.Block{Name: spec.Name, Args: args}.Gist(), 200), Reason: reason}
}

// Notice tells a model what the mode means for it.
func (m Mode) Notice() string {
	switch m {
	case Read:
		return "The mode is now read: you cannot change files, and can run only plain read-only commands such as ls, grep and git log. Investigate, and report."
	case Ask:
		return "The mode is now ask: each change, and each command that is not plainly read-only, needs a person's approval, and is refused if nobody is there."
	}
	return "The mode is now " + string(m) + ": you may change files and run commands."
}
