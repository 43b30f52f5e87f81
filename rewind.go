package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/turn"
	"github.com/tutti/tutti/internal/worktree"
)

// Prompt is a person's letter that opened a turn of the lead's, and that it was given.
type Prompt struct {
	chat.Letter
	Time time.Time `json:"time"`
}

// Prompts lists what the session can be rewound to, oldest first.
func (s *Session) Prompts() ([]Prompt, error) {
	if s.Seq() == 0 {
		return nil, nil
	}
	return promptsOf(s.log.Reader)
}

func promptsOf(log *store.Reader) (prompts []Prompt, _ error) {
	var posted *Event
	opened := map[int64]Prompt{}
	for e, err := range log.OfType(Lead, chat.LetterPosted, chat.TurnStarted, chat.LettersDelivered, chat.TranscriptStarted) {
		switch {
		case err != nil:
			return nil, err
		case e.Type == chat.LetterPosted && e.Letter.From == chat.FromPerson:
			posted = e
		case e.Type == chat.TurnStarted && posted != nil && posted.Seq == e.Seq-1:
			opened[posted.Seq] = Prompt{*posted.Letter, posted.Time}
		case e.Type == chat.LettersDelivered:
			// Of prompts that waited and were taken together, the first stands for all.
			if i := slices.IndexFunc(e.Letters, func(id int64) bool { return opened[id].ID != 0 }); i >= 0 {
				prompts = append(prompts, opened[e.Letters[i]])
			}
		case e.Type == chat.TranscriptStarted && e.Transcript.Rewind != nil:
			prompts = slices.DeleteFunc(prompts, func(p Prompt) bool { return p.ID >= e.Transcript.Rewind.Letter })
		}
	}
	return prompts, nil
}

// Rewind takes the lead's conversation back to just before one of the Prompts
// and, unless keepFiles is set, the agents' changes to files with it. It does
// both or neither. The log keeps everything, and what was spent stays spent.
// While agents work the error is ErrWorking. Other changes to the session wait
// for it, and afterwards the lead does nothing until its next prompt.
func (s *Session) Rewind(ctx context.Context, to Prompt, keepFiles bool) (applied Applied, err error) {
	if err := s.runtime.allowsChange(s.Dir(), "rewind of files"); err != nil && !keepFiles {
		return applied, err
	}
	s.steering.Lock()
	defer s.steering.Unlock()
	if s.Seq() == 0 {
		return applied, turn.ErrNoPrompt
	}
	if err := s.engine.Do(turn.Pause{}); err != nil {
		return applied, err
	}
	var rewind turn.Rewind
	defer func() { err = cmp.Or(err, s.engine.Do(rewind)) }()
	past, err := turn.PastBefore(to.ID, s.log.Events(Lead, 0))
	if err != nil {
		return applied, err
	}
	notice := "Files may have changed since your last reply. Read them again before you rely on them."
	if !keepFiles {
		notice = ""
		applied, err = s.host.UndoSince(ctx, to.ID, to.Time)
	}
	switch {
	case errors.Is(err, worktree.ErrNoGit), errors.Is(err, worktree.ErrNoRepository):
		return applied, usage(fmt.Errorf("files cannot be taken back: %w", err))
	case err == nil:
		rewind = turn.Rewind{Past: past, Notice: notice, ModeNotice: s.host.ModeNotice()}
	}
	return applied, err
}
