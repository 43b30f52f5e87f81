package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const gistBytes = 120

// Node is an agent or a shell job. Its text is not yet Safe.
type Node struct {
	// ID is an agent's id or a shell job's, and Job the latest job that it ran as.
	ID, Job string
	// Kind is "shell", or the agent's profile.
	Kind, Title, Model, Effort string
	Detached, ByPerson         bool
	// On is the label of a remote agent, and Worker the machine that has it, or had it last.
	On, Worker string
	// Flow is set if it runs one.
	Flow *Flow
	// Live says that a flow wants its work shown, as Speaker's if it is in a team.
	Live    bool
	Speaker string
	// Status is how it ended; until then Doing says what it is at.
	Status chat.Status
	Doing  string
	// Queued is set until it first gets to work.
	Queued, Parked, Compacting bool
	// Retry is the event of the wait that it is in, if any.
	Retry *chat.Event
	// Until is when it will retry or, if it is parked, wake for the results so far.
	Until        time.Time
	Began, Ended time.Time
	// Earlier holds the times of its jobs, or the lead's turns, before the latest.
	Earlier  []chat.Span
	Deadline time.Duration
	Requests int
	Usage    chat.Usage // its own, without its children's
	// Tokens is how much of the Window its transcript takes.
	Tokens, Window int
	Todos          []chat.Todo
	// Inbox holds the letters that wait for its next boundary. Results have no text.
	Inbox []chat.Letter
	// Thinking and Saying are the reply that is streaming.
	Thinking, Saying strings.Builder
	Owner            *Node
	Children         []*Node

	calls    []chat.Block
	answered []bool
	reply    int64
	lastSeq  int64 // none of its events is later
	firstJob string
	told     int    // bytes of the streaming reply that News has given
	refused  string // the latest call that was
}

func (n *Node) take(a *chat.AgentOverview, now time.Time) {
	n.Kind, n.Model, n.Effort, n.Status = cmp.Or(a.Spec.Profile, n.Kind), a.Spec.Model, a.Spec.Effort, a.Status
	n.Usage, n.Tokens, n.Window, n.Todos, n.Inbox = a.Usage, a.Tokens, a.Window, a.Todos, slices.Clone(a.Inbox)
	if n.On, n.Worker = a.Spec.On, a.Worker; a.Flow != nil {
		n.Flow = newFlow(a.Flow, a.Progress)
	}
	if a.Open {
		n.Doing, n.Began = "working", now
	}
	if a.Open && n.On != "" && n.Worker == "" {
		n.Doing = awaitingWorker
	}
	if n.Parked = a.Parked; n.Parked {
		n.Doing = "waiting for jobs"
	}
}

func (n *Node) apply(e *chat.Event) {
	if len(e.Letters) > 0 {
		taken := slices.Sorted(slices.Values(e.Letters))
		n.Inbox = slices.DeleteFunc(n.Inbox, func(l chat.Letter) bool {
			_, found := slices.BinarySearch(taken, l.ID)
			return found
		})
	}
	switch e.Type {
	case chat.LetterPosted:
		n.Inbox = append(n.Inbox, *e.Letter)
	case chat.FlowStarted:
		n.Flow = newFlow(e.Flow, nil)
	case chat.StepReported:
		if n.Flow != nil {
			n.Flow.apply(e)
		}
	case chat.TranscriptStarted:
		n.restart(e)
	case chat.WindowLearnt:
		n.Window = e.Window
	case chat.TodosSet:
		n.Todos = e.Todos
	case chat.TurnStarted:
		if n.Owner == nil && !n.Ended.IsZero() {
			n.Earlier = append(n.Earlier, chat.Span{From: n.Began, To: n.Ended})
		}
		n.Status, n.Doing, n.Queued, n.Began = "", "queued", n.Flow == nil && e.Job == "", e.Time
	case chat.TurnEnded:
		n.end(e)
	case chat.Replied:
		if n.On == "" { // or else each was counted as it was paid for
			n.Requests++
		}
		n.reply, n.calls, n.Queued = e.Seq, e.Message.Calls(), false
		if n.answered = make([]bool, len(n.calls)); e.Usage != nil {
			n.Tokens = max(e.Usage.Tokens(), e.Message.Tokens())
		}
		n.settle()
		n.nextCall()
	default:
		n.act(e)
	}
}

func (n *Node) restart(e *chat.Event) {
	n.settle()
	n.Model, n.Window, n.Compacting = e.Transcript.Model, e.Transcript.Window, false
	switch rewind := e.Transcript.Rewind; {
	case rewind != nil:
		n.Tokens, n.Todos, n.Status = 0, e.Todos, chat.Done
		for _, m := range rewind.Messages {
			n.Tokens += m.Tokens()
		}
	case e.Message != nil:
		n.Tokens = e.Message.Tokens()
	}
	if strings.HasPrefix(n.Doing, "retrying") {
		n.Doing = "thinking"
	}
}

func (n *Node) end(e *chat.Event) {
	if n.settle(); n.Queued { // it never got to work
		n.Began = e.Time
	}
	n.Status, n.Doing, n.Ended, n.calls, n.answered = e.Outcome.Status, "", e.Time, nil, nil
	if n.Queued, n.Parked, n.Compacting, n.Until = false, false, false, (time.Time{}); n.Began.IsZero() {
		n.Began = e.Time
	}
}

// settle forgets an attempt at a request, which has ended in some way.
func (n *Node) settle() {
	n.Thinking.Reset()
	n.Saying.Reset()
	n.retried()
}

func (n *Node) retried() {
	if n.Retry != nil {
		n.Retry, n.Until = nil, time.Time{}
	}
}

// act keeps Doing up to date.
func (n *Node) act(e *chat.Event) {
	switch e.Type {
	case chat.LettersDelivered:
		if n.Doing = "thinking"; n.Queued {
			n.Queued, n.Began = false, e.Time
		}
	case chat.CallStarted:
		n.Doing = gist(n.Call(e.Call))
	case chat.CallWaiting:
		n.Doing = "waiting for " + cmp.Or(e.Job, "its jobs")
	case chat.CallEnded:
		if i := chat.CallIndex(e.Call, n.reply); i >= 0 && i < len(n.calls) {
			n.answered[i] = true
			n.nextCall()
		}
	case chat.ProgramWorked:
		n.programWorked(e)
	case chat.RemoteMoved:
		n.moved(e)
	case chat.CallRefused:
		n.refused = e.Call
	case chat.ApprovalAsked:
		n.Doing = "needs approval"
	case chat.QuestionAsked:
		n.Doing = "needs an answer"
	case chat.ApprovalAnswered:
		n.nextCall()
	case chat.TurnParked, chat.TurnWoke:
		if n.Parked, n.Until = e.Type == chat.TurnParked, (time.Time{}); n.Parked {
			n.Doing = "waiting for jobs"
		}
	case chat.ThinkingDelta, chat.TextDelta, chat.CallDelta:
		n.stream(e)
	case chat.Retrying:
		n.settle()
		n.Retry, n.Until = e, e.Time.Add(time.Duration(e.Retry.DelayMS)*time.Millisecond)
		n.Doing = "retrying: " + Status(chat.Status(e.Failure.Kind))
	case chat.RequestFailed:
		n.settle()
	case chat.Compacting, chat.NotCompacted:
		n.settle()
		n.Compacting = e.Type == chat.Compacting
	}
}

func (n *Node) stream(e *chat.Event) {
	if n.Status != "" { // the last words of a request that was abandoned
		return
	}
	switch n.retried(); e.Type {
	case chat.ThinkingDelta:
		n.Doing = "thinking"
		n.Thinking.WriteString(e.Text)
	case chat.TextDelta:
		n.Doing = "writing"
		n.Saying.WriteString(e.Text)
	default:
		n.Doing = "preparing " + excerpt.Line(e.Text, gistBytes)
	}
}

func (n *Node) nextCall() {
	if n.Doing = "thinking"; slices.Contains(n.answered, false) {
		n.Doing = gist(n.calls[slices.Index(n.answered, false)])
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
