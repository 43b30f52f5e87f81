package api

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti"
)

// service is what the operations work on.
type service struct {
	runtime *tutti.Runtime
	// hub is nil for a front end that opens its sessions itself.
	hub *tutti.Hub
	// keep, if set, holds open the sessions that were started here.
	keep context.Context

	encodings encodings
	beginning sync.Mutex // held by openOnce
	mu        sync.Mutex
	opened    chan struct{} // closed and replaced whenever the hub opens a session
}

func newService(hub *tutti.Hub) *service {
	s := &service{runtime: hub.Runtime(), hub: hub, opened: make(chan struct{})}
	hub.Watch(func(*tutti.Session) {
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.opened)
		s.opened = make(chan struct{})
	})
	return s
}

func (s *service) nextOpening() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opened
}

// in keeps a read-only caller to the directories that tutti has worked in, so
// that such a token is no way to browse the machine.
func (s *service) in(ctx context.Context, dir string) (*tutti.Runtime, error) {
	switch {
	case dir == "" || dir == s.runtime.Dir():
		return s.runtime, nil
	case !filepath.IsAbs(dir):
		return nil, tutti.Usagef("dir is %q; give an absolute path", dir)
	case CallerOf(ctx).ReadOnly:
		sessions, err := s.runtime.Sessions(true, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(sessions, func(session tutti.Summary) bool { return session.Dir == dir }) {
			return nil, &Error{Code: Forbidden, Message: "a read-only token may name only a directory that has a session"}
		}
	}
	return s.runtime.In(dir)
}

// find returns the session if the hub has it open, and else where it is stored.
func (s *service) find(ctx context.Context, id string) (*tutti.Session, tutti.Summary, error) {
	if open := s.hub.Held(ctx, id); open != nil { // which is not stored before its first input
		return open, tutti.Summary{ID: id, Dir: open.Dir()}, nil
	}
	stored, err := s.stored(id)
	if err != nil {
		return nil, stored, err
	}
	return s.hub.Held(ctx, stored.ID), stored, nil
}

func (s *service) read(ctx context.Context, id string) (tutti.Reading, error) {
	switch open, stored, err := s.find(ctx, id); {
	case err != nil:
		return nil, err
	case open != nil:
		return open, nil
	default:
		return s.runtime.Read(stored)
	}
}

// stored is Runtime.Find, but a blank id names no session.
func (s *service) stored(id string) (tutti.Summary, error) {
	if strings.TrimSpace(id) == "" {
		return tutti.Summary{}, tutti.Usagef("%w: the id is blank", tutti.ErrNoSession)
	}
	return s.runtime.Find(id)
}
