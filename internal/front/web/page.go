package web

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"net/url"
	"slices"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

const maxPanes = 3

// ThemeCookie holds "light" or "dark". The page's script sets it.
const ThemeCookie = "tutti-theme"

// section is a kind of page, and the name of its template.
type section struct {
	Name, Title string
	// live ones are rendered again whenever the list of sessions is.
	live bool
	// onWorker ones are served by a worker too.
	onWorker bool
}

var sections = []section{
	{"board", "Board", true, true}, {"flows", "Flows", false, true}, {"schedules", "Schedules", true, false}, {"costs", "Costs", false, false},
	{"skills", "Skills", false, false}, {"memory", "Memory", false, false}, {"workers", "Workers", true, false}, {"devices", "Devices", true, false},
	{"new", "New session", false, true}, {"sessions", "", false, true},
}

// page is what one browser tab shows. Templates call its exported methods.
type page struct {
	*UI
	section
	ctx      context.Context
	Query    url.Values
	ReadOnly bool
	Theme    string
	Panes    []*pane
	Main     template.HTML
}

func (s *UI) pageOf(r *http.Request) *page {
	p := &page{UI: s, ctx: r.Context(), Query: r.URL.Query(), ReadOnly: api.CallerOf(r.Context()).ReadOnly}
	if theme, err := r.Cookie(ThemeCookie); err == nil {
		p.Theme = theme.Value
	}
	return p
}

// open finds the section and the sessions that the address names.
func (p *page) open(name string) error {
	i := slices.IndexFunc(sections, func(s section) bool { return s.Name == cmp.Or(name, "new") })
	if i < 0 || p.lacks(sections[i]) {
		return errNotFound
	}
	if p.section = sections[i]; p.Name != "sessions" {
		return nil
	}
	addresses := p.Query["p"]
	if len(addresses) == 0 || len(addresses) > maxPanes {
		return tutti.Usagef("a page shows from 1 to %d sessions", maxPanes)
	}
	for i, address := range addresses {
		pane := newPane(p, i, address)
		if err := pane.update(); err != nil {
			return err
		}
		p.Panes = append(p.Panes, pane)
	}
	p.Title = p.Panes[0].Summary.Title
	return nil
}

func (s *UI) servePage(w http.ResponseWriter, r *http.Request) error {
	p := s.pageOf(r)
	err := p.open(r.PathValue("page"))
	if err == nil {
		p.Main, err = render(p.Name, p)
	}
	if err == nil {
		return respond(w, http.StatusOK, "layout", p)
	}
	return p.instead(w, statusOf(err), section{Name: "failure", Title: "Cannot show this"}, causeOf(err))
}

// instead shows why the page that was asked for is not there.
func (p *page) instead(w http.ResponseWriter, status int, shown section, why any) (err error) {
	p.section, p.Panes = shown, nil
	if p.Main, err = render(shown.Name, why); err != nil {
		return err
	}
	return respond(w, status, "layout", p)
}

func (p *page) lacks(s section) bool { return p.Worker != "" && !s.onWorker }

// Sections lists the pages that the sidebar leads to.
func (p *page) Sections() []section {
	return slices.DeleteFunc(slices.Clone(sections[:len(sections)-2]), p.lacks)
}

// Project is the runtime in the directory that the address names. Only one that
// has had a session is looked into, so that a reader learns nothing of others.
func (p *page) Project() (*tutti.Runtime, error) {
	dirs, err := p.Dirs()
	if err != nil {
		return nil, err
	}
	dir := p.Query.Get("dir")
	if dir != "" && !slices.Contains(dirs, dir) {
		return nil, tutti.Usagef("%s has no recent session; start one there first", dir)
	}
	return p.hub.Runtime().In(dir)
}

// Modes lists those that a session in dir may have.
func (p *page) Modes(dir string) []string {
	modes, err := p.hub.Modes(dir)
	if err != nil { // to choose one says what is wrong
		return tutti.Modes
	}
	return modes
}
