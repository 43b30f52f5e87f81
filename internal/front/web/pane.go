package web

import (
	"cmp"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// tabs are the ways to look at a session. Each has a template, tab-NAME. A read-only caller has only the readers'.
var (
	readersTabs = []string{"chat", "agents", "flow", "tasks", "changes", "files"}
	writersTabs = []string{"terminal", "rewind"}
)

// pane is one tab of one session. Its address is SESSION/TAB/ARG, where ARG is
// an agent or a path. Templates call its exported methods, with the mirror locked.
type pane struct {
	Page              *page
	Index             int
	Session, Tab, Arg string
	Summary           tutti.Summary

	mirror *mirror
	// cursor is the last event that the browser has, and thread has read up to there.
	cursor int64
	thread *view.Thread
	// bench is what a tab that is slow to read shows, as it was when the lead's turn ended at benchOf.
	bench   *bench
	benchOf time.Time
	// Warnings are the open session's, and stay on the page when that closes.
	Warnings []*tutti.Event
	models   []tutti.ModelInfo
	modes    []string
	graphs   map[*chat.Flow]*tutti.Flow
}

func newPane(page *page, index int, address string) *pane {
	parts := append(strings.SplitN(address, "/", 3), "", "")
	return &pane{Page: page, Index: index, Session: parts[0], Tab: cmp.Or(parts[1], "chat"), Arg: parts[2], graphs: map[*chat.Flow]*tutti.Flow{}}
}

// withPane serves a part of the pane that the address has at index i.
func (s *UI) withPane(serve func(*pane, http.ResponseWriter) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		p := s.pageOf(r)
		if err := p.open("sessions"); err != nil {
			return err
		}
		return serve(p.Panes[min(max(p.number("i"), 0), int64(len(p.Panes)-1))], w)
	}
}

// update finds out where the session is now, and does what is too slow to do with its mirror locked.
func (p *pane) update() (err error) {
	if p.Session == "" || !slices.Contains(p.Tabs(), p.Tab) {
		return errNotFound
	}
	if p.Summary, err = p.Page.hub.Runtime().Find(p.Session); err != nil {
		return err
	}
	m, err := p.Page.mirrorOf(p.Summary, p.mirror)
	if err != nil {
		return err
	}
	if p.Session = p.Summary.ID; m != p.mirror {
		p.mirror, p.thread = m, nil
	}
	if session, open := m.Reading.(*tutti.Session); open {
		p.Warnings = slices.DeleteFunc(session.Warnings(), func(e *tutti.Event) bool { return view.NamesModel(e.Text) })
	}
	m.mu.Lock()
	known, ended := p.Tab != "chat" || p.Arg == "" || m.tree.Has(p.Arg), m.tree.Lead.Ended
	m.mu.Unlock()
	if !known {
		return errNotFound
	}
	if !ended.Equal(p.benchOf) {
		p.bench, p.benchOf = nil, ended
	}
	return nil
}

// HTML renders the whole pane.
func (p *pane) HTML() (template.HTML, error) {
	p.loadBench()
	p.mirror.mu.Lock()
	defer p.mirror.mu.Unlock()
	return render("pane", p)
}

// changes offers a stream each part of the pane that may have changed.
func (p *pane) changes(st *stream) error {
	parts := []string{"head", "asks"}
	switch loaded := p.loadBench(); {
	case p.Tab == "chat":
		parts = append(parts, "tail", "warnings", "settings", "rail")
	case p.Tab == "terminal":
		parts = append(parts, "scrollback", "screen")
	case p.bench == nil || loaded:
		parts = append(parts, "tab-"+p.Tab)
	}
	p.mirror.mu.Lock()
	defer p.mirror.mu.Unlock()
	if p.Tab == "chat" {
		if err := p.logChanges(st); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if err := st.offer(part, p.Index, p); err != nil {
			return err
		}
	}
	return nil
}

// Tabs lists those that the caller may see.
func (p *pane) Tabs() []string {
	if p.Page.ReadOnly {
		return readersTabs
	}
	return slices.Concat(readersTabs, writersTabs)
}

// Offers reports whether a tab is in the row of them. The menu leads to rewind.
func (p *pane) Offers(tab string) bool {
	return tab == p.Tab || tab != "rewind" && (tab != "flow" || p.flows() != nil)
}

// Asks returns what waits for a person, unless another pane of the session shows that: its first chat, or else its first.
func (p *pane) Asks() []*tutti.Event {
	for _, other := range p.Page.Panes {
		if chats := other.Tab == "chat"; other.Session == p.Session && (chats && p.Tab != "chat" || other.Index < p.Index && (chats || p.Tab != "chat")) {
			return nil
		}
	}
	return p.Tree().Asks
}

// LastWarning is the text of the latest of the Warnings.
func (p *pane) LastWarning() string { return p.Warnings[len(p.Warnings)-1].Text }

// Body renders the tab.
func (p *pane) Body() (template.HTML, error) { return render("tab-"+p.Tab, p) }

// Tree is the session's.
func (p *pane) Tree() *view.Tree { return p.mirror.tree }

// Node is the agent or job that the chat is with.
func (p *pane) Node() *view.Node { return p.Tree().Node(cmp.Or(p.Arg, tutti.Lead)) }

// Elsewhere reports whether another process is running the session.
func (p *pane) Elsewhere() bool { return !p.mirror.live && p.Summary.Status == string(chat.Running) }

// Moving reports whether what is open in the tree is at work, and not cut off.
func (p *pane) Moving() bool { return p.mirror.live || p.Elsewhere() }

// Now is the time up to which unfinished work has run.
func (p *pane) Now() time.Time {
	if p.Moving() {
		return time.Now()
	}
	return p.Summary.Updated
}

// API is the address of an operation on the session.
func (p *pane) API(operation string) string {
	return strings.TrimSuffix(p.Page.Base+"/api/sessions/"+p.Session+"/"+operation, "/")
}

// Address is that of another tab of the session.
func (p *pane) Address(tab, arg string) string {
	if tab == "chat" && (arg == "" || arg == tutti.Lead) {
		return p.Session
	}
	return strings.TrimSuffix(p.Session+"/"+tab+"/"+arg, "/")
}

// Link is the page with another tab in this pane.
func (p *pane) Link(tab, arg string) string {
	addresses := p.Page.addresses()
	addresses[p.Index] = p.Address(tab, arg)
	return p.Page.linkTo(addresses...)
}

// Closed is the page without this pane.
func (p *pane) Closed() string {
	return p.Page.linkTo(slices.Delete(p.Page.addresses(), p.Index, p.Index+1)...)
}

// Part is the address of a route that withPane serves.
func (p *pane) Part(name string) string {
	return p.Page.Base + "/ui/part/" + name + "?" + url.Values{"p": p.Page.addresses(), "i": {strconv.Itoa(p.Index)}}.Encode()
}

func (p *page) addresses() (all []string) {
	for _, pane := range p.Panes {
		all = append(all, pane.Address(pane.Tab, pane.Arg))
	}
	return all
}

func (p *page) linkTo(addresses ...string) string {
	return p.Base + "/ui/sessions?" + strings.ReplaceAll(url.Values{"p": addresses}.Encode(), "%2F", "/")
}

// Models lists those to choose from, with the one in use among them.
func (p *pane) Models() []tutti.ModelInfo {
	if p.models == nil {
		p.models = []tutti.ModelInfo{}
		if there, err := p.Page.hub.Runtime().In(p.Summary.Dir); err == nil { // the directory may be gone
			p.models = append(p.models, there.Models()...)
		}
	}
	if ref := p.Tree().Lead.Model; ref != "" && !slices.ContainsFunc(p.models, func(m tutti.ModelInfo) bool { return m.Ref == ref }) {
		p.models = append(p.models, tutti.ModelInfo{Ref: ref})
	}
	return p.models
}

// Modes lists those to choose from, with the one in use among them.
func (p *pane) Modes() []string {
	if p.modes == nil {
		p.modes = slices.Clone(p.Page.Modes(p.Summary.Dir))
	}
	if mode := p.Tree().Bounds.Mode; mode != "" && !slices.Contains(p.modes, mode) {
		p.modes = append(p.modes, mode)
	}
	return p.modes
}

// Context is how much of its window the chat's agent has filled, in percent.
func (p *pane) Context() int { return 100 * p.Node().Tokens / max(p.Node().Window, 1) }

func (p *pane) serveExport(w http.ResponseWriter) error {
	text, err := view.Markdown(p.Session, p.Page.hub.Runtime().Log(p.Summary))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="tutti-`+p.Session+`.md"`)
	_, _ = io.WriteString(w, text) // the browser has gone
	return nil
}

// number is 0 for a parameter that is missing or no number.
func (p *page) number(name string) int64 {
	n, _ := strconv.ParseInt(p.Query.Get(name), 10, 64)
	return n
}
