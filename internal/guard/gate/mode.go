// Package gate decides whether a tool call may run.
package gate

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
