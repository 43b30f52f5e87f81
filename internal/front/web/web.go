// Package web is the hub's browser UI.
//
// Every page is rendered here, from the projection that the terminal UI shows.
// A page keeps one stream open, on which it is sent the parts that have changed.
// Its script only patches those in, and posts what a person does to the API.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

//go:embed static templates
var embedded embed.FS

// Options is what the server around the UI knows. A worker's has none.
type Options struct {
	// Devices lists those that are paired.
	Devices func() ([]Device, error)
	// Roster lists the workers, and must not wait for one.
	Roster func() []Worker
	// Address is where they join.
	Address tutti.HubAddress
}

// Device is a browser or a program with a token of its own.
type Device struct {
	ID, Name      string
	ReadOnly      bool
	Created, Seen time.Time
}

// UI serves the pages of a hub. Those of a worker's hub are its sessions' alone, under api.WorkerPath.
type UI struct {
	Options
	hub *tutti.Hub
	// Worker is the name of the one whose hub it is, and Base what its addresses begin with.
	Worker, Base string
	// listed is raised when a list of sessions may have changed.
	listed  signal
	mirrors sync.Map // of *mirror, by session
	// stored is the stored session that was read last. Its stream and its other tabs want it next.
	stored    atomic.Pointer[mirror]
	terminals terminals
	ledger    ledger
}

// New returns the UI. Call it before the hub opens a session: it learns what
// waits for a person by following each from its start.
func New(hub *tutti.Hub, opts Options) *UI {
	s := &UI{Options: opts, hub: hub, terminals: terminals{open: map[string]*terminal{}}}
	if offer := hub.Offer(); offer != nil {
		s.Worker, s.Base = offer.Worker, api.WorkerPath(offer.Worker)
	}
	hub.Watch(s.follow)
	return s
}

// Routes lists what it serves.
func (s *UI) Routes() []api.Route {
	reads := func(pattern string, h handler) api.Route {
		return api.Route{Pattern: pattern, ReadOnly: true, Handler: h}
	}
	return []api.Route{
		reads("GET /{$}", s.servePage),
		reads("GET /ui/{page}", s.servePage),
		reads("GET /ui/{page}/live", s.serveLive),
		reads("GET /ui/part/search", s.serveSearch),
		reads("GET /ui/part/waiting", s.serveWaiting),
		reads("GET /ui/part/earlier", s.withPane((*pane).serveEarlier)),
		reads("GET /ui/part/image", s.withPane((*pane).serveImage)),
		reads("GET /ui/part/export", s.withPane((*pane).serveExport)),
		reads("GET /ui/part/find", s.withPane((*pane).serveFind)),
		reads("GET /static/{name}", serveStatic),
		{Pattern: "POST /ui/terminals/{session}", Handler: handler(s.serveTerminal)},
	}
}

// handler answers a failure as plain text.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

var errNotFound = errors.New("there is no such page")

func statusOf(err error) int {
	if errors.Is(err, errNotFound) {
		return http.StatusNotFound
	}
	return api.Status(err)
}

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	data, err := embedded.ReadFile("static/" + name)
	if err != nil {
		return errNotFound
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}
