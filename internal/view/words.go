package view

import (
	"strings"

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
