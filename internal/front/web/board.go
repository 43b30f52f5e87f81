package web

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/view"
)

// column is one of a board's.
type column struct {
	Name  string
	Cards []card
}

type card struct {
	Link, Title, Who, Note string
}

// Tasks sorts every agent's todo list by status.
func (p *pane) Tasks() []column {
	columns := []column{{Name: "pending"}, {Name: "in_progress"}, {Name: "done"}}
	for _, n := range p.Tree().All() {
		for _, todo := range n.Todos {
			i := max(slices.IndexFunc(columns, func(c column) bool { return c.Name == todo.Status }), 0)
			columns[i].Cards = append(columns[i].Cards, card{p.Link("chat", n.ID), todo.Text, n.Name(), n.Speaker})
		}
	}
	return columns
}

const boardCards = 200

// Board sorts the latest runs of flows and teams by state.
func (p *page) Board() ([]column, error) {
	runs, err := p.hub.Runtime().FlowRuns(true, nil, boardCards)
	columns := make([]column, len(view.RunStates))
	for i, state := range view.RunStates {
		columns[i].Name = state
	}
	for _, run := range runs {
		i, note := max(slices.Index(view.RunStates, view.RunState(run.Status)), 0), ago(run.Updated)
		if session, err := p.hub.Runtime().Find(run.Session); err == nil {
			note = filepath.Base(session.Dir) + " · " + note
		}
		who := cmp.Or(run.Team, run.Flow)
		columns[i].Cards = append(columns[i].Cards, card{p.linkTo(run.Session + "/flow"), strings.TrimPrefix(run.Title, who+": "), who, note})
	}
	return columns, err
}
