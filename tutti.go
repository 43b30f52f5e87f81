// Package tutti runs a lead coding agent on a repository, with background
// sub-agents and shell jobs whose results reach it exactly once.
//
// [Open] a [Runtime], [Runtime.Start] a [Session], and either call
// [Session.Run] or send it input and read its events. The tutti command does
// all its work through this package.
package tutti

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/model/provider"
	"github.com/tutti/tutti/internal/store"
)

// Runtime is a home, with its configuration and stored sessions, as seen from
// one directory. It is safe for concurrent use.
type Runtime struct {
	environ []string
	places  config.Places
	store   *store.Store
	open    *sync.Map  // of *Session by id
	dialled *ownerOnce // to the hub in another process
	hub     *Hub       // set in a hub's Runtime, and in those that come from it
	seat    *seat      // set in the Runtime of a hub's session
}

// Options says where a Runtime is. The zero value is this process's setting.
type Options struct {
	// Dir is the working directory.
	Dir string
	// Environ, in the form of os.Environ, gives the home, the keys and, less
	// the keys, the environment of commands.
	Environ []string
}

// Open opens the home, making it if need be.
func Open(opts Options) (*Runtime, error) {
	go warm()
	r, err := locate(opts)
	if err != nil {
		return nil, err
	}
	if r.store, err = store.Open(r.places.State); err != nil {
		return nil, err
	}
	return r, nil
}

// locate returns a Runtime that has no store yet.
func locate(opts Options) (r *Runtime, err error) {
	r = &Runtime{environ: opts.Environ, open: &sync.Map{}, dialled: &ownerOnce{}}
	if r.environ == nil {
		r.environ = os.Environ()
	}
	r.places, err = config.Locate(r.getenv, opts.Dir)
	return r, usage(err)
}

// warm derives the tools' schemas and has encoding/json study our largest type while SQLite
// opens. Left to their first use, that is a fifth of the time to the first request.
func warm() {
	host.Warm()
	_, _ = json.Marshal(&Event{})
}

// Dir returns the working directory.
func (r *Runtime) Dir() string { return r.places.Dir }

// In returns the same home as seen from another directory. It closes with r.
func (r *Runtime) In(dir string) (*Runtime, error) {
	if dir == "" {
		return r, nil
	}
	places, err := r.placesIn(dir)
	if err != nil {
		return nil, usage(err)
	}
	return &Runtime{environ: r.environ, places: places, store: r.store, open: r.open, dialled: r.dialled, hub: r.hub}, nil
}

// Close closes the home. Close its sessions first.
func (r *Runtime) Close() error {
	r.dialled.close()
	return r.store.Close()
}

// getenv also answers for the stored keys, which are thus in no environment.
func (r *Runtime) getenv(name string) string {
	if owner, ok := strings.CutPrefix(name, provider.Stored); ok {
		keys, _ := config.ReadKeys(r.places.Home) // config.Load reports a mistake in the file
		return keys[owner]
	}
	for _, entry := range slices.Backward(r.environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// Sessions lists at most limit sessions, newest first: those of the working
// directory, or with everywhere set, all.
func (r *Runtime) Sessions(everywhere bool, limit int) ([]Summary, error) {
	switch offer := r.offer(); {
	case !everywhere:
		return r.store.List(r.places.Dir, limit)
	case offer != nil:
		return r.store.ListBelow(offer.Dirs, limit)
	}
	return r.store.List("", limit)
}

// Find returns the session whose id starts with id or, if id is empty, the
// working directory's latest.
func (r *Runtime) Find(id string) (Summary, error) {
	if id != "" {
		found, err := r.store.Find(strings.ToLower(strings.TrimSpace(id)))
		if offer := r.offer(); offer != nil && (errors.Is(err, ErrNoSession) || err == nil && !offer.Covers(found.Dir)) {
			return Summary{}, Usagef("%w as %q on worker %s; list them with 'tutti sessions --all --on %[3]s'", ErrNoSession, id, offer.Worker)
		}
		if errors.Is(err, ErrNoSession) {
			err = UsageError{fmt.Errorf("%w; list them with 'tutti sessions --all'", err)}
		}
		return found, err
	}
	latest, err := r.Sessions(false, 1)
	if err != nil {
		return Summary{}, err
	}
	if len(latest) == 0 {
		return Summary{}, UsageError{fmt.Errorf("%w in %s; start one with 'tutti run', or see 'tutti sessions --all'", ErrNoSession, r.places.Dir)}
	}
	return latest[0], nil
}

// Log yields the events that a session has stored, also while it is open elsewhere.
func (r *Runtime) Log(session Summary) iter.Seq2[*Event, error] {
	return r.LogAfter(session, 0)
}
