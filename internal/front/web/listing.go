package web

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/tutti/tutti"
)

// workersSessions is how many of a worker's sessions its hub lists.
const workersSessions = 50

// Listing is what a worker adds to its hub's sidebar.
type Listing struct {
	Sessions []tutti.Summary
	Waiting  []waiter
}

// Trim holds a listing to what a worker of this version would send.
func (l *Listing) Trim() {
	l.Sessions, l.Waiting = l.Sessions[:min(len(l.Sessions), workersSessions)], l.Waiting[:min(len(l.Waiting), workersSessions)]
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
