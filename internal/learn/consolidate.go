package learn

import (
	"context"
	_ "embed" // for the instructions
	"errors"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

//go:embed consolidation.md
var consolidating string

// consolidate shortens the notes that have outgrown their share of a prompt.
func (l *Learner) consolidate(ctx context.Context) error {
	for _, scope := range l.Home.Overgrown() {
		before, err := l.Home.Read(scope)
		if err != nil {
			return err
		}
		var reply struct{ Notes []string }
		err = l.ask(ctx, "consolidate "+excerpt.Digest(before), consolidating, func(room int) (string, error) {
			if len(before) > room {
				return "", fmt.Errorf("%w: they are too long for the trainer", errUnusable)
			}
			return chat.Frame("notes", before), nil
		}, &reply)
		// A reply that keeps next to nothing has more likely lost the notes than shortened them.
		if size := len(strings.Join(reply.Notes, "")); err == nil && (size < len(before)/50 || size >= len(before)) {
			err = errUnusable
		}
		if err == nil {
			err = l.Home.Replace(scope, before, reply.Notes)
		}
		switch _, requested := errors.AsType[*chat.Failure](err); {
		case requested || ctx.Err() != nil:
			return err
		case err != nil:
			l.tell("%s was not shortened: %v", l.Home.Path(scope), err)
		default:
			l.tell("shortened %s", l.Home.Path(scope))
		}
	}
	return nil
}
