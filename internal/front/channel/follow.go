package channel

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tutti/tutti"
)

// follow posts a session's news until it closes or lasting ends. It reads the
// log from its start, since what an event means depends on those before it.
func (l *link) follow(ctx, lasting context.Context, s *tutti.Session, placeholder *placeholder) error {
	if err := l.update(func(t *tie) { t.Behind = true }); err != nil {
		return err
	}
	r := newReporter()
	for e, err := range s.Events(lasting, 0) {
		if err != nil || l.read().Ended {
			return err
		}
		if e.Seq == 0 {
			continue
		}
		news, current := r.news(e), e.Seq >= s.Seq()
		if e.Seq <= l.read().Cursor {
			news = nil
		}
		if by := l.read().By; by != "" && (len(news) > 0 || current) {
			if heard, err := l.door.admits(by); err != nil {
				return err
			} else if !heard {
				return l.quit()
			}
		}
		if err := l.retireEnded(ctx, r.tree, e); err != nil {
			return err
		}
		if err := l.publish(ctx, e.Seq, news, placeholder); err != nil {
			return err
		}
		if current { // what was asked or under way earlier may be over
			if err := cmp.Or(l.askNew(ctx, r.tree, placeholder), placeholder.show(ctx, thinking(r.tree))); err != nil {
				return err
			}
		}
	}
	return l.update(func(t *tie) { t.Behind = false })
}

// publish posts one event's news, less the parts that went before a restart.
func (l *link) publish(ctx context.Context, seq int64, news []Message, placeholder *placeholder) error {
	var posts []Message
	for _, m := range news {
		parts, _ := l.line.parts(m.Text)
		for _, part := range parts {
			posts = append(posts, Message{Text: part, From: m.From})
		}
	}
	if len(posts) == 0 {
		return nil
	}
	if err := placeholder.remove(ctx); err != nil {
		return err
	}
	for i := l.read().Parts; i < len(posts) && !l.read().Ended; i++ {
		if _, err := l.line.post(ctx, l.place, l.headed(posts[i])); err != nil {
			return err
		}
		if err := l.update(func(t *tie) { t.Parts = i + 1 }); err != nil {
			return err
		}
	}
	return l.update(func(t *tie) { t.Cursor, t.Parts = seq, 0 })
}

// headed names the author where the service cannot, and the session if the place has gone on to another.
func (l *link) headed(m Message) Message {
	var heading []string
	if now, _, err := l.threads.Get(l.place.String()); err != nil || now.Session != l.session {
		heading = append(heading, "session "+l.session)
	}
	if m.From.Name != "" && !l.line.traits.Personas {
		heading = append(heading, m.From.Name)
	}
	if heading != nil {
		m.Text = slices.Concat(Text{{Text: strings.Join(heading, " · "), Style: Bold}, {Text: "\n"}}, m.Text)
	}
	return m
}
