package turn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

func (s *State) compact(a *Agent, maxOutput int, why string) {
	s.emit(a, chat.Event{Type: chat.Compacting, Text: why})
	s.do(Compact{Ask: s.ask(a, compacting, maxOutput), Budget: s.carryBudget(a)})
}

// carryBudget is the tokens that a summary, and again the letters after it,
// may take. Each overflow in a row halves it.
func (s *State) carryBudget(a *Agent) int {
	return max(a.Window-s.Prompts[a.Prompt].Tokens(), 0) / 3 >> max(a.overflows-1, 0)
}

// Compacted is what stands for a transcript: its summary, the instructions in
// it and the tool results that the model has not answered.
type Compacted struct {
	Op
	Blocks []chat.Block
	Usage  chat.Usage
}

func (in Compacted) happen(s *State) {
	a := s.billed(in.Op, &in.Usage)
	if a == nil {
		return
	}
	a.overflowed = false
	budget := s.carryBudget(a) * chat.BytesPerToken
	e := chat.Event{
		Type: chat.TranscriptStarted, Usage: &in.Usage,
		Transcript: &chat.TranscriptStart{Model: a.Model, Window: a.Window, Prompt: a.Prompt},
	}
	if in.Blocks != nil {
		e.Message = &chat.Message{Role: chat.User, Blocks: in.Blocks}
	}
	s.emit(a, e)
	if blocks := append(s.restateWork(a, budget/2), s.restateLetters(a, budget)...); blocks != nil {
		s.emit(a, chat.Event{Type: chat.Restated, Message: &chat.Message{Role: chat.User, Blocks: blocks}})
	}
}

// restateWork says what no summary is trusted to: the open jobs and the todo list.
func (s *State) restateWork(a *Agent, limit int) []chat.Block {
	var b strings.Builder
	if open := s.openJobs(a); open != nil {
		fmt.Fprintf(&b, "\nThese jobs of yours are still open, and their results will arrive:\n%s\n", s.describe(open, limit))
	}
	if len(a.Todos) > 0 {
		b.WriteString("\nYour todo list:\n")
		for _, t := range a.Todos {
			fmt.Fprintf(&b, "- [%s] %s\n", t.Status, t.Text)
		}
	}
	if b.Len() == 0 {
		return nil
	}
	return []chat.Block{{Type: chat.TextBlock, Text: chat.Notice(b.String())}}
}

// restateLetters renders every letter that was taken but never answered. The
// newest instruction stays whole; an older one may be why nothing fitted.
func (s *State) restateLetters(a *Agent, room int) []chat.Block {
	limit := max(room/max(len(a.Unseen), 1)-frameBytes, 0)
	letters := slices.Clone(a.Unseen)
	newest := instructionTokens(a.Inbox) == 0
	for i, l := range slices.Backward(letters) {
		if !l.Instructs() {
			continue
		}
		if !newest {
			shorter := *l
			shorter.Text = excerpt.Ends(l.Text, max(limit, minHead))
			letters[i] = &shorter
		}
		newest = false
	}
	return s.render(a, letters, limit).Blocks
}
