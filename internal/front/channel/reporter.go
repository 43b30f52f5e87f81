package channel

import (
	"cmp"
	"slices"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/view"
)

// reporter picks from a log what a chat is told: answers, and how work ended.
type reporter struct {
	tree   *view.Tree
	thread view.Thread
	seats  []string
	// answered holds the agents whose latest reply was posted.
	answered map[*view.Node]bool
}

func newReporter() *reporter {
	tree := view.NewTree()
	return &reporter{tree: tree, thread: view.Thread{Tree: tree, Of: tree.Lead}, answered: map[*view.Node]bool{}}
}

// news takes in the next stored event. Its messages are not yet split.
func (r *reporter) news(e *tutti.Event) (news []Message) {
	r.tree.Apply(e)
	entries := r.thread.Entries(e)
	if e.Type == chat.Damaged || !r.thread.Includes(r.tree.Node(e.Agent)) {
		return nil
	}
	n := r.tree.Node(e.Agent)
	add := func(text Text) { news = append(news, Message{Text: text, From: r.persona(n)}) }
	switch e.Type {
	case chat.TurnStarted:
		r.answered[n] = false
	case chat.LetterPosted:
		if e.Letter.From == chat.FromOutside {
			add(plain("From " + e.Letter.Topic + ": " + Clip(e.Letter.Text, 200)))
		}
	case chat.Replied:
		if r.answered[n] = e.Message.Calls() == nil && (n == r.tree.Lead || n.Speaker != ""); r.answered[n] {
			add(markdown(e.Message.Text()))
		} else if n.Live && e.Message.Calls() == nil {
			add(append(plain(n.Title+":\n"), markdown(e.Message.Text())...))
		}
	case chat.TurnEnded:
		if n == r.tree.Lead && !r.answered[n] && e.Outcome.Text != "" {
			add(markdown(e.Outcome.Text))
		}
		if (n == r.tree.Lead || n.Speaker != "" && e.Outcome.Status != chat.Cancelled) && e.Outcome.Status != chat.Done {
			add(plain("Stopped (" + view.Status(e.Outcome.Status) + "): " + e.Outcome.Cause))
		}
	}
	for _, entry := range entries {
		switch entry.Kind {
		case view.Output:
			add(markdown(entry.Text))
		case view.Returned:
			add(plain("Not sent: " + Clip(entry.Text, 200)))
		}
	}
	return news
}

func (r *reporter) persona(n *view.Node) Persona {
	if n.Speaker == "" {
		return Persona{}
	}
	if !slices.Contains(r.seats, n.Speaker) {
		r.seats = append(r.seats, n.Speaker)
	}
	return Persona{name(n), slices.Index(r.seats, n.Speaker)}
}

func name(n *view.Node) string {
	if n.Flow != nil {
		return Clip(cmp.Or(n.Flow.Team, n.Flow.Name), 60)
	}
	return Clip(cmp.Or(n.Speaker, n.Name()), 60)
}

// thinking words the placeholder, or is empty if there should be none.
func thinking(tree *view.Tree) string {
	if !tree.Lead.Open() || len(tree.Asks) > 0 {
		return ""
	}
	for _, flow := range tree.Lead.Awaited() {
		for _, n := range flow.Awaited() {
			if n.Speaker != "" {
				return name(n) + " is thinking…"
			}
		}
	}
	return "Thinking…"
}
