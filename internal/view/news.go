package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const remarkBytes = 300

// Tone says how a line should look.
type Tone int

// The tones.
const (
	Action Tone = iota // a tool call
	Remark             // what a model said on the way
	Good
	Bad
)

// Line is one piece of news about a node. Its text is not yet Safe.
type Line struct {
	Who, Text string
	Tone      Tone
}

// News returns what is worth telling of an event that the tree has taken in.
func (t *Tree) News(e *chat.Event) (lines []Line) {
	if e.Type == chat.Damaged {
		return nil
	}
	n := t.Node(e.Agent)
	if lines = n.spoken(e); e.Seq == 0 {
		return lines
	}
	tell := func(who *Node, tone Tone, format string, args ...any) {
		lines = append(lines, Line{who.Name(), fmt.Sprintf(format, args...), tone})
	}
	switch e.Type {
	case chat.Replied:
		// A reply with no calls may be the answer, which is shown once it is known to be.
		if text := excerpt.Line(e.Message.Text(), remarkBytes); text != "" && n.calls != nil && !n.Live {
			tell(n, Remark, "%s", text)
		}
		for _, call := range n.calls {
			if call.Name != "agent" && call.Name != "todo" { // their own events tell more
				tell(n, Action, "%s", gist(call))
			}
		}
	case chat.CallEnded:
		if e.Result.Failed && e.Letters == nil && e.Call != n.refused {
			tell(n, Bad, "%s failed: %s", e.Result.Name, lastLine(e.Result.Text))
		}
	case chat.ProgramWorked:
		lines = append(lines, n.programNews(e)...)
	case chat.StepReported:
		lines = n.stepNews(e.Step)
	case chat.CallRefused:
		tell(n, Bad, "refused %s", e.Text)
	case chat.TodosSet:
		tell(n, Action, "todo %s", Progress(e.Todos))
	case chat.JobStarted:
		if job := t.Node(e.Job); n.Flow == nil || !job.Shell() {
			tell(job, Action, "started (%s): %s", job.kindAndPlace(), job.Title)
		}
	case chat.JobEnded:
		switch job := t.Node(e.Job); {
		case job.Flow != nil && job.ByPerson: // the turn's result tells of that
		case n.Flow == nil:
			lines = append(lines, ending(job, e.Outcome))
		case job.Status != chat.Done: // a step's end tells of the rest
			tell(job, Bad, "%s %s", job.Title, ending(job, e.Outcome).Text)
		}
	case chat.LessonOwed:
		if e.Lesson.Reason != chat.Upkeep {
			tell(n, Action, "%s will learn from this in the background", e.Lesson.Trainer)
		}
	case chat.RemoteMoved:
		if e.Text != "" {
			tell(n, Action, "%s", excerpt.Line(e.Text, remarkBytes))
		}
	case chat.WorkLanded:
		tell(n, Action, "%s", excerpt.Line(e.Text, remarkBytes))
	case chat.JobRetried:
		tell(t.Node(e.Job), Bad, "%s; retrying once", e.Text)
	case chat.TurnParked:
		if len(e.Pending) != 1 || !t.Node(e.Pending[0]).ByPerson {
			tell(n, Action, "waiting for %s", excerpt.Line(strings.Join(e.Pending, ", "), gistBytes))
		}
	case chat.LettersWithdrawn:
		for _, l := range e.Returned {
			tell(n, Bad, "not sent: %s", excerpt.Line(l.Text, gistBytes))
		}
	default:
		if text := trouble(e); text != "" {
			tell(n, Bad, "%s", text)
		}
	}
	return lines
}

// spoken returns the lines of a live agent's reply that are now whole.
func (n *Node) spoken(e *chat.Event) []Line {
	var text string
	switch {
	case !n.Live:
	case e.Type == chat.TextDelta && strings.Contains(e.Text, "\n"):
		text = n.Saying.String()[min(n.told, n.Saying.Len()):]
		text = text[:strings.LastIndexByte(text, '\n')+1]
		n.told += len(text)
	case e.Type == chat.Replied || e.Type == chat.ProgramWorked && e.Message != nil:
		text = Streamed(e.Message)
		text, n.told = text[min(n.told, len(text)):], 0
	case e.Type == chat.Retrying || e.Type == chat.TurnEnded || e.Type == chat.TranscriptStarted:
		n.told = 0
	}
	return remarks(cmp.Or(n.Speaker, n.Name()), text)
}

// Streamed returns a reply's text as its deltas give it.
func Streamed(reply *chat.Message) string {
	var whole strings.Builder
	for _, b := range reply.Blocks {
		if b.Type == chat.TextBlock {
			whole.WriteString(b.Text)
		}
	}
	return whole.String()
}

func remarks(who, text string) (lines []Line) {
	for line := range strings.Lines(text) {
		lines = append(lines, Line{who, strings.TrimRight(line, "\r\n"), Remark})
	}
	return lines
}

func (n *Node) stepNews(step *chat.Step) (lines []Line) {
	line := Line{n.Name(), "step " + StepName(step) + ": " + StepNews(step), Action}
	switch step.Status {
	case chat.Running:
		if step.Item > 0 {
			return nil
		}
	case chat.Done:
		line.Tone = Good
	case chat.Skipped:
	case chat.Waiting:
		if line.Tone = Bad; !step.Until.IsZero() { // or else for a worker
			line.Text += " " + Countdown(max(time.Until(step.Until), 0))
		}
	default:
		line.Tone = Bad
	}
	if why := strings.TrimSpace(step.Cause + " " + step.Changes); why != "" {
		line.Text += ": " + excerpt.Line(why, 2*remarkBytes)
	}
	if lines = append(lines, line); n.Flow == nil {
		return lines
	}
	for _, shown := range n.Flow.released {
		if shown.Text != "" {
			lines = append(append(lines, Line{n.Name(), StepName(shown) + " gave:", Action}), remarks(n.Name(), shown.Text)...)
		}
	}
	return lines
}

// trouble words the events about a model's difficulties.
func trouble(e *chat.Event) string {
	switch e.Type {
	case chat.Retrying:
		return fmt.Sprintf("retry %d of %d in %s: %s", e.Retry.Attempt, e.Retry.Max,
			Duration(time.Duration(e.Retry.DelayMS)*time.Millisecond), excerpt.Line(e.Failure.Message, remarkBytes))
	case chat.FellBack:
		return fmt.Sprintf("falling back to %s: %s", e.Text, excerpt.Line(e.Failure.Message, remarkBytes))
	case chat.Compacting:
		return "compacting: " + e.Text
	case chat.NotCompacted:
		return "not compacted: " + e.Text
	}
	return ""
}

func ending(job *Node, outcome *chat.Outcome) Line {
	line := Line{Who: job.Name(), Text: Status(outcome.Status) + " after " + Duration(job.Elapsed(job.Ended)), Tone: Good}
	if job.Requests > 0 {
		line.Text += ", " + outcome.Usage.Cost()
	}
	if outcome.Status != chat.Done {
		line.Text, line.Tone = line.Text+": "+excerpt.Line(outcome.Cause, remarkBytes), Bad
	}
	return line
}

// Progress says how far a todo list has come.
func Progress(todos []chat.Todo) string {
	done, current := 0, ""
	for _, todo := range todos {
		if todo.Status == "done" {
			done++
		} else if todo.Status == "in_progress" && current == "" {
			current = ": " + excerpt.Line(todo.Text, gistBytes)
		}
	}
	return fmt.Sprintf("%d/%d%s", done, len(todos), current)
}

// lastLine is where a command's exit status is, and all of most other errors.
func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return excerpt.Line(text[strings.LastIndexByte(text, '\n')+1:], remarkBytes)
}
