package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tutti/tutti"
)

const listedSessions, foundSessions, unfoldedSessions = 200, 50, 6

// project is a directory's sessions, newest first.
type project struct {
	Dir string
	// Worker is set if the directory is another machine's, and Away while that is.
	Worker        string
	Away          bool
	Recent, Older []tutti.Summary
}

// Projects groups the newest sessions, here and on the workers.
func (p *page) Projects() ([]*project, error) {
	sessions, err := p.hub.Runtime().Sessions(true, listedSessions)
	var projects []*project
	for _, worker := range p.Workers() {
		// One that shares this home has some of the same sessions. Each is listed where it began.
		theirs := slices.DeleteFunc(slices.Clone(worker.Sessions), func(their tutti.Summary) bool {
			i := slices.IndexFunc(sessions, func(s tutti.Summary) bool { return s.ID == their.ID })
			if i >= 0 && p.hub.BeganOn(their.ID) == worker.Name {
				sessions, i = slices.Delete(sessions, i, i+1), -1
			}
			return i >= 0
		})
		projects = append(projects, p.grouped(theirs, project{Worker: worker.Name, Away: !worker.Connected})...)
	}
	projects = append(p.grouped(sessions, project{}), projects...)
	slices.SortStableFunc(projects, func(x, y *project) int { return y.Recent[0].Updated.Compare(x.Recent[0].Updated) })
	return projects, err
}

func (p *page) grouped(sessions []tutti.Summary, where project) (projects []*project) {
	byDir := map[string]*project{}
	for _, session := range sessions {
		group := byDir[session.Dir]
		if group == nil {
			where.Dir = session.Dir
			group = new(where)
			byDir[session.Dir], projects = group, append(projects, group)
		}
		if len(group.Recent) < unfoldedSessions || p.Shows(session.ID) {
			group.Recent = append(group.Recent, session)
		} else {
			group.Older = append(group.Older, session)
		}
	}
	return projects
}

// Dirs lists the hub's directory, or those on offer, and those of the newest sessions here.
func (p *page) Dirs() ([]string, error) {
	dirs := []string{p.hub.Runtime().Dir()}
	if offer := p.hub.Offer(); offer != nil {
		dirs = slices.Clone(offer.Dirs)
	}
	sessions, err := p.hub.Runtime().Sessions(true, listedSessions)
	for _, session := range sessions {
		if !slices.Contains(dirs, session.Dir) {
			dirs = append(dirs, session.Dir)
		}
	}
	return dirs, err
}

// Waiting lists the sessions in which something waits for a person.
func (p *page) Waiting() []waiter { return p.waiting() }

// Shows reports whether a session is in a pane.
func (p *page) Shows(session string) bool {
	return slices.ContainsFunc(p.Panes, func(pane *pane) bool { return pane.Session == session })
}

// Beside is this page with one more pane, or "" if there is no room for that.
func (p *page) Beside(where string) string {
	if len(p.Panes) == 0 || len(p.Panes) == maxPanes {
		return ""
	}
	return p.linkTo(append(p.addresses(), where)...)
}

// Found lists the sessions that fit the search.
func (p *page) Found() ([]tutti.Found, error) {
	return p.hub.Runtime().Search(p.ctx, p.Query.Get("q"), true, foundSessions)
}

func (s *UI) serveSearch(w http.ResponseWriter, r *http.Request) error {
	return respond(w, http.StatusOK, "found", s.pageOf(r))
}

// serveWaiting is for the title of a tab that is out of sight, and so has no stream.
func (s *UI) serveWaiting(w http.ResponseWriter, _ *http.Request) error {
	_, err := fmt.Fprint(w, len(s.waiting()))
	return err
}
