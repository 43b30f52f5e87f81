package provider

import (
	"context"
	"sync"
	"time"
)

// After a pause, requests start rampGap apart. Each one that the server accepts
// shortens the gap by a tenth, until there is none.
const rampGap = 200 * time.Millisecond

// limiter paces every request to one provider.
type limiter struct {
	interval  time.Duration // between starts, from the user's limit
	slots     chan struct{} // nil if any number may run at once
	turnstile chan struct{} // held by the request that is next to start

	mu        sync.Mutex
	paused    *pause
	ramp      time.Duration
	lastStart time.Time
}

// pause is a time in which nobody sends, because one request met congestion.
type pause struct {
	until time.Time
	cause *setback
}

func newLimiter(e Endpoint) *limiter {
	l := &limiter{turnstile: make(chan struct{}, 1)}
	if e.RequestsPerMinute > 0 {
		l.interval = time.Minute / time.Duration(e.RequestsPerMinute)
	}
	if e.MaxConcurrent > 0 {
		l.slots = make(chan struct{}, e.MaxConcurrent)
	}
	return l
}

// admit waits for the caller's turn, after which it must call release. If the
// provider is paused it returns the pause instead: whether that is worth
// waiting for is each caller's own decision.
func (l *limiter) admit(ctx context.Context) (*pause, error) {
	if err := acquire(ctx, l.slots); err != nil {
		return nil, err
	}
	paused, err := l.awaitStart(ctx)
	if paused != nil || err != nil {
		l.release()
	}
	return paused, err
}

func (l *limiter) awaitStart(ctx context.Context) (*pause, error) {
	if paused, wait := l.tryStart(false); wait == 0 {
		return paused, nil
	}
	if err := acquire(ctx, l.turnstile); err != nil {
		return nil, err
	}
	defer func() { <-l.turnstile }()
	for {
		paused, wait := l.tryStart(true)
		if wait == 0 {
			return paused, nil
		}
		if err := sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// tryStart returns a pause, or a wait, or neither if the request starts now.
// While requests are being spaced, only the first in the queue can start.
func (l *limiter) tryStart(first bool) (*pause, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, gap := time.Now(), max(l.interval, l.ramp)
	if l.paused != nil && now.Before(l.paused.until) {
		return l.paused, 0
	}
	if gap > 0 && !first {
		return nil, gap
	}
	if wait := gap - now.Sub(l.lastStart); gap > 0 && !l.lastStart.IsZero() && wait > 0 {
		return nil, wait
	}
	l.lastStart = now
	return nil, 0
}

func (l *limiter) release() {
	if l.slots != nil {
		<-l.slots
	}
}

func (l *limiter) pause(cause *setback, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(d); l.paused == nil || until.After(l.paused.until) {
		l.paused = &pause{until, cause}
	}
	l.ramp = min(rampGap, max(d, l.ramp)) // a short pause needs no long ramp
}

// accepted notes that the server took a request.
func (l *limiter) accepted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ramp -= l.ramp / 10; l.ramp < time.Millisecond {
		l.ramp = 0
	}
}

func acquire(ctx context.Context, semaphore chan struct{}) error {
	if err := ctx.Err(); err != nil || semaphore == nil {
		return err
	}
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
