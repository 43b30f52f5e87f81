package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

const listedSessions = 200

// browseSessions lists this directory's sessions, and searches them as the person types.
func (a *app) browseSessions(query string) error {
	var (
		found []tutti.Found
		stop  = func() {}
	)
	p := &picker[tutti.Found]{app: a, keys: "enter resumes · esc", filter: query, row: a.sessionRow}
	p.title = func() string { return a.Paint(paint.Bold, "Sessions") + "  " + a.joined(a.cfg.Home.Dir) }
	p.items = func() []tutti.Found { return found }
	p.filtered = func() {
		stop()
		ctx, cancel := context.WithCancel(a.ctx)
		query := p.filter
		stop = cancel
		a.background(func() func() {
			defer cancel()
			hits, err := a.cfg.Home.Search(ctx, query, listedSessions)
			return func() {
				if query == p.filter && !errors.Is(err, context.Canceled) && !a.complain(err) {
					found = hits
				}
			}
		})
	}
	p.choose = func(hit tutti.Found) {
		switch {
		case hit.ID == a.session.ID():
			a.pop()
		case a.cutsShort():
			a.complain(errWorking)
		default:
			a.complain(a.switchTo(&hit.Summary))
		}
	}
	p.filtered()
	a.push(p)
	return nil
}

func (a *app) sessionRow(hit tutti.Found, width int) string {
	text, note := a.Line(paint.Plain, hit.Title), hit.Cost
	switch {
	case hit.ID == a.session.ID():
		note = "this one"
	case hit.Status != string(tutti.Done):
		note = view.Status(tutti.Status(hit.Status))
	}
	if hit.Snippet != "" && !strings.HasPrefix(hit.Title, strings.TrimSuffix(hit.Snippet, "…")) {
		text = a.Clip(text, width/3) + "  " + a.Line(paint.Dim, hit.Snippet)
	}
	return a.Paint(paint.Dim, hit.Updated.Local().Format("Jan 02 15:04")) + "  " + a.Pad(text, width-27) + a.Paint(paint.Dim, fmt.Sprintf(" %12s", note))
}
