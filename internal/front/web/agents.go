package web

import (
	"cmp"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// row is an agent or a job in a list.
type row struct {
	*view.Node
	Pane  *pane
	Depth int
	// Bars are the times at which it ran, and Share its part of the dearest row's cost.
	Bars  []bar
	Share string
}

type bar struct{ X, Width, Title string }

// rows is as much of the tree as is shown.
type rows struct {
	Rows []row
	More int
	// Busy is the length of the timeline, which leaves out the times at which nothing ran.
	Busy string
}

// Row returns a node's.
func (p *pane) Row(n *view.Node) row { return row{Node: n, Pane: p} }

// Mark is the class of the dot that says how it stands.
func (r row) Mark() string {
	switch {
	case !r.Open():
		return cmp.Or(string(r.Status), "queued")
	case !r.Pane.Moving():
		return string(chat.CutOff)
	case r.Pane.Tree().Asking(r.Node):
		return "asking"
	case r.Queued:
		return "queued"
	}
	return string(chat.Running)
}

// Now says what it is at, or how it ended.
func (r row) Now() string {
	if r.Open() && !r.Pane.Moving() {
		return view.Status(chat.CutOff)
	}
	return r.Progress(r.Pane.Now())
}

// Clock is how long it has run.
func (r row) Clock() string {
	if r.Queued || r.Began.IsZero() {
		return ""
	}
	return view.Clock(r.Elapsed(r.Pane.Now()))
}

// Total is how long all its turns or jobs have run.
func (r row) Total() string {
	spans := axis(r.spans(r.Pane.Now()))
	if len(spans) == 0 {
		return ""
	}
	return view.Clock(spans.at(r.Pane.Now()))
}

// Label is what it is, besides its name.
func (r row) Label() string { return r.Role() }

// Rows lists the tree, parents first. Of a large one it keeps whoever waits for
// a person, then whoever is at work, then the latest.
func (p *pane) Rows(most int) (list rows) {
	tree := p.Tree()
	var all []row
	for depth, n := range tree.All() {
		all = append(all, row{Node: n, Pane: p, Depth: min(depth, 4)})
	}
	shown := map[*view.Node]bool{}
	for _, keep := range []func(*view.Node) bool{
		tree.Asking, func(n *view.Node) bool { return n.Open() && !n.Queued }, func(*view.Node) bool { return true },
	} {
		for _, r := range slices.Backward(all) {
			if len(shown) < most && keep(r.Node) {
				for n := r.Node; n != nil; n = n.Owner {
					shown[n] = true
				}
			}
		}
	}
	list.More = len(all) - len(shown)
	list.Rows = slices.DeleteFunc(all, func(r row) bool { return !shown[r.Node] })
	return list
}
