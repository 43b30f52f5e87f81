package web

import (
	"slices"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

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
