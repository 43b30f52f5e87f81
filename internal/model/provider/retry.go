package provider

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/wire"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	jitter       = 0.25
	faultRetries = 6 // about 30 s in all

	// With another model standing ready, little is worth waiting for.
	fallbackRetries  = 3
	fallbackPatience = 15 * time.Second
)

// persist makes attempts until one gives a whole reply or the budget is spent.
// Beside an error it returns the draft, perhaps empty, that no event has billed.
func (m *remote) persist(ctx context.Context, body bodyFunc, req model.Request, bill func(*wire.Draft) chat.Usage) (*wire.Draft, error) {
	limiter := m.server.limiter
	b := newBudget(m.registry.opts.Patience, req.HasFallback)
	for {
		draft := &wire.Draft{Notify: req.Notify}
		paused, err := limiter.admit(ctx)
		if err != nil {
			return draft, err
		}
		var failed *setback
		var wait time.Duration
		var final *chat.Failure
		if paused != nil {
			failed = paused.cause
			wait, final = b.join(paused)
		} else {
			failed = m.attempt(ctx, body, draft)
			if failed != nil && ctx.Err() == nil {
				// A limit that is not waited out pauses nobody: it may be this
				// model's alone, and the fallback may share its provider.
				if wait, final = b.retry(failed); final == nil && isCongestion(failed.Kind) {
					limiter.pause(failed, wait)
				}
			}
			limiter.release()
			if failed == nil {
				return draft, nil
			}
		}
		if ctx.Err() != nil {
			return draft, ctx.Err()
		}
		if final != nil {
			if req.HasFallback {
				final.Message = strings.TrimSuffix(final.Message, orFallBack)
			}
			return draft, final
		}
		event := chat.Event{Type: chat.Retrying, Failure: new(failed.Failure), Retry: b.describe(failed.Kind, wait)}
		if draft.Begun {
			event.Usage = new(bill(draft))
		}
		req.Notify(event)
		if err := sleep(ctx, wait); err != nil {
			return &wire.Draft{}, err
		}
	}
}

// isCongestion tells what passes with time from what suggests a fault.
func isCongestion(kind chat.FailureKind) bool {
	return kind == chat.RateLimited || kind == chat.Overloaded
}

// budget is what one reply may spend on retries.
type budget struct {
	patience, waited time.Duration
	hasFallback      bool
	retries, faults  int // faults counts the retries that were not for congestion
}

func newBudget(patience time.Duration, hasFallback bool) *budget {
	if hasFallback {
		patience = min(patience, fallbackPatience)
	}
	return &budget{patience: patience, hasFallback: hasFallback}
}

// limit is the number of the last retry, if failures of this kind go on.
func (b *budget) limit(kind chat.FailureKind) int {
	switch {
	case b.hasFallback:
		return fallbackRetries
	case isCongestion(kind): // enough that patience runs out first
		return b.faults + faultRetries + 1 + int(float64(b.patience)/(float64(maxBackoff)*(1-jitter)))
	}
	return b.retries - b.faults + faultRetries
}

// retry returns the wait before the next attempt, or why there is none.
func (b *budget) retry(failed *setback) (time.Duration, *chat.Failure) {
	left, stated := b.patience-b.waited, !failed.ResetAt.IsZero()
	asked := max(time.Until(failed.ResetAt), 0)
	switch {
	case !failed.Retryable:
		return 0, failed.final("")
	case asked > left:
		return 0, failed.final(resetNote(failed.ResetAt))
	case b.retries >= b.limit(failed.Kind) || left <= 0:
		return 0, failed.final(fmt.Sprintf("gave up after %d attempts", b.retries+1))
	}
	streak := b.retries - b.faults
	if !isCongestion(failed.Kind) {
		streak = b.faults
		b.faults++
	}
	wait := asked
	if !stated || streak >= faultRetries { // a server that keeps saying "soon" is not believed for ever
		wait = max(asked, min(backoff(streak), left))
	}
	b.retries++
	b.waited += wait
	return wait, nil
}

// join returns the wait for a pause that another agent's request began.
func (b *budget) join(p *pause) (time.Duration, *chat.Failure) {
	wait := time.Until(p.until)
	if b.waited += wait; b.waited > b.patience {
		return 0, p.cause.final(resetNote(p.until))
	}
	return wait, nil
}

func (b *budget) describe(kind chat.FailureKind, wait time.Duration) *chat.Retry {
	return &chat.Retry{Attempt: max(b.retries, 1), Max: b.limit(kind), DelayMS: wait.Round(time.Millisecond).Milliseconds()}
}

func resetNote(at time.Time) string {
	return fmt.Sprintf("no request can be sent until %s (in %v)", at.Local().Format("2006-01-02 15:04:05 MST"), time.Until(at).Round(time.Second))
}

func backoff(streak int) time.Duration {
	base := min(firstBackoff<<min(streak, 10), maxBackoff)
	return time.Duration(float64(base) * (1 + jitter*(2*rand.Float64()-1)))
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
