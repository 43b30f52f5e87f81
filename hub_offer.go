package tutti

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/guard"
)

// Offer makes a Hub a worker's, whose callers are on another machine. Its Runtime
// then finds no directory or session but those in and below Dirs, and no session
// gets more rights than the hub's own settings give.
type Offer struct {
	// Worker is the worker's name. A home has one such hub for each, beside its own.
	Worker string
	// Dirs are absolute, with links resolved. There is at least one.
	Dirs []string
}

// offerable resolves dirs, and warns of one that reaches further than it seems to.
func (r *Runtime) offerable(dirs []string, warn func(string)) (resolved []string, _ error) {
	for _, dir := range dirs {
		places, err := config.Locate(r.getenv, dir)
		switch {
		case strings.TrimSpace(dir) == "":
			return nil, Usagef("a directory to offer is blank; give its path")
		case err != nil:
			cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "working directory: "), "; run tutti")
			return nil, Usagef("cannot offer %s: %s", dir, cause)
		case slices.Contains(resolved, places.Dir):
			continue
		case places.Root != places.Dir:
			warn(fmt.Sprintf("a session in %s can read and change all of its repository, %s", places.Dir, places.Root))
		}
		resolved = append(resolved, places.Dir)
	}
	return resolved, nil
}

// Offer is nil unless the hub is a worker's.
func (h *Hub) Offer() *Offer { return h.offer }

func (r *Runtime) offer() *Offer {
	if r.hub == nil {
		return nil
	}
	return r.hub.offer
}

// Covers reports whether dir, which has no links, is on offer. With no offer, any is.
func (o *Offer) Covers(dir string) bool {
	return o == nil || slices.ContainsFunc(o.Dirs, func(offered string) bool {
		_, inside := guard.Within(offered, dir)
		return inside
	})
}

func (o *Offer) worker() string {
	if o == nil {
		return ""
	}
	return o.Worker
}

// own keeps a worker's record or file apart from that of the home's hub.
func (o *Offer) own(name string) string { return strings.TrimSuffix(name+"."+o.worker(), ".") }

// placesIn says of a directory that is not on offer only that, whether it exists or not.
func (r *Runtime) placesIn(dir string) (config.Places, error) {
	places, err := config.Locate(r.getenv, dir)
	o := r.offer()
	if err == nil && !o.Covers(places.Dir) || err != nil && !o.Covers(filepath.Clean(dir)) {
		return config.Places{}, fmt.Errorf("worker %s does not offer %s, only %s", o.Worker, dir, strings.Join(o.Dirs, ", "))
	}
	return places, err
}

// workerSession notes that a session began on a worker. A hub in the same home lists it as the worker's.
type workerSession struct {
	Worker string `json:"worker"`
}

func (r *Runtime) workerSessions() Records[workerSession] {
	return RecordsOf[workerSession](r, "hub.began")
}

// BeganOn names the worker with this home on which a session began, if it did on one.
func (h *Hub) BeganOn(session string) string {
	began, _, _ := h.runtime.workerSessions().Get(session) // then it is listed like any other
	return began.Worker
}
