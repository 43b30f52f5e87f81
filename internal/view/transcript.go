package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
)

// What is kept of a tool's result when it is folded.
const foldedLines, foldedBytes = 6, 600

// Kind says what an Entry is. It is also its label in plain text.
type Kind string

// The kinds.
const (
	Person   Kind = "person"
	Owner    Kind = "owner"
	Outside  Kind = "outside" // a schedule or a webhook; Source
	Notice   Kind = "runtime" // what the model was told
	Agent    Kind = "agent"
	Thinking Kind = "thinking"
	Call     Kind = "call"    // Call
	Result   Kind = "result"  // Call; Job if all that it says is about that
	Failure  Kind = "failed"  // Call
	Started  Kind = "started" // Job, Again
	Heading  Kind = "heading" // whose words follow
	Ended    Kind = "job"     // Job, Outcome, Took
	Todos    Kind = "todos"   // Todos
	Step     Kind = "step"    // Step
	Output   Kind = "output"  // Step, of which Text is to be shown
	Asks     Kind = "asks"
	Answer   Kind = "answer" // Question, if a flow put it
	Aside    Kind = "aside"  // Question
	Returned Kind = "not sent"
	Summary  Kind = "summary"
	Rewound  Kind = "rewound"
	Learning Kind = "learnt"
	Changes  Kind = "changes"
	Moved    Kind = "worker" // where a remote agent is
	Retry    Kind = "retry"
	Trouble  Kind = "trouble"
	Stopped  Kind = "stopped" // Outcome
	Warning  Kind = "warning"
)

// Entry is one item of an agent's conversation. Its text is not yet Safe.
type Entry struct {
	Kind                  Kind
	Text, Question, Patch string
	Call                  chat.Block
	Job                   *Node
	Outcome               *chat.Outcome
	Step                  *chat.Step
	Todos                 []chat.Todo
	Images                []chat.Image
	Source                string
	// Took is empty if the Job has run again since, and has only that time.
	Took string
	// Again says that the job goes on with an earlier one's agent or flow.
	Again bool
}

// Conversation turns one agent's events, from any point on, into entries.
type Conversation struct {
	// Tree names the jobs.
	Tree *Tree
	// AsDelivered puts instructions where the agent was given them, not where
	// they were posted, for a view that shows the Inbox too.
	AsDelivered bool
	// Stored says that the events are read from the log, not taken as the Tree takes them.
	Stored bool

	calls   []chat.Block
	reply   int64
	started *Node             // by the event before
	waits   map[string]*Node  // by call
	asked   map[string]string // a flow's questions, by call
}

// Entries returns what the agent's next event adds.
func (c *Conversation) Entries(e *chat.Event) (entries []Entry) {
	add := func(kind Kind, text string) {
		if text = strings.TrimSpace(text); text != "" {
			entries = append(entries, Entry{Kind: kind, Text: text})
		}
	}
	started := c.started
	switch c.started = nil; e.Type {
	case chat.LetterPosted:
		if !c.AsDelivered || !e.Letter.Instructs() {
			return []Entry{Said(*e.Letter)}
		}
	case chat.LettersDelivered:
		for _, b := range e.Message.Blocks {
			if c.AsDelivered && b.Instruction {
				entries = append(entries, Said(chat.Instruction(b)))
			}
		}
	case chat.LettersWithdrawn:
		for _, l := range e.Returned {
			add(Returned, Said(l).Text)
		}
	case chat.Replied:
		c.reply, c.calls = e.Seq, e.Message.Calls()
		for _, b := range e.Message.Blocks {
			switch b.Type {
			case chat.CallBlock:
				entries = append(entries, Entry{Kind: Call, Call: b})
			case chat.ThinkingBlock:
				add(Thinking, b.Text)
			default:
				add(Agent, b.Text)
			}
		}
	case chat.ProgramWorked:
		return programEntries(e)
	case chat.CallWaiting:
		if c.waits == nil {
			c.waits = map[string]*Node{}
		}
		c.waits[e.Call] = c.Tree.Node(cmp.Or(e.Job, e.Agent))
	case chat.CallEnded:
		return []Entry{c.result(e, started)}
	case chat.JobStarted:
		c.started = c.Tree.Node(e.Job)
		return []Entry{{Kind: Started, Job: c.started, Text: e.JobSpec.Title, Again: c.started.firstJob != e.Job}}
	case chat.JobEnded:
		end := Entry{Kind: Ended, Job: c.Tree.Node(e.Job), Outcome: e.Outcome, Text: e.Outcome.Report()}
		if end.Job.Job == e.Job {
			end.Took = Clock(end.Job.Elapsed(e.Time))
		}
		return []Entry{end}
	case chat.StepReported:
		return c.step(e)
	case chat.Noted:
		return c.noted(e)
	case chat.TodosSet:
		return []Entry{{Kind: Todos, Todos: e.Todos, Text: Progress(e.Todos)}}
	case chat.TranscriptStarted:
		if e.Transcript.Rewind != nil {
			add(Rewound, "the conversation was taken back to an earlier prompt")
		} else if e.Message != nil {
			add(Summary, chat.Unframe("summary", e.Message.Text()))
		}
	case chat.TurnEnded:
		if e.Outcome.Status != chat.Done {
			return []Entry{{Kind: Stopped, Outcome: e.Outcome, Text: e.Outcome.Cause}}
		}
	case chat.ApprovalAsked, chat.QuestionAsked, chat.ApprovalAnswered:
		add(c.asking(e))
	case chat.AsideAnswered:
		if e.Failure != nil {
			add(Warning, "no answer to the side question: "+e.Failure.Message)
		} else {
			return []Entry{{Kind: Aside, Question: e.Text, Text: e.Message.Text()}}
		}
	case chat.Learnt:
		if e.Text != "" || e.Usage != nil && *e.Usage != (chat.Usage{}) {
			add(Learning, Learnt(e.Text, *cmp.Or(e.Usage, &chat.Usage{})))
		}
	case chat.WorkLanded:
		add(Changes, e.Text)
	case chat.RemoteMoved:
		add(Moved, e.Text)
	case chat.Damaged:
		add(Warning, e.Text)
	case chat.Retrying:
		add(Retry, trouble(e))
	default:
		add(Trouble, trouble(e))
	}
	return entries
}

func (c *Conversation) result(e *chat.Event, started *Node) Entry {
	entry := Entry{Kind: Result, Patch: e.Patch, Text: strings.TrimSpace(e.Result.Text), Call: chat.Block{Name: e.Result.Name}}
	if i := chat.CallIndex(e.Call, c.reply); i >= 0 && i < len(c.calls) {
		entry.Call = c.calls[i]
	}
	if e.Result.Job != "" {
		entry.Job = c.Tree.Node(e.Result.Job)
	} else if !e.Result.Failed && !strings.Contains(entry.Text, "\n") {
		entry.Job = cmp.Or(started, c.waits[e.Call])
	}
	delete(c.waits, e.Call)
	delete(c.asked, e.Call)
	if e.Result.Failed {
		entry.Kind = Failure
	}
	return entry
}

// asking words a request or its answer.
func (c *Conversation) asking(e *chat.Event) (Kind, string) {
	switch {
	case e.Type == chat.ApprovalAsked:
		return Asks, e.Approval.Reason
	case e.Type == chat.QuestionAsked:
		if c.asked == nil {
			c.asked = map[string]string{}
		}
		c.asked[e.Call] = e.Question.Text
		return Asks, e.Question.Text
	case e.Text != "": // nobody gave the answer
		return Trouble, e.Text
	}
	return Answer, string(e.Answer)
}

// noted returns what a person said to a flow.
func (c *Conversation) noted(e *chat.Event) (entries []Entry) {
	if question, asked := c.asked[e.Call]; asked {
		delete(c.asked, e.Call)
		return []Entry{{Kind: Answer, Question: question, Text: cmp.Or(strings.TrimSpace(e.Text), "declined")}}
	}
	var heard []chat.Letter
	if e.Letters != nil && c.AsDelivered && json.Unmarshal([]byte(e.Text), &heard) == nil {
		for _, l := range heard {
			entries = append(entries, Said(l))
		}
	}
	return entries
}

func (c *Conversation) step(e *chat.Event) (entries []Entry) {
	if !e.Step.Ended() {
		return nil
	}
	var shown []*chat.Step
	if flow := c.Tree.Node(e.Agent).Flow; flow != nil && c.Tree.Seq == e.Seq && !c.Stored {
		shown = flow.released
	} else if e.Step.Show { // read back from the log, they are in the order of their ends
		shown = []*chat.Step{e.Step}
	}
	for _, step := range shown {
		if step.Text != "" {
			entries = append(entries, Entry{Kind: Output, Step: step, Text: step.Markdown()})
		}
	}
	return append(entries, Entry{Kind: Step, Step: e.Step, Text: strings.TrimSpace(StepName(e.Step) + ": " + StepNews(e.Step) + "\n" + e.Step.Cause)})
}

// Said returns the entry for a letter.
func Said(l chat.Letter) Entry {
	text := l.Text
	if unnamed := len(l.Images) - strings.Count(text, "[image "); unnamed > 0 {
		text += strings.Repeat(" [image]", unnamed)
	}
	return Entry{Kind: Kind(l.From), Text: strings.TrimSpace(text), Images: l.Images, Source: l.Topic}
}

// Plain writes the entry as text, or "" if it is left out. Unless full is set,
// thinking is left out and tool traffic is folded.
func (e Entry) Plain(full bool) string {
	text := e.Text
	if !full && (e.Kind == Result || e.Kind == Failure || e.Kind == Ended || e.Kind == Summary) {
		head, more := Head(text, foldedLines, foldedBytes)
		if text = head; more > 0 {
			text = fmt.Sprintf("%s\n… %s more", head, Count(more, "line"))
		}
	}
	switch {
	case e.Kind == Thinking && !full, e.Kind == Started, e.Kind == Todos: // the call says it
		return ""
	case e.Kind == Call && full:
		return e.Call.Name + " " + e.Call.Args
	case e.Kind == Call:
		return gist(e.Call)
	case e.Kind == Ended:
		return strings.TrimSpace(strings.TrimSpace(e.Job.Name()+" "+Status(e.Outcome.Status)+". "+e.Outcome.Cause) + "\n" + text)
	case e.Kind == Outside:
		return "from " + e.Source + ": " + text
	case e.Kind == Aside:
		return e.Question + "\n" + text
	}
	return text
}
