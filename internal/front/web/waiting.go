package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
)

// waiter is a session in which something waits for a person.
type waiter struct {
	tutti.Summary
	// About says what is asked first, and Since when.
	About string
	Since time.Time
	Count int
	// Worker is set in the list of the hub that it has joined.
	Worker string `json:"-"`
}

// waiting lists them, the longest wait first.
func (s *UI) waiting() (all []waiter) {
	for id, m := range s.mirrors.Range {
		if asks := *m.(*mirror).asks.Load(); len(asks) > 0 {
			if session, err := s.hub.Runtime().Find(id.(string)); err == nil {
				all = append(all, waiter{Summary: session, About: about(asks[0]), Since: asks[0].Time, Count: len(asks)})
			}
		}
	}
	for _, worker := range s.Workers() {
		for _, w := range worker.Waiting {
			if w.Worker = worker.Name; worker.Connected {
				all = append(all, w)
			}
		}
	}
	slices.SortFunc(all, func(x, y waiter) int { return cmp.Or(x.Since.Compare(y.Since), cmp.Compare(x.ID, y.ID)) })
	return all
}

func about(ask *tutti.Event) string {
	if approval := ask.Approval; approval != nil {
		return line(chat.Block{Name: approval.Tool, Args: approval.Args}.Gist())
	}
	return line(ask.Question.Text)
}
