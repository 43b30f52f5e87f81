package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/tutti/tutti"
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

// Timeline is Rows with their bars.
func (p *pane) Timeline(most int) rows {
	list, now, dearest := p.Rows(most), p.Now(), 0.0
	var all []chat.Span
	for _, r := range list.Rows {
		all, dearest = append(all, r.spans(now)...), max(dearest, r.Usage.CostUSD)
	}
	axis := axisOf(all)
	length := axis.at(now)
	for i, r := range list.Rows {
		list.Rows[i].Share = share(r.Usage.CostUSD, dearest)
		for _, span := range r.spans(now) {
			took := span.To.Sub(span.From)
			list.Rows[i].Bars = append(list.Rows[i].Bars, bar{
				share(min(float64(axis.at(span.From)), 0.99*float64(length)), float64(length)), share(float64(max(took, length/100, 1)), float64(max(length, 1))),
				span.From.Local().Format("Jan 2 15:04:05") + ", for " + view.Duration(took),
			})
		}
	}
	list.Busy = view.Duration(length)
	return list
}

func (r row) spans(now time.Time) []chat.Span {
	if r.Queued || r.Began.IsZero() {
		return r.Earlier
	}
	return append(slices.Clone(r.Earlier), chat.Span{From: r.Began, To: r.Began.Add(r.Elapsed(now))})
}

// axis is the times at which something ran, in order and with no overlap.
type axis []chat.Span

func axisOf(spans []chat.Span) (a axis) {
	slices.SortFunc(spans, func(x, y chat.Span) int { return x.From.Compare(y.From) })
	for _, span := range spans {
		if last := len(a) - 1; last < 0 || span.From.After(a[last].To) {
			a = append(a, span)
		} else if span.To.After(a[last].To) {
			a[last].To = span.To
		}
	}
	return a
}

// at returns how much of the axis lies before a time.
func (a axis) at(t time.Time) (d time.Duration) {
	for _, span := range a {
		d += max(min(span.To.Sub(span.From), t.Sub(span.From)), 0)
	}
	return d
}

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

// run is a flow that the session has started.
type run struct {
	row
	Graph *graph
	// Resumes marks the one that resuming goes on with: the lead's latest that is not done.
	Resumes bool
}

// Runs lists the latest flows, newest first.
func (p *pane) Runs() (runs []run) {
	const most = 10
	var unfinished *view.Node
	for _, n := range slices.Backward(p.flows()) {
		flow, parsed := p.graphs[n.Flow.Flow]
		if !parsed {
			flow, _ = tutti.FlowOf(n.Flow.Flow) // without a graph, its steps are listed
			p.graphs[n.Flow.Flow] = flow
		}
		if unfinished == nil && n.Owner == p.Tree().Lead && n.Status != chat.Done {
			unfinished = n
		}
		if runs = append(runs, run{p.Row(n), graphOf(flow, n.Flow.States()...), n == unfinished}); len(runs) == most {
			break
		}
	}
	return runs
}

func (p *pane) flows() (flows []*view.Node) {
	for _, n := range p.Tree().All() {
		if n.Flow != nil {
			flows = append(flows, n)
		}
	}
	return flows
}

// Latest lists the flow's last jobs.
func (r run) Latest() (jobs []row) {
	const most = 20
	for _, n := range r.Children[max(len(r.Children)-most, 0):] {
		jobs = append(jobs, r.Pane.Row(n))
	}
	return jobs
}
