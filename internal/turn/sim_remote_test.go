package turn_test

import (
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/turn"
)

// The simulated worker, and the goroutine that follows it.

const remotePrompt = 500 // tokens

// delegation is what a follower knows. A crash loses it.
type delegation struct {
	job string
	// need is the request that waits for the budget, or has its grant.
	need  *turn.Caller
	grant *turn.Funded
}

func (w *world) funded(grant turn.Funded) {
	for _, e := range slices.Concat(w.flying, w.unfunded) {
		if e.need != nil && *e.need == grant.Caller {
			e.grant = &grant
		}
	}
	w.wakeFollowers()
}

func (w *world) wakeFollowers() {
	w.unfunded = slices.DeleteFunc(w.unfunded, func(e *errand) bool {
		if e.grant != nil || e.aborted {
			w.flying = append(w.flying, e)
		}
		return e.grant != nil || e.aborted
	})
}

// attend takes a remote agent's errand one step on.
func (w *world) attend(e *errand, action turn.Delegate) {
	a := w.state.Agents[action.Agent]
	report := func(event chat.Event) {
		event.Remote = &chat.Remote{Job: e.job, Attempt: 1}
		w.do(turn.Reported{Op: action.Op, Event: event})
	}
	leave := func() { w.flying = slices.DeleteFunc(w.flying, func(other *errand) bool { return other == e }) }
	switch {
	case e.need != nil && e.grant == nil && !e.aborted:
		leave()
		w.unfunded = append(w.unfunded, e)
	case e.need != nil:
		if e.grant != nil {
			report(chat.Event{Type: chat.ProgramWorked, Usage: new(w.bill(turn.Ask{Used: remotePrompt, MaxOutput: e.grant.MaxOutput}))})
		}
		w.do(turn.Unfund{Caller: *e.need})
		e.need, e.grant = nil, nil
	case e.aborted:
		leave()
	case e.job == "":
		if e.job = a.Remote.Job; e.job == "" {
			e.job = w.unique("job")
		}
		report(chat.Event{Type: chat.RemoteMoved})
	case len(a.Inbox) > 0 && w.chance(50): // or else it comes too late
		event := chat.Event{Type: chat.LettersDelivered}
		for _, people := range []bool{true, false} { // the worker keeps rule 2 itself
			for _, l := range a.Inbox {
				if l.From == chat.FromPerson == people {
					event.Letters = append(event.Letters, l.ID)
				}
			}
		}
		if report(event); w.fault(20) { // the next attempt takes them too
			report(event)
		}
	case w.fault(50):
		if w.chance(30) {
			w.do(turn.Rest{Op: action.Op})
		}
		e.need = &turn.Caller{Agent: a.ID, Call: w.unique("need")}
		w.do(turn.Fund{Op: action.Op, Key: e.need.Call, Need: chat.Need{Prompt: remotePrompt, Input: rates.Input, Output: rates.Output, MaxOutput: rates.MaxOutput}})
	default:
		outcome := chat.Outcome{Status: chat.Done, Text: w.unique("RESULT") + forgery}
		if w.fault(30) {
			outcome.Status, outcome.Cause = pick(w, chat.CutOff, chat.Failed), "it went wrong"
		}
		leave()
		w.do(turn.Returned{Op: action.Op, Outcome: outcome})
	}
}
