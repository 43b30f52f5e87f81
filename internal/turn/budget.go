package turn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti/tutti/internal/chat"
)

// The tokens of output that a request reserves and is limited to. It waits for
// the usual amount while others may hand some back, and else makes do.
const usualOutput, leastOutput = 16_000, 1024

// Rates is the most that a model charges for a token, in dollars.
type Rates struct {
	Input, Output float64
	MaxOutput     int // 0 if unknown
}

// budget is what requests in flight may yet cost.
type budget struct {
	reserved map[Op]float64
	starved  []*Agent
}

// free is what is neither spent nor reserved.
func (s *State) free() float64 {
	free := s.Bounds.MaxCostUSD - s.Usage.CostUSD
	aside := slices.AppendSeq(slices.Collect(maps.Values(s.budget.reserved)), maps.Values(s.Lessons))
	slices.Sort(aside) // for the same rounding each time
	for _, dollars := range aside {
		free -= dollars
	}
	return free
}

// reserve sets aside the worst that an agent's next request can cost, and
// returns the output that this pays for, or 0 for no limit. If the budget
// cannot cover it, the agent is touched when that may have changed.
func (s *State) reserve(a *Agent) (maxOutput int, ok bool) {
	if s.Bounds.MaxCostUSD == 0 {
		return 0, true
	}
	uncounted := 0
	for _, l := range a.Inbox {
		uncounted += chat.Block{Text: l.Text, Images: l.Images}.Tokens() + (frameBytes+len(l.Schema))/chat.BytesPerToken
	}
	if _, priced := s.settings.Rates(a.Model, 0); !priced {
		s.endTurn(a, chat.Outcome{Status: chat.Failed, Cause: unpriced(a.Model)})
		return 0, false
	}
	if maxOutput, ok = s.setAside(Op{a.ID, a.op + 1}, a, uncounted); !ok {
		s.starve(a)
	}
	return maxOutput, ok
}

func unpriced(model string) string { return model + " has no known price, so max_cost cannot cover it" }

func (s *State) starve(a *Agent) {
	if !slices.Contains(s.budget.starved, a) {
		s.budget.starved = append(s.budget.starved, a)
	}
}

func (s *State) stopStarving(a *Agent) {
	a.needs, s.budget.starved = nil, slices.DeleteFunc(s.budget.starved, func(other *Agent) bool { return other == a })
}

// setAside reserves for a request of a's transcript and some more tokens, if
// the budget covers that now.
func (s *State) setAside(op Op, a *Agent, more int) (maxOutput int, ok bool) {
	if s.Bounds.MaxCostUSD == 0 {
		return 0, true
	}
	prompt := min(a.Counted+2*(a.Tokens-a.Counted+more), a.Window) // an estimate can be out by half
	rates, priced := s.settings.Rates(a.Model, prompt)
	input := float64(prompt) * rates.Input
	if maxOutput, ok = s.allowance(a, rates, s.free()-input); !ok || !priced {
		return 0, false
	}
	s.budget.reserved[op] = input + float64(maxOutput)*rates.Output
	return maxOutput, true
}

// Reserve sets aside what a running call may spend on a model, until its Result.
type Reserve struct {
	Caller
	Dollars float64
}

func (in Reserve) happen(s *State) {
	switch {
	case s.Bounds.MaxCostUSD == 0:
	case in.Dollars > s.free():
		s.out.Err = fmt.Errorf("it may cost $%.2f, and %s", in.Dollars, noBudget)
	default:
		s.budget.reserved[in.reservation()] = in.Dollars
	}
}

func (c Caller) reservation() Op { return Op{Agent: c.Agent + " " + c.Call} }

const noBudget = "what is left of the session's budget may not cover that now; raise --max-cost"

// allowance returns the tokens of output that a request may have out of the
// dollars left after its input, and whether that is enough to send it now.
func (s *State) allowance(a *Agent, rates Rates, left float64) (tokens int, enough bool) {
	if rates.Output == 0 {
		return 0, left >= 0
	}
	if left <= 0 {
		return 0, false
	}
	// A fair share, so that one request does not keep the others waiting.
	share := int(min(left/rates.Output/float64(s.settings.MaxAgents+1), float64(a.Window)))
	wanted := min(max(share, usualOutput), a.Window)
	if rates.MaxOutput > 0 {
		wanted = min(wanted, rates.MaxOutput)
	}
	affordable := int(min(left/rates.Output, float64(a.Window)))
	if affordable >= wanted {
		return wanted, true
	}
	return affordable, affordable >= leastOutput && len(s.budget.reserved) == 0
}

// unreserve hands back a request's reservation, once its real cost is known.
func (s *State) unreserve(op Op) {
	if _, held := s.budget.reserved[op]; !held {
		return
	}
	delete(s.budget.reserved, op)
	s.feedStarved()
}

func (s *State) feedStarved() {
	for _, a := range s.budget.starved {
		s.touch(a)
	}
	s.budget.starved = nil
}

// stopIfSpent holds the lead once someone cannot pay and nothing is under way
// that could change that. Sub-agents stay as they are, for a higher limit.
func (s *State) stopIfSpent() {
	if s.closed || len(s.budget.starved) == 0 || len(s.budget.reserved) > 0 || !s.Lead().Open {
		return
	}
	for _, a := range s.Agents {
		if a.asking && a.Flow == nil && len(a.needs) == 0 || a.running > 0 {
			return
		}
	}
	s.endTurn(s.Lead(), chat.Outcome{Status: chat.Limited, Cause: fmt.Sprintf(
		"the session has spent %s of its $%g, and the rest may not cover another request; go on with a higher --max-cost",
		s.Usage.Cost(), s.Bounds.MaxCostUSD)})
}

// Ledger lists the work of the whole tree: the jobs and the lead's todos that
// are done, and those that are not.
func (s *State) Ledger() (done, notDone []string) {
	note := func(isDone bool, line string) {
		if isDone {
			done = append(done, line)
		} else {
			notDone = append(notDone, line)
		}
	}
	for _, t := range s.Lead().Todos {
		note(t.Status == "done", "todo: "+t.Text)
	}
	for _, a := range s.inOrder() {
		if a.Flow != nil {
			for _, name := range a.Flow.Steps {
				step := cmp.Or(a.Flow.Progress[name], &chat.StepProgress{})
				if passed, _ := step.Count(); step.Items > 0 {
					name += fmt.Sprintf(" (%d of %d)", passed, step.Items)
				}
				note(step.Status == chat.Done || step.Status == chat.Skipped, "step "+name)
			}
			continue
		}
		for _, id := range a.Jobs {
			switch j := s.Jobs[id]; {
			case j.End == 0:
				note(false, fmt.Sprintf("%s: %s", id, j.Title))
			case j.Outcome.Status == chat.Done:
				note(true, fmt.Sprintf("%s: %s", id, j.Title))
			default:
				note(false, fmt.Sprintf("%s (%s): %s", id, j.Outcome.Status, j.Title))
			}
		}
	}
	return done, notDone
}
