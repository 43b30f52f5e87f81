package tui

import (
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/paint"
	"github.com/tutti/tutti/internal/view"
)

// treeRows is the live tree: whoever needs the person, then whoever is at
// work, and a count of all. It takes at most that many rows.
func (a *app) treeRows(most int) (rows []string) {
	tally := a.tree.Tally()
	if tally.Open() == 0 || most < 1 {
		return nil
	}
	shown := map[*view.Node]bool{a.tree.Lead: true}
	show := func(n *view.Node) { // with its owners, or its place in the tree would mislead
		var missing []*view.Node
		for ; !shown[n]; n = n.Owner {
			missing = append(missing, n)
		}
		if len(shown)+len(missing) <= most {
			for _, n := range missing {
				shown[n] = true
			}
		}
	}
	for _, ask := range a.tree.Asks {
		show(a.tree.Node(ask.Agent))
	}
	for _, queued := range []bool{false, true} {
		for _, n := range a.tree.All() {
			if len(shown) < most && n.Open() && n.Queued == queued {
				show(n)
			}
		}
	}
	now := time.Now()
	for depth, n := range a.tree.All() {
		if depth > 0 && shown[n] {
			rows = append(rows, "  "+a.nodeRow(n, depth-1, a.width-2, now))
		}
	}
	return append(rows, "  "+a.joined(tally.String(), "ctrl+t"))
}

// nodeRow has a node's state, name, task, current action, time and cost in
// columns. A narrow terminal loses the task of whoever is at work.
func (a *app) nodeRow(n *view.Node, depth, width int, now time.Time) string {
	clock, cost := view.Clock(n.Elapsed(now)), n.Usage.Cost()
	if n.Shell() || n.Flow != nil || n.Usage.Unpriced {
		cost = ""
	}
	figures := a.Paint(paint.Dim, fmt.Sprintf("%6s %7s", clock, cost))
	nameCells, label := 18, a.label(n)
	if n.On != "" && a.Width(label) > nameCells-2 { // the machine says more than the profile
		label = a.Paint(paint.Name, n.Name()) + " " + a.Line(paint.Dim, n.Place())
	}
	if width < 50 {
		nameCells, label, figures = 8, a.Paint(paint.Name, n.Name()), a.Paint(paint.Dim, fmt.Sprintf("%6s", clock))
	}
	nameCells += 2 * max(depth-1, 0)
	name := a.Pad(strings.Repeat("  ", depth)+a.nodeMark(n)+" "+label, nameCells)
	if n.Queued {
		figures = ""
	}
	room := width - nameCells - a.Width(figures) - 2
	task, doing := a.Line(paint.Plain, n.Title), a.Line(paint.Dim, n.Activity())
	column := (width - nameCells - 16) * 11 / 20
	switch wide := column >= 22; {
	case n.Shell() && n.Open(), n.Status == chat.Done && !wide:
		doing = task
	case wide:
		doing = a.Pad(task, column) + " " + doing
	case n.Status != "" || n.Queued || a.Width(doing) <= room/2:
		doing += " " + task
	}
	return name + " " + a.Pad(doing, room) + " " + figures
}

func (a *app) label(n *view.Node) string {
	return strings.TrimSpace(a.Paint(paint.Name, n.Name()) + " " + a.Line(paint.Dim, n.Role()))
}

func (a *app) nodeMark(n *view.Node) string {
	switch {
	case !n.Open():
		return a.statusMark(n.Status)
	case a.tree.Asking(n):
		return a.Paint(paint.Warning, "?")
	case n.Retry != nil:
		return a.Paint(paint.Warning, "!")
	case n.Queued:
		return a.Paint(paint.Dim, "·")
	case n.Parked || n.Detached || !a.moving():
		return a.Paint(paint.Accent, "◦")
	}
	return a.spinner()
}

func (a *app) statusMark(status chat.Status) string {
	switch status {
	case chat.Done:
		return a.Paint(paint.Good, "✓")
	case "":
		return a.Paint(paint.Dim, "·")
	case chat.Skipped:
		return a.Paint(paint.Dim, "–")
	case chat.Cancelled, chat.Interrupted:
		return a.Paint(paint.Dim, "■")
	}
	return a.Paint(paint.Bad, "✗")
}

// browseAgents lists every agent and job, live.
func (a *app) browseAgents() {
	a.screens = nil
	p := &picker[*view.Node]{app: a, keys: "enter opens · ctrl+x cancels · esc"}
	p.title = func() string {
		return a.Paint(paint.Bold, "Agents") + "  " + a.joined(a.tree.Tally().String(), a.tree.Usage.Cost())
	}
	p.items = func() (nodes []*view.Node) {
		for _, n := range a.tree.All() {
			if p.filter == "" || p.matches(n.Name(), n.Role(), n.Kind, n.Title, n.State()) {
				nodes = append(nodes, n)
			}
		}
		return nodes
	}
	p.row = func(n *view.Node, width int) string {
		depth := 0
		for owner := n.Owner; owner != nil; owner = owner.Owner {
			depth++
		}
		return a.nodeRow(n, depth, width, time.Now())
	}
	p.choose = func(n *view.Node) { a.read(n, false) }
	p.others = map[string]func(*view.Node){"ctrl+x": a.cancel, "ctrl+t": func(*view.Node) { a.pop() }}
	a.push(p)
}
