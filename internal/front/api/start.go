package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti"
)

type startIn struct {
	where
	Resume string `json:"resume,omitempty" about:"a stored session to go on with, in its own directory"`
	tutti.Choices
	Input *input `json:"input,omitempty"`
	Wait  bool   `json:"wait,omitempty" about:"answer when the turn has ended, with its result"`
}

type started struct {
	standing
	// Joined says that it was open already, and goes on with the settings that it had.
	Joined   bool           `json:"joined,omitempty"`
	Overview tutti.Overview `json:"overview"`
	// Modes are those that it may change to. A worker has fewer.
	Modes []string `json:"modes,omitempty"`
	// Asks are the approvals and questions that wait, as of the overview.
	Asks     []*tutti.Event `json:"asks,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
	// Warned is the time of the last warning so far. Later ones are events.
	Warned time.Time     `json:"warned,omitzero"`
	Result *tutti.Result `json:"result,omitempty"`
}

func start(ctx context.Context, s *service, in startIn) (out started, err error) {
	session, joined, err := s.openOnce(ctx, in)
	if err != nil {
		return out, err
	}
	if s.keep != nil {
		s.hub.Held(s.keep, session.ID())
	}
	switch {
	case in.Wait:
		out.Result = new(tutti.Result)
		*out.Result, err = runTurn(ctx, session, in.Input.value())
	case in.Input != nil:
		err = session.Send(in.Input.value())
	}
	out.standing, out.Joined, out.Overview = standingOf(session), joined, session.Overview()
	out.Modes, _ = s.hub.Modes(session.Dir()) // the session has its settings, whatever has become of their files
	if joined && err == nil {
		out.Asks, err = session.Asks()
		out.Asks = slices.DeleteFunc(out.Asks, func(e *tutti.Event) bool { return e.Seq > out.Overview.Seq })
	}
	for _, e := range session.Warnings() {
		if out.Warned = e.Time; !joined {
			out.Warnings = append(out.Warnings, e.Text)
		}
	}
	if joined && (in.OneTurn || in.Attended != nil && !*in.Attended) {
		out.Warnings = []string{"session " + session.ID() + " was at work already: its approvals wait for a person, and its detached jobs outlast this turn"}
	}
	return out, err
}

// openOnce has a worker begin one session for a request with a key that is sent again.
// The hub cannot tell a caller whether it arrived before the link broke. The key alone
// would not do: each session has keys of its own, so another task may have the same.
func (s *service) openOnce(ctx context.Context, in startIn) (session *tutti.Session, joined bool, err error) {
	if s.hub.Offer() == nil || in.Resume != "" || in.Input == nil || in.Input.Key == "" {
		return s.open(ctx, in)
	}
	in.Wait = false
	request, err := encode(in)
	if err != nil {
		return nil, false, err
	}
	key := fmt.Sprintf("%x", sha256.Sum256(request))
	s.beginning.Lock()
	defer s.beginning.Unlock()
	begun := tutti.RecordsOf[string](s.runtime, "hub.first_request")
	id, _, err := begun.Get(key)
	if err != nil {
		return nil, false, err
	}
	if session, err = s.hub.Session(ctx, id); !errors.Is(err, tutti.ErrNoSession) {
		return session, true, err
	}
	if session, _, err = s.open(ctx, in); err != nil {
		return nil, false, err
	}
	return session, false, begun.Put(key, session.ID())
}

// open honours each choice or refuses it.
func (s *service) open(ctx context.Context, in startIn) (session *tutti.Session, joined bool, err error) {
	opts := in.Over(s.hub.Defaults())
	if in.Resume == "" {
		if _, err := s.in(ctx, in.Dir); err != nil {
			return nil, false, err
		}
		session, err = s.hub.Start(ctx, in.Dir, opts)
		return session, false, err
	}
	open, stored, err := s.find(ctx, in.Resume)
	if err != nil {
		return nil, false, err
	}
	if open == nil || open.Seq() > 0 && (in.OneTurn || unmet(in.Choices, open) != nil) {
		opts.Resume = &stored
		if session, err = s.hub.Start(ctx, "", opts); !errors.Is(err, tutti.ErrWorking) {
			return session, false, err
		}
		if open, err = s.hub.Session(ctx, stored.ID); err != nil {
			return nil, false, err
		}
	}
	if names := unmet(in.Choices, open); names != nil {
		return nil, false, tutti.Usagef("cannot change %s of session %s while it is open: %w", strings.Join(names, ", "), open.ID(), tutti.ErrWorking)
	}
	return open, true, join(open, in.Choices)
}

// unmet names the choices that only a session which is being opened can take.
func unmet(c tutti.Choices, open *tutti.Session) (names []string) {
	bounds := open.Overview().Bounds
	for name, isUnmet := range map[string]bool{
		"allow": c.Allow != nil, "fallback-model": c.FallbackModel != nil, "timeout": c.Timeout != nil, "approve-steps": c.ApproveSteps,
		"max-agents": c.MaxAgents != nil, "max-depth": c.MaxDepth != nil, "max-steps": c.MaxSteps != nil,
		"max-cost": c.MaxCost != nil && *c.MaxCost != bounds.MaxCostUSD,
		"deny":     slices.ContainsFunc(c.Deny, func(rule string) bool { return !slices.Contains(bounds.Deny, rule) }),
	} {
		if isUnmet {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// join makes the choices that an open session can take.
func join(open *tutti.Session, c tutti.Choices) (err error) {
	if c.Mode != "" {
		err = open.SetMode(c.Mode)
	}
	if err == nil && c.Model != "" {
		err = open.SetModel(c.Model)
	}
	if err == nil && c.Effort != "" {
		err = open.SetEffort(c.Effort)
	}
	return err
}
