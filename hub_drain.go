package tutti

import (
	"fmt"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

var errStopping = fmt.Errorf("the hub is stopping; try again once it is back: %w", ErrClosed)

// admit says why a session takes no new input now. One that is in no hub always does.
func (st *seat) admit() error {
	if st == nil {
		return nil
	}
	return st.hub.Admit()
}

// Admit returns the error with which Send would refuse new input now, if any:
// ErrDailyCost, or ErrClosed if the hub is stopping.
func (h *Hub) Admit() error {
	switch {
	case h.draining.Load() && h.offer != nil:
		return fmt.Errorf("worker %s is stopping; try again once it is back: %w", h.offer.Worker, ErrClosed)
	case h.draining.Load():
		return errStopping
	}
	return h.ledger.admit()
}

// Drain has the hub take no more input, and gives the work under way up to a
// limit to finish. In its second half no model request begins, so that agents
// stop between steps.
func (h *Hub) Drain(limit time.Duration) {
	const poll = 25 * time.Millisecond
	h.draining.Store(true)
	// Calm must last two polls: between two steps there is a moment of it.
	for began, calm := time.Now(), 0; calm < 2 && time.Since(began) < limit; time.Sleep(poll) {
		late := time.Since(began) > limit/2
		if calm++; late {
			h.ledger.pause()
		}
		for _, st := range h.serving() {
			if st.midStep() || !late && !st.idle() && len(st.waiting()) == 0 {
				calm = 0
			}
		}
	}
}

// midStep reports whether closing now would cut a request, a call or an awaited command off.
func (st *seat) midStep() bool {
	return st.requests.Load() > 0 || st.begun.Load() && st.inspect(func(state *turn.State) bool {
		for _, a := range state.Agents {
			for _, c := range a.Calls {
				if c.Stage == turn.Started {
					return true
				}
			}
		}
		for _, j := range state.Unfinished() {
			if j.Kind != chat.AgentJob && !j.Detached {
				return true
			}
		}
		return false
	})
}
