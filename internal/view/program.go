package view

import (
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// These show a chat.ProgramWorked event as the same steps of a model would be shown.

func (n *Node) programWorked(e *chat.Event) {
	switch {
	case e.Message != nil:
		n.settle()
		for _, call := range e.Message.Calls() {
			n.Doing = gist(call)
		}
	case e.Result != nil:
		n.Doing = "thinking"
	case e.Usage != nil && n.On != "":
		n.Requests++
	}
}

const awaitingWorker = "waiting for a worker"

func (n *Node) moved(e *chat.Event) {
	n.settle()
	if n.Worker = e.Remote.Worker; n.Status != "" {
		return
	}
	if n.Doing = "starting"; n.Worker == "" {
		n.Doing = awaitingWorker
	}
}

func (n *Node) programNews(e *chat.Event) (lines []Line) {
	if e.Result != nil && e.Result.Failed {
		return []Line{{n.Name(), e.Result.Name + " failed: " + lastLine(e.Result.Text), Bad}}
	}
	if e.Message == nil {
		return nil
	}
	if text := excerpt.Line(e.Message.Text(), remarkBytes); text != "" && !n.Live {
		lines = append(lines, Line{n.Name(), text, Remark})
	}
	for _, call := range e.Message.Calls() {
		lines = append(lines, Line{n.Name(), gist(call), Action})
	}
	return lines
}

func programEntries(e *chat.Event) (entries []Entry) {
	if r := e.Result; r != nil {
		entry := Entry{Kind: Result, Text: strings.TrimSpace(r.Text), Call: chat.Block{Name: r.Name, Args: r.Args}}
		if r.Failed {
			entry.Kind = Failure
		}
		return []Entry{entry}
	}
	if e.Message == nil {
		return nil
	}
	if text := strings.TrimSpace(e.Message.Text()); text != "" {
		entries = append(entries, Entry{Kind: Agent, Text: text})
	}
	for _, call := range e.Message.Calls() {
		entries = append(entries, Entry{Kind: Call, Call: call})
	}
	return entries
}
