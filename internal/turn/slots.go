package turn

import (
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// slots bounds the sub-agents that work at once. The lead needs none.
type slots struct {
	taken int
	// Agents that have begun go first: their deadlines are running.
	resuming, fresh []*Agent
}

// acquire reports whether a may work now. If not, it is touched when it may.
func (s *State) acquire(a *Agent) bool {
	switch {
	case a.slot || a.ID == chat.Lead:
	case a.queued:
		return false
	case s.slots.taken < s.settings.MaxAgents:
		s.grant(a)
	default:
		queue := &s.slots.fresh
		if s.Jobs[a.Job].timed {
			queue = &s.slots.resuming
		}
		a.queued, *queue = true, append(*queue, a)
		return false
	}
	a.stir()
	return true
}

func (s *State) grant(a *Agent) {
	s.slots.taken++
	a.slot, a.queued, a.activeAt = true, false, s.now
	s.startClocks(s.Jobs[a.Job])
}

// release gives up a's slot or its place in the queue.
func (s *State) release(a *Agent) {
	if a.queued {
		isA := func(other *Agent) bool { return other == a }
		s.slots.resuming, s.slots.fresh = slices.DeleteFunc(s.slots.resuming, isA), slices.DeleteFunc(s.slots.fresh, isA)
		a.queued = false
	}
	if !a.slot {
		return
	}
	a.slot = false
	s.slots.taken--
	queue := &s.slots.resuming
	if len(*queue) == 0 {
		queue = &s.slots.fresh
	}
	if len(*queue) > 0 {
		next := (*queue)[0]
		*queue = (*queue)[1:]
		s.grant(next)
		s.touch(next)
	}
}

// rest begins a spell of waiting, in which an agent holds no slot (rule 10).
func (s *State) rest(a *Agent) {
	s.release(a)
	if !a.idling {
		a.idling = true
		s.do(Alarm{Kind: ServerAlarm, ID: a.ID, Spell: a.idle, After: ServerPatience})
	}
}

// stir ends a spell of waiting, which voids its alarms.
func (a *Agent) stir() {
	if a.idling {
		a.idle++
		a.idling, a.waveArmed, a.waveDue = false, false, false
	}
}
