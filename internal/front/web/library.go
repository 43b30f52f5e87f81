package web

import "github.com/tutti/tutti"

// shelf is what a project has of something, and what is wrong with the rest.
type shelf[T, Problem any] struct {
	Items    []T
	Problems []Problem
}

func shelved[T, Problem any](items []T, problems []Problem) shelf[T, Problem] {
	return shelf[T, Problem]{items, problems}
}

// Flows, Teams, Skills and Memories read a Project.
func (*page) Flows(r *tutti.Runtime) shelf[*tutti.Flow, error]      { return shelved(r.Flows()) }
func (*page) Teams(r *tutti.Runtime) shelf[*tutti.Team, error]      { return shelved(r.Teams()) }
func (*page) Skills(r *tutti.Runtime) shelf[tutti.Skill, string]    { return shelved(r.Skills()) }
func (*page) Memories(r *tutti.Runtime) shelf[tutti.Memory, string] { return shelved(r.Memories()) }

// Recalled searches a Project's past for what the address asks.
func (p *page) Recalled(r *tutti.Runtime) ([]tutti.Hit, error) {
	return r.Recall(p.ctx, tutti.RecallQuery{Text: p.Query.Get("q"), Limit: 20, Everywhere: p.Query.Has("everywhere")})
}

// Schedules lists those of every project.
func (p *page) Schedules() ([]tutti.Schedule, error) { return p.hub.Runtime().Schedules() }

// Paired lists the devices.
func (p *page) Paired() ([]Device, error) { return p.Devices() }
