package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/web"
)

const (
	// listingPath is a worker's route that only the hub itself calls, and devicesHeader lists the devices that are not revoked.
	listingPath, devicesHeader = "/listing", "Tutti-Devices"

	maxListingBytes = 256 << 10
	// rosterEvery is how often the workers are looked at, and the least time between two listings of one.
	rosterEvery = 250 * time.Millisecond
)

// roster is what pages show of the workers. It is gathered beforehand, so that no page waits for one.
type roster struct {
	mu       sync.Mutex
	workers  []tutti.WorkerInfo
	listings map[string]listing
	// asking has the means to cut short the request that each followed worker has open.
	asking map[string]context.CancelFunc
}

type listing struct {
	web.Listing
	tag string
}

func (r *roster) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *roster) list() (all []web.Worker) {
	r.locked(func() {
		for _, w := range r.workers {
			all = append(all, web.Worker{WorkerInfo: w, Listing: r.listings[w.Name].Listing})
		}
	})
	return all
}

// askAgain has the workers hear at once that a device is revoked.
func (r *roster) askAgain() {
	r.locked(func() {
		for _, cancel := range r.asking {
			cancel()
		}
	})
}

// keepRoster asks each worker that offers directories for its listing, whenever no such request is open.
func (s *Server) keepRoster(ctx context.Context) {
	r := &s.roster
	r.locked(func() { r.listings, r.asking = map[string]listing{}, map[string]context.CancelFunc{} })
	var requests sync.WaitGroup
	defer requests.Wait()
	for {
		workers, err := s.hub.Runtime().Workers(ctx)
		r.locked(func() {
			if err == nil && !reflect.DeepEqual(workers, r.workers) {
				r.workers = workers
				maps.DeleteFunc(r.listings, func(name string, _ listing) bool {
					return !slices.ContainsFunc(workers, func(w tutti.WorkerInfo) bool { return w.Name == name && len(w.Dirs) > 0 })
				})
				s.ui.Relist()
			}
			for _, w := range workers {
				if w.Connected && len(w.Dirs) > 0 && r.asking[w.Name] == nil {
					asking, cancel := context.WithCancel(ctx)
					r.asking[w.Name] = cancel
					requests.Go(func() {
						defer r.locked(func() { delete(r.asking, w.Name) })
						defer cancel()
						_ = s.askListing(asking, w.Name) // it is asked again, and its page says what is wrong
					})
				}
			}
		})
		pause := rosterEvery
		if len(workers) == 0 {
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (s *Server) askListing(ctx context.Context, worker string) error {
	devices, err := s.devices.List()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+worker+listingPath, nil)
	if err != nil {
		return err
	}
	var ids []string
	for _, d := range devices {
		ids = append(ids, d.ID)
	}
	request.Header.Set(devicesHeader, strings.Join(ids, " "))
	s.roster.locked(func() { request.Header.Set("If-None-Match", s.roster.listings[worker].tag) })
	answer, err := s.tunnels.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }() // only read
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("no new listing: %s", answer.Status)
	}
	fresh := listing{tag: answer.Header.Get("ETag")}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxListingBytes)).Decode(&fresh.Listing); err != nil {
		return err
	}
	fresh.Trim()
	s.roster.locked(func() { s.roster.listings[worker] = fresh })
	s.ui.Relist()
	return nil
}
