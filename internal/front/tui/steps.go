package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

const stepRows = 7

// progressRows shows the steps of a flow around those under way.
func (a *app) progressRows(flow *view.Node) (rows []string) {
	states := flow.Flow.States()
	if len(states) == 1 && states[0].Count == "" && states[0].Wait == nil {
		return nil
	}
	first := max(slices.IndexFunc(states, func(s view.StepState) bool { return s.Status != chat.Done && s.Status != chat.Skipped }), 0)
	first = max(min(first-1, len(states)-stepRows), 0)
	for _, s := range states[first:min(first+stepRows, len(states))] {
		mark, style := a.statusMark(s.Status), paint.Dim
		if s.Status == chat.Running || s.Status == chat.Waiting {
			mark, style = a.Paint(paint.Accent, "▸"), paint.Bold
		}
		row := "  " + mark + " " + a.Line(style, s.Name)
		if s.Count != "" {
			row += "  " + a.joined(s.Count)
		}
		if s.Wait != nil && s.Wait.Until.IsZero() { // for a worker
			row += "  " + a.Line(paint.Warning, s.Wait.Cause)
		} else if s.Wait != nil {
			row += "  " + a.Line(paint.Warning, "again in "+view.Countdown(max(time.Until(s.Wait.Until), 0))+": "+s.Wait.Cause)
		}
		rows = append(rows, row)
	}
	if more := len(states) - first - stepRows; more > 0 {
		rows = append(rows, a.Paint(paint.Dim, fmt.Sprintf("  … %d more", more)))
	}
	return rows
}

// stepRows tells of a step's end. An item that succeeded is only counted.
func (l *layout) stepRows(step *chat.Step) []string {
	if !l.full && step.Item > 0 && step.Status == chat.Done {
		return nil
	}
	rows := []string{l.withNote(l.statusMark(step.Status)+" "+l.Line(paint.Bold, view.StepName(step)), l.Line(paint.Dim, view.StepNews(step)))}
	rows = append(rows, l.fold(paint.Bad, step.Cause, outputFold)...)
	return append(rows, l.fold(paint.Dim, step.Changes, outputFold)...)
}

// heading says whose words follow.
func (l *layout) heading(text string) string {
	return l.Clip(l.Paint(paint.Name, "▸")+" "+l.Line(paint.Name, text), l.width)
}

// startOfFlow has the person's task in full, as a prompt would be.
func (l *layout) startOfFlow(e view.Entry) []string {
	if e.Again {
		return []string{l.Clip(l.Paint(paint.Accent, "❯")+" "+l.Line(paint.Bold, "resume "+e.Text), l.width)}
	}
	return l.marked(paint.Accent, "❯", l.fold(paint.Bold, e.Job.Flow.Title(), readFold))
}

// answerRows keeps what the person told a flow in sight, once the dialog has gone.
func (l *layout) answerRows(e view.Entry) []string {
	question, _, _ := strings.Cut(e.Question, "\n")
	asked := l.shortened(question, outputFold, func(head string) []string { return l.Markdown(head, l.width-2) })
	return append(l.marked(paint.Good, "●", asked), l.fold(paint.Bold, e.Text, readFold)...)
}

// resultOfFlow is the end of a person's flow, whose output is theirs to read.
func (l *layout) resultOfFlow(e view.Entry) (rows []string) {
	job, outcome := e.Job, e.Outcome
	text := strings.TrimSpace(e.Text) + "\n"
	if text = strings.TrimSpace(strings.TrimPrefix(text, strings.TrimSpace(l.lastSaid)+"\n")); text != "" && (outcome.Status == chat.Done || l.full) {
		rows = append(l.Markdown(text, l.width), "")
	}
	rows = append(rows, l.withNote(l.statusMark(outcome.Status)+" "+l.Line(paint.Bold, job.Flow.Name+" "+view.FlowStatus(outcome.Status)),
		l.joined(e.Took, outcome.Usage.Cost())))
	switch outcome.Status {
	case chat.Done:
		return rows
	case chat.Interrupted, chat.Cancelled: // the person knows why
	default:
		rows = append(rows, l.fold(paint.Bad, outcome.Cause, readFold)...)
	}
	return append(rows, "  "+l.joined("/flow resume does what is left"))
}
