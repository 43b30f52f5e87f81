package view

import (
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// What is kept of a tool's result when it is folded.
const foldedLines, foldedBytes = 6, 600

// Entry is one item of an agent's conversation. Its text is not yet Safe.
type Entry struct{ Label, Text string }

// Entries returns what an event adds to its agent's conversation. Unless full
// is set, thinking is left out and tool traffic is folded.
func Entries(e *chat.Event, full bool) (entries []Entry) {
	add := func(label, text string) {
		if text = strings.TrimSpace(text); text != "" {
			entries = append(entries, Entry{label, text})
		}
	}
	fold := func(text string) string {
		if full {
			return text
		}
		return folded(text)
	}
	switch e.Type {
	case chat.LetterPosted:
		add(string(e.Letter.From), e.Letter.Text+strings.Repeat(" [image]", len(e.Letter.Images)))
	case chat.Replied:
		for _, b := range e.Message.Blocks {
			switch {
			case b.Type == chat.TextBlock:
				add("agent", b.Text)
			case b.Type == chat.CallBlock && full:
				add("call", b.Name+" "+b.Args)
			case b.Type == chat.CallBlock:
				add("call", gist(b))
			case full:
				add("thinking", b.Text)
			}
		}
	case chat.CallEnded:
		label := "result"
		if e.Result.Failed {
			label = "failed"
		}
		add(label, fold(e.Result.Text))
	case chat.JobEnded:
		add("job", strings.TrimSpace(e.Job+" "+Status(e.Outcome.Status)+". "+e.Outcome.Cause)+"\n"+fold(e.Outcome.Report()))
	case chat.TranscriptStarted:
		if e.Message != nil {
			add("summary", fold(e.Message.Text()))
		}
	case chat.TurnEnded:
		if e.Outcome.Status != chat.Done {
			add("stopped", e.Outcome.Cause)
		}
	case chat.ApprovalAsked:
		add("asks", e.Approval.Reason)
	case chat.ApprovalAnswered:
		add("person", string(e.Answer))
	case chat.WorkLanded:
		add("changes", e.Text)
	case chat.Damaged:
		add("warning", e.Text)
	default:
		add("runtime", trouble(e))
	}
	return entries
}

func folded(text string) string {
	text = strings.TrimSpace(text)
	lines := strings.SplitAfterN(excerpt.Head(text, foldedBytes), "\n", foldedLines+1)
	head := strings.Join(lines[:min(len(lines), foldedLines)], "")
	if len(head) == len(text) {
		return text
	}
	return fmt.Sprintf("%s\n… %s more", strings.TrimSpace(head), Count(strings.Count(text[len(head):], "\n")+1, "line"))
}
