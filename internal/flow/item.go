package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/tool"
)

const firstRetry, slowestRetry = time.Second, time.Minute

// The marks of an attempt: its work passed, or another attempt has taken its place.
const passedKey, retriedKey = "/passed", "/retried"

// item is one item of a step, or the whole of a step that has none.
type item struct {
	*step
	number int // from 1, or 0
	live   bool
	// held says that it may go on or be recalled, but not begin.
	held bool

	scope spec.Scope
	work  spec.Work
}

func (it *item) key(attempt int) string { return chat.AttemptKey(it.ID, it.number, attempt) }

// perform returns how the item ended, now or earlier, or else its halt.
func (it *item) perform(ctx context.Context, scope spec.Scope, stands bool) (end chat.Step, err error) {
	before, earlier, err := it.Stage.Recall(it.ID, it.number)
	first := 1
	switch {
	case err != nil:
		return end, err
	case before == nil:
	case !failed(*before) || !earlier || stands:
		return *before, nil
	default:
		first = before.Attempt + 1
	}
	if !it.begun(first) {
		if it.held {
			return end, errNotStarted
		}
		if err := it.mayStart(ctx); err != nil {
			return end, err
		}
	}
	if it.number == 0 {
		it.Stage.Report(chat.Step{Name: it.ID, Status: chat.Running})
	}
	it.scope = scope
	if it.work, err = it.Work(scope); err != nil {
		end, err = chat.Step{Status: chat.Failed, Cause: err.Error(), Attempt: first}, nil
	} else {
		end, err = it.try(ctx, first)
	}
	end, err = it.excuse(end, err)
	if stop, halted := errors.AsType[*halt](err); halted && stop != errNotStarted && stop != errPaused {
		it.failFast()
	}
	if end.Item, end.Title = it.number, it.title(); err != nil {
		return end, err
	}
	cameLive := it.live && !end.Cached && (it.Kind == spec.AgentStep || it.Kind == spec.TeamStep)
	end.Show = (it.Show || it.work.Revise != "") && !cameLive // what a person approved stays in sight
	return it.conclude(end), nil
}

// excuse makes a failure of a halt that continue_on_error covers.
func (it *item) excuse(end chat.Step, err error) (chat.Step, error) {
	if stop, halted := errors.AsType[*halt](err); halted && stop.final && it.ContinueOnError {
		return failure(end, stop.cause), nil
	}
	return end, err
}

// begun reports whether an earlier process started this attempt, whose work
// may then be under way.
func (it *item) begun(attempt int) bool {
	return it.Stage.Begun(roundKey(it.key(attempt), 0)) || it.marked(it.key(attempt)+retriedKey)
}

// mark stores that something has happened which a replay must not work out anew.
func (it *item) mark(key string) error {
	_, err := it.Stage.Note(key, func() (string, error) { return "", nil })
	return err
}

func (it *item) marked(key string) bool {
	_, ok := it.Stage.Noted(key)
	return ok
}

func (it *item) title() string {
	if it.number == 0 {
		return it.work.Title
	}
	return cmp.Or(it.work.Title, fmt.Sprint("item ", it.number))
}

func (it *item) label(what string) tool.Label {
	title := it.ID
	if item := it.title(); item != "" {
		title += ": " + item
	}
	if what != "" {
		title = what + " " + title
	}
	return tool.Label{Step: it.ID, Title: title, Live: it.live}
}

// try asks for approval, and makes attempts until one succeeds or none is left.
func (it *item) try(ctx context.Context, first int) (end chat.Step, err error) {
	end.Attempt = first
	if err := it.approve(ctx, it.key(first)); err != nil {
		return end, err
	}
	if it.Checkpoint && !it.begun(first) {
		it.Stage.Checkpoint()
	}
	switch it.Kind {
	case spec.ApprovalStep, spec.OutputStep:
		end.Status, end.Text = chat.Done, it.work.Output
		return end, nil
	}
	cache, err := it.consult(ctx, first)
	if err != nil || cache.hit != nil {
		return *cmp.Or(cache.hit, &end), err
	}
	for n := first; ; n++ {
		if it.marked(it.key(n) + retriedKey) { // a merge that met a conflict then might not now
			continue
		}
		a := &attempt{item: it, key: it.key(n)}
		end, err = a.perform(ctx)
		switch end.Attempt = n; {
		case err == nil && end.Status == chat.Done:
			if end.Changes = strings.TrimSpace(end.Changes + it.leftBefore(ctx, n)); !a.kept {
				cache.keep(ctx, end)
			}
			return end, ctx.Err()
		case err != nil || end.Status == chat.Cancelled || n-first >= it.work.Retries:
			return end, err
		}
		if err = it.wait(ctx, backOff(n-first, firstRetry, slowestRetry), end.Cause); err == nil {
			err = it.mark(a.key + retriedKey)
		}
		if err != nil {
			return end, err
		}
	}
}

// leftBefore names the work that is kept of the attempts before one that succeeded.
func (it *item) leftBefore(ctx context.Context, succeeded int) (notes string) {
	for n := 1; n < succeeded; n++ {
		if place, err := it.placeOf(it.key(n), ""); err == nil && place.Isolated() {
			notes += it.Host.Tidy(ctx, place)
		}
	}
	return notes
}

func (it *item) placeOf(attempt, dir string) (chat.AgentSpec, error) {
	key, remote := it.Agent+"-"+attempt, it.work.On != ""
	place, err := it.Host.Place(it.Spec, dir, it.work.Isolate && !it.work.ReadOnly && !remote, key)
	if err != nil || !remote {
		return place, err
	}
	return it.Host.PlaceOn(place, it.work.On, key)
}

func backOff(n int, first, most time.Duration) time.Duration { return min(first<<min(n, 16), most) }

// moved tells where a command is among the workers.
func (it *item) moved(waiting bool, where string) {
	news := chat.Step{Name: it.ID, Item: it.number, Title: it.title(), Status: chat.Running, Cause: strings.TrimPrefix(where, "running ")}
	if waiting {
		news.Status = chat.Waiting
	}
	it.Stage.Report(news)
}

// wait says why the item waits, and does. What follows counts as new work.
func (it *item) wait(ctx context.Context, d time.Duration, why string) error {
	news := chat.Step{Name: it.ID, Item: it.number, Title: it.title(), Status: chat.Waiting, Cause: why, Until: time.Now().Add(d)}
	it.Stage.Report(news)
	for left := d; left > 0; left = time.Until(news.Until) {
		select {
		case <-time.After(min(left, time.Second)): // a pause need not wait for the provider
		case <-ctx.Done():
		}
		if err := it.mayStart(ctx); err != nil {
			return err
		}
	}
	it.Stage.Report(chat.Step{Name: it.ID, Item: it.number, Title: news.Title, Status: chat.Running})
	return nil
}
