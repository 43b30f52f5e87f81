package tool

import (
	"context"
	"errors"
	"time"

	"github.com/tutti/tutti/internal/chat"
)

var (
	// ErrNobody says that no person is there to answer.
	ErrNobody = errors.New("nobody is there to answer")
	// ErrCutOff says that a command was cut off, and may not run again unasked.
	ErrCutOff = errors.New("its command was cut off, and may have had effects")
)

// Stage is what a flow's runner needs of the engine. It acts for one flow.
//
// Whatever takes a key happens once: called again with that key, also by a
// later process, it returns the stored result, or waits for the work under way.
// So a runner recovers from a crash by starting again from the top.
type Stage interface {
	// Begun reports whether a job was started under key.
	Begun(key string) bool
	// Agent has a sub-agent take a turn, and returns which agent and how it ended.
	Agent(ctx context.Context, key string, turn Turn) (agent string, outcome chat.Outcome, err error)
	// Command runs a command as a job. If the gate holds it back, the error is a *Gated.
	Command(ctx context.Context, key string, command Command) (chat.Outcome, error)
	// Ask puts a question to a person. A stored answer that is not settled is asked for anew.
	Ask(ctx context.Context, key string, question Question) (string, error)
	// Listen takes the messages that the flow has been sent.
	Listen(key string) ([]chat.Letter, error)
	// Note stores the text that find returns.
	Note(key string, find func() (string, error)) (string, error)
	// Noted returns the text that is stored under key, if there is one.
	Noted(key string) (text string, ok bool)

	// Report stores news of a step, ahead of all that the runner does afterwards.
	Report(chat.Step)
	// Recall returns the latest end of a step or an item, if it has one, and
	// whether that was before the flow was last resumed after its own end.
	Recall(name string, item int) (end *chat.Step, earlier bool, err error)
	// Failing reports whether a step, or an item of it, has failed since then.
	Failing(name string) bool
	// Paused reports whether a person wants no more work begun.
	Paused() bool
	// Cancelled reports whether the flow has been ended from outside, as
	// opposed to stopped with its session.
	Cancelled() bool
	// Checkpoint starts a new turn for undo.
	Checkpoint()
	// Identity changes with the model and the prompt that a task would be given.
	Identity(Task) (string, error)
	// Prepare makes an isolated place's worktree, or finds it made.
	Prepare(ctx context.Context, key string, place chat.AgentSpec) error
}

// Label names a job of a flow for people.
type Label struct {
	Step, Title string
	// Live asks that a person be shown the work as it happens.
	Live bool
}

// Turn is a new sub-agent's task or, with Agent set, a follow-up.
type Turn struct {
	Task
	Label
	Agent string
	// Speaker is the agent's name in its team, if it is in one.
	Speaker string
}

// Command is a flow's command.
type Command struct {
	Label
	Text     string
	Place    chat.AgentSpec
	Deadline time.Duration
	// Check is set, to Text without its variables, for one that is safe to
	// repeat and whose output is read, not used.
	Check string

	// The rest is for a Place on a worker. Then is a check to run there next, beside
	// all that the command built; its outcome is the Value of the command's.
	Then string
	// Moved says which worker has it, or why it waits for one.
	Moved func(waiting bool, news string)
}

// Question is a flow's question.
type Question struct {
	chat.Question
	// Yes is the answer under --yes, if it may be answered so.
	Yes     string
	Settled func(answer string) bool
}
