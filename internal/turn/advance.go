package turn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

// advance does whatever is next for an agent. This is the turn, top to bottom.
func (s *State) advance(a *Agent) {
	if a.delegating() {
		s.fund(a)
	}
	if s.closed || a.asking || a.paused || a.wanted != nil && a.Unanswered == 0 && s.compactNow(a) {
		return
	}
	if !a.Open {
		// Rule 5: a result that outlives the lead's turn opens a new one, unless it is held (rule 7).
		if a.ID != chat.Lead || a.Held || !slices.ContainsFunc(a.Inbox, func(l *Letter) bool { return !l.Quiet }) {
			return
		}
		s.startTurn(a)
	}
	s.releaseWaits(a)
	switch {
	case !a.Open: // a repeated call stopped it
	case a.Flow != nil:
		s.do(Conduct{Op: s.begin(a, conducting), Spec: a.Spec, Flow: &a.Flow.Flow})
	case a.Unanswered > 0:
		s.dispatch(a)
	case a.hosting() && a.Awaited > 0:
		s.park(a)
	case a.hosting():
		s.endHosting(a)
	case !a.Owed && a.Awaited == 0 && !s.hasNews(a): // rule 3
		s.finish(a)
	case !a.Owed && !s.wakes(a):
		s.park(a)
	case s.ready(a):
		s.boundary(a)
	}
}

func (s *State) startTurn(a *Agent) {
	a.overflows, a.overflowed, a.stripped, a.prepared, a.spared = 0, false, false, false, false
	s.emit(a, chat.Event{Type: chat.TurnStarted})
	s.touch(a)
}

// wakes is rule 4.
func (s *State) wakes(a *Agent) bool {
	return s.hasNews(a) && (a.Awaited == 0 || a.waveDue || s.settings.Wave == 0 || a.hasUrgent())
}

// hasNews reports whether a letter waits that is worth a request. A new mode or
// a typed command's result is not: the reply to it would replace the answer.
func (s *State) hasNews(a *Agent) bool {
	return slices.ContainsFunc(a.Inbox, func(l *Letter) bool {
		return l.Topic != topicMode && l.Topic != topicFlow && (l.From != chat.FromJob || !s.Jobs[l.Job].ByPerson)
	})
}

func (a *Agent) hasUrgent() bool {
	return slices.ContainsFunc(a.Inbox, func(l *Letter) bool { return l.Urgent })
}

func (s *State) park(a *Agent) {
	if !a.Parked {
		s.emit(a, chat.Event{Type: chat.TurnParked, Pending: s.awaitedIDs(a)})
	}
	s.rest(a)
	if !a.waveArmed && s.settings.Wave > 0 && s.hasNews(a) {
		a.waveArmed = true
		s.do(Alarm{Kind: WaveAlarm, ID: a.ID, Spell: a.idle, After: s.settings.Wave})
	}
}

// boundary is the moment before a request.
func (s *State) boundary(a *Agent) {
	if a.Steps >= s.settings.MaxSteps {
		s.endTurn(a, chat.Outcome{Status: chat.Limited, Cause: fmt.Sprintf("the turn made its %d requests (max_steps)", a.Steps)})
		return
	}
	if a.Spec.On != "" {
		s.delegate(a)
		return
	}
	need := a.Tokens + instructionTokens(a.Inbox)
	if a.Replies == 0 && !a.Owed && need > a.Window {
		s.endTurn(a, s.cannotFit(a, need))
		return
	}
	maxOutput, paid := s.reserve(a)
	if !paid {
		return
	}
	if a.Parked {
		s.emit(a, chat.Event{Type: chat.TurnWoke, Pending: s.awaitedIDs(a)})
	}
	switch {
	case a.overflowed:
		s.compact(a, maxOutput, "the request did not fit the context window")
	case a.Replies > 0 && !a.spared && s.settings.CompactAt > 0 && need > a.Window*s.settings.CompactAt/100:
		s.compact(a, maxOutput, fmt.Sprintf("the context is %d%% full", 100*need/a.Window))
	default:
		s.deliver(a)
		s.do(s.ask(a, requesting, maxOutput))
	}
}

// begin sends an agent on an errand. It does nothing else until that is answered.
func (s *State) begin(a *Agent, what errand) Op {
	a.op++
	a.asking, a.doing, a.activeAt = true, what, s.now
	return Op{a.ID, a.op}
}

func (s *State) ask(a *Agent, what errand, maxOutput int) Ask {
	return Ask{
		Op: s.begin(a, what), Target: a.Target, Effort: a.Spec.Effort, Prompt: s.Prompts[a.Prompt], Base: a.Base, Used: a.Tokens, Counted: a.Counted,
		MaxOutput: maxOutput, HasFallback: s.hasFallback(a),
	}
}

// endTurn ends an open turn in any way.
func (s *State) endTurn(a *Agent, outcome chat.Outcome) {
	outcome.Changes = strings.TrimSpace(a.changes())
	s.abort(a, outcome.Cause)
	s.release(a)
	if outcome.Status != chat.Done {
		s.giveUpCompacting(a, outcome.Cause)
	}
	// Rule 7. A limit is lifted by resuming, which needs the prompt.
	if outcome.Status != chat.Done && (outcome.Status != chat.Limited || a.ID != chat.Lead) {
		s.returnTyped(a)
	}
	if a.ID != chat.Lead || outcome.Status == chat.Cancelled {
		s.dropJobs(a, ownerEnded) // rules 8 and 9
	}
	outcome.Text, outcome.Usage = cmp.Or(outcome.Text, a.Answer), a.Spent
	if a.ID == chat.Lead {
		if v := s.Evidence; v.Reason != "" && outcome.Status == chat.Done {
			s.owe(chat.Lesson{Reason: v.Reason, From: v.From})
		}
		s.emit(a, chat.Event{Type: chat.TurnEnded, Outcome: &outcome})
		if s.settings.OneTurn {
			s.close()
		}
		return
	}
	brief := outcome
	brief.Text, brief.Value = "", nil // the job's end holds them
	s.emit(a, chat.Event{Type: chat.TurnEnded, Outcome: &brief})
	if j := s.Jobs[a.Job]; j != nil {
		if !j.ByPerson && len(outcome.Text) > MaxResultBytes { // a person's flow is printed whole
			outcome.Text, outcome.Cut = excerpt.Ends(outcome.Text, MaxResultBytes), true
		}
		s.endJob(j, outcome)
	}
}

// abort abandons an agent's request and answers the calls that can be answered
// now. One that writes and has started reports for itself.
func (s *State) abort(a *Agent, cause string) {
	s.halt(a)
	calls := a.Calls
	for i := range calls {
		switch c := &calls[i]; c.Stage {
		case Pending, Asking:
			if a.Flow != nil {
				s.settle(a, c, "")
				continue
			}
			s.record(a, c, chat.Block{Text: "Not run: " + cause + ".", Failed: true}, nil)
		case Waiting:
			s.record(a, c, chat.Block{Text: "Stopped waiting: " + cause + "."}, nil)
		}
	}
}

// halt stops what an agent has in flight, and stores no result.
func (s *State) halt(a *Agent) {
	s.unrelay(a)
	if a.asking || a.running > 0 {
		s.do(Abort{Agent: a.ID})
	}
	a.asking = false
	a.stir()
	s.stopStarving(a)
	for i := range a.Calls {
		a.Calls[i].aborted = true
	}
}
