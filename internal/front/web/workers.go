package web

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// A hub lists so many of a worker's sessions, and offers so many workers for a new one.
const workersSessions, offeredWorkers = 50, 8

// Listing is what a worker adds to its hub's sidebar.
type Listing struct {
	Sessions []tutti.Summary
	Waiting  []waiter
}

// Trim holds a listing to what a worker of this version would send.
func (l *Listing) Trim() {
	l.Sessions, l.Waiting = l.Sessions[:min(len(l.Sessions), workersSessions)], l.Waiting[:min(len(l.Waiting), workersSessions)]
}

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

// ServeListing answers with a worker's Listing. If the hub has that already, it waits a while for it to change.
func (s *UI) ServeListing(w http.ResponseWriter, r *http.Request) {
	changed := make(chan struct{}, 1)
	s.listed.listen(changed)
	defer s.listed.leave(changed)
	for over := time.After(listEvery); ; {
		sessions, err := s.hub.Runtime().Sessions(true, workersSessions)
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		listing := Listing{sessions, s.waiting()}
		listing.Trim()
		data, _ := json.Marshal(listing) // it holds only strings, numbers and times
		if tag := fmt.Sprintf(`"%x"`, sha256.Sum256(data)); tag != r.Header.Get("If-None-Match") {
			w.Header().Set("ETag", tag)
			_, _ = w.Write(data) // the hub has gone
			return
		}
		select {
		case <-changed:
			continue
		case <-over:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusNotModified)
		return
	}
}

// ServeAway stands in for a page of a worker that is away, until that is back.
func (s *UI) ServeAway(w http.ResponseWriter, r *http.Request, worker string) {
	handler(func(w http.ResponseWriter, r *http.Request) error {
		return s.pageOf(r).instead(w, http.StatusServiceUnavailable, section{Name: "away", Title: worker + " is away"}, worker)
	}).ServeHTTP(w, r)
}
