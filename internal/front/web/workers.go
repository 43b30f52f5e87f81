package web

import (
	"net/http"
	"slices"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// offeredWorkers is how many the page for a new session links to.
const offeredWorkers = 8

// Worker is one that has joined the hub, with what it listed last.
type Worker struct {
	tutti.WorkerInfo
	Listing
}

// Workers lists those that have joined.
func (s *UI) Workers() []Worker {
	if s.Roster == nil {
		return nil
	}
	return s.Roster()
}

// Relist has the open pages show that the Roster has changed.
func (s *UI) Relist() { s.listed.raise() }

// On is what the addresses of a worker's sessions begin with, or for "" of those here.
func (p *page) On(worker string) string {
	if worker == "" {
		return p.Base
	}
	return api.WorkerPath(worker)
}

// JoinTokens lists those that workers can join with.
func (p *page) JoinTokens() ([]tutti.JoinToken, error) { return p.hub.Runtime().JoinTokens() }

// Offering lists the first workers on which a session can start.
func (p *page) Offering() []Worker {
	offering := slices.DeleteFunc(p.Workers(), func(w Worker) bool { return !w.Connected || w.Draining || len(w.Dirs) == 0 })
	return offering[:min(len(offering), offeredWorkers)]
}

// ServeAway stands in for a page of a worker that is away, until that is back.
func (s *UI) ServeAway(w http.ResponseWriter, r *http.Request, worker string) {
	handler(func(w http.ResponseWriter, r *http.Request) error {
		return s.pageOf(r).instead(w, http.StatusServiceUnavailable, section{Name: "away", Title: worker + " is away"}, worker)
	}).ServeHTTP(w, r)
}
