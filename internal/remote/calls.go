package remote

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/tutti/tutti/internal/chat"
)

// report waits out an absent hub. If it fails all the same, the attempt is over.
func (v *Visit) report(r report) {
	if err := v.lease.Report(v.life, encode(r)); err != nil {
		v.stop(err)
	}
}

// call waits for the owner's answer. A refusal is a *chat.Failure.
func (v *Visit) call(ctx context.Context, c call) (_ answer, id string, err error) {
	if c.ID = rand.Text(); len(encode(c)) > maxReport-maxLine {
		return answer{}, "", fmt.Errorf("a call of over %d MiB cannot be put to the job's owner", maxReport>>20)
	}
	v.mu.Lock()
	v.answers[c.ID] = nil
	v.mu.Unlock()
	defer func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.answers, c.ID)
	}()
	for {
		v.mu.Lock()
		a, epoch, changed := v.answers[c.ID], v.here.Epoch, v.changed
		v.mu.Unlock()
		switch {
		case a != nil && a.Refusal != nil:
			return *a, c.ID, a.Refusal
		case a != nil:
			return *a, c.ID, nil
		case epoch != c.Epoch:
			c.Epoch = epoch
			v.report(report{Call: &c})
		}
		select {
		case <-changed:
		case <-ctx.Done():
			v.report(report{Closed: c.ID})
			return answer{}, c.ID, ctx.Err()
		}
	}
}

// Approve is the owner's.
func (v *Visit) Approve(ctx context.Context, request chat.Approval) (bool, error) {
	a, _, err := v.call(ctx, call{Approval: &request})
	return a.Approved, err
}

// Vet is the owner's.
func (v *Visit) Vet(ctx context.Context, tool, args, dir string) (Objection, error) {
	a, _, err := v.call(ctx, call{Use: &Use{Tool: tool, Args: args, Dir: dir, Root: v.Checkout.Root}})
	return a.Objection, err
}

// Fund waits until the owner's budget covers a request. Call settle with what that cost.
func (v *Visit) Fund(ctx context.Context, need chat.Need) (_ chat.Grant, settle func(*chat.Usage), err error) {
	a, id, err := v.call(ctx, call{Need: &need})
	return a.Grant, func(spent *chat.Usage) { v.report(report{Closed: id, Spent: spent}) }, err
}

// Spend reports a cost that settle will not.
func (v *Visit) Spend(spent *chat.Usage) { v.report(report{Spent: spent}) }

// Tell sends an event for the owner to store, if it is of a kind that it takes.
func (v *Visit) Tell(e chat.Event) {
	if e, ok := shown(&e); ok {
		v.report(report{Event: &e})
	}
}

// Print sends a command's output so far. All but the last may be lost.
func (v *Visit) Print(output string, last bool) {
	switch {
	case output == "":
	case last:
		v.report(report{Printed: output})
	default:
		v.lease.Live(encode(report{Printed: output}))
	}
}

// Stream sends a live event.
func (v *Visit) Stream(e chat.Event) {
	v.lease.Live(encode(report{Event: &chat.Event{Type: e.Type, Text: e.Text}}))
}
