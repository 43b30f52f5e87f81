package tui

import (
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

// texture decides where blank rows go: around prose, and not between deeds.
type texture int

const (
	prose texture = iota
	deed
)

// layout turns one thread's events into rows.
type layout struct {
	*app
	view.Thread
	// full folds nothing.
	full bool
	// onlyEnds says that no more than the last screens will be shown.
	onlyEnds bool
	last     texture
	// run counts the jobs that have just started, or just ended as they should, one after another.
	run     int
	runKind view.Kind
	// These keep a flow's result and cause from being printed twice.
	lastSaid string
	flowEnd  *chat.Outcome // if that was the last entry
	// typed is the person's command, if its start was the last entry.
	typed *view.Node
}

// endBytes is more of a reply than two screens hold.
const endBytes = 32 << 10

// longRun is how many such jobs get rows of their own. The rest share one.
const longRun = 8

func (a *app) newLayout(of *view.Node, full bool) layout {
	return layout{app: a, Thread: view.Thread{Tree: a.tree, Of: of}, full: full}
}

// pageEvents is how many of an agent's events are read and laid out at a time.
const pageEvents = 40

// past returns the stored events that it lays out.
func (l *layout) past() *view.History {
	return l.History(func(agent string, before int64) ([]*chat.Event, error) {
		return l.session.Before(agent, before, pageEvents)
	})
}

func (l *layout) spaced(t texture, rows []string) []string {
	if len(rows) == 0 {
		return nil
	}
	if t == prose || l.last == prose {
		rows = append([]string{""}, rows...)
	}
	l.last = t
	return rows
}

func (l *layout) pageRows(page []*chat.Event) (rows []string) {
	for _, e := range page {
		rows = append(rows, l.eventRows(e)...)
	}
	return append(rows, l.endRun()...)
}

func (l *layout) eventRows(e *chat.Event) (rows []string) {
	for _, entry := range l.Entries(e) {
		rows = append(rows, l.entryRows(entry)...)
	}
	return rows
}

func (l *layout) entryRows(e view.Entry) []string {
	routine := !l.full && (e.Kind == view.Started || e.Kind == view.Ended && (e.Outcome.Status == chat.Done || e.Outcome.Status == chat.Cancelled)) && !e.Job.ByPerson
	if routine && e.Kind == l.runKind {
		if l.run++; l.run > longRun {
			return nil
		}
		return l.ownRows(e)
	}
	rows := l.ownRows(e)
	if len(rows) == 0 {
		return nil
	}
	switch l.typed, l.flowEnd = nil, nil; {
	case e.Kind == view.Started && e.Job.ByPerson:
		l.typed = e.Job
	case e.Kind == view.Ended && e.Job.ByPerson && e.Job.Flow != nil:
		l.flowEnd = e.Outcome
	}
	if rows = append(l.endRun(), rows...); routine {
		l.run, l.runKind = 1, e.Kind
	}
	return rows
}

func (l *layout) endRun() (rows []string) {
	if more := l.run - longRun; more > 0 {
		verb := map[view.Kind]string{view.Started: "started", view.Ended: "ended"}[l.runKind]
		rows = []string{l.Paint(paint.Dim, fmt.Sprintf("… %d more %s (ctrl+t)", more, verb))}
	}
	l.run, l.runKind = 0, ""
	return rows
}

func (l *layout) ownRows(e view.Entry) []string {
	switch e.Kind {
	case view.Person:
		return l.spaced(prose, l.marked(paint.Accent, "❯", l.fold(paint.Bold, e.Text, readFold)))
	case view.Outside:
		return l.spaced(prose, l.marked(paint.Warning, "❯", l.fold(paint.Plain, e.Plain(true), readFold)))
	case view.Owner:
		return l.spaced(prose, l.marked(paint.Name, "❯", l.fold(paint.Plain, e.Text, readFold)))
	case view.Agent:
		if l.lastSaid = e.Text; l.onlyEnds {
			e.Text = view.Tail(e.Text, endBytes)
		}
		return l.spaced(prose, l.Markdown(e.Text, l.width))
	case view.Thinking:
		return l.spaced(prose, l.marked(paint.Dim, "∴", l.fold(paint.Thought, e.Text, thoughtFold)))
	case view.Aside:
		bar := l.Paint(paint.Name, "┆") + " "
		rows := append(l.Text(paint.Name, "btw: "+e.Question, l.width-2), l.Markdown(e.Text, l.width-2)...)
		return l.spaced(prose, paint.Indent(rows, bar, bar))
	case view.Stopped:
		if end := l.flowEnd; end != nil && (e.Text == end.Cause || end.Status == chat.Cancelled) { // the turn was a flow's, which has said so
			return nil
		}
		if status := e.Outcome.Status; status == chat.Interrupted || status == chat.Cancelled && l.Tree.Lead.Status == status {
			return l.spaced(prose, l.Text(paint.Dim, "■ "+view.Status(status), l.width))
		}
		return l.spaced(prose, l.marked(paint.Bad, "■", l.fold(paint.Bad, e.Text, readFold)))
	case view.Result, view.Failure:
		return l.spaced(deed, l.resultRows(e))
	case view.Started:
		if e.Job.Flow != nil && e.Job.ByPerson {
			return l.spaced(prose, l.startOfFlow(e))
		}
		if e.Job.ByPerson {
			l.last = prose
		}
		return l.spaced(deed, l.startRows(e))
	case view.Ended:
		if e.Job.Flow != nil && e.Job.ByPerson {
			return l.spaced(prose, l.resultOfFlow(e))
		}
		return l.spaced(deed, l.endRows(e))
	case view.Heading:
		return l.spaced(prose, []string{l.heading(e.Text)})
	case view.Step:
		return l.spaced(deed, l.stepRows(e.Step))
	case view.Output:
		l.lastSaid = e.Text
		return l.spaced(prose, append([]string{l.heading(view.StepName(e.Step))}, l.Markdown(e.Text, l.width)...))
	case view.Todos:
		return l.spaced(deed, l.todosRows(e))
	case view.Trouble, view.Warning:
		return l.spaced(deed, l.marked(paint.Warning, "!", l.fold(paint.Warning, e.Text, outputFold)))
	case view.Summary:
		rows := []string{l.Paint(paint.Good, "✓") + " compacted"}
		if l.full {
			rows = append(rows, l.fold(paint.Dim, e.Text, 0)...)
		}
		return l.spaced(deed, rows)
	case view.Learning:
		return l.spaced(deed, l.marked(paint.Name, "✎", l.fold(paint.Dim, e.Text, outputFold)))
	case view.Changes, view.Moved:
		return l.spaced(deed, l.fold(paint.Dim, e.Text, outputFold))
	case view.Notice, view.Asks, view.Answer, view.Returned, view.Retry: // shown while they matter
		if e.Question != "" {
			return l.spaced(deed, l.answerRows(e))
		}
		if l.full {
			return l.spaced(deed, l.fold(paint.Dim, string(e.Kind)+": "+e.Text, 0))
		}
	}
	return nil
}

// marked puts a mark into the margin of indented rows.
func (l *layout) marked(style paint.Style, mark string, rows []string) []string {
	if len(rows) > 0 {
		rows[0] = l.Paint(style, mark) + strings.TrimPrefix(rows[0], " ")
	}
	return rows
}
