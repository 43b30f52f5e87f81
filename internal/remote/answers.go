package remote

import (
	"context"
	"errors"

	"github.com/tutti/tutti/internal/chat"
)

// open answers a worker's call in the background, unless that is under way.
func (f *follower) open(ctx context.Context, worker string, c call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.calls[c.ID] != nil || len(f.calls) >= maxOpenCalls {
		return
	}
	ctx, drop := context.WithCancel(ctx)
	f.calls[c.ID] = drop
	f.answering.Go(func() {
		defer drop()
		f.serve(ctx, worker, c)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.calls, c.ID)
	})
}

func (f *follower) serve(ctx context.Context, worker string, c call) {
	var (
		a       = answer{Call: c.ID}
		err     error
		release func()
	)
	switch {
	case c.Begin:
		a.Work = new(Work)
		*a.Work, err = f.work()
	case c.Fetch != nil:
		err = f.send(ctx, c.ID, c.Fetch.Have)
	case c.Approval != nil:
		request := *c.Approval // whose Args stay whole, or a person would approve what they have not seen
		request.Tool, request.Dir = cut(request.Tool, maxLine), cut(request.Dir, maxLine)
		request.Reason, request.Patch = cut(request.Reason, maxLine), cut(request.Patch, maxText)
		a.Approved, err = f.owner.Approve(ctx, worker, request)
	case c.Use != nil:
		a.Objection = f.owner.Vet(ctx, *c.Use)
	case c.Need != nil:
		a.Grant, release, err = f.owner.Fund(ctx, *c.Need)
	}
	if failure, ok := errors.AsType[*chat.Failure](err); ok {
		a.Refusal = failure
	} else if err != nil {
		a.Refusal = &chat.Failure{Kind: chat.Rejected, Message: err.Error()}
	}
	if ctx.Err() == nil {
		_ = f.job.Order(ctx, "answer "+c.ID, encode(order{Answer: &a})) // what stops this stops the follower too
	}
	if release != nil {
		<-ctx.Done()
		release()
	}
}

func (f *follower) send(ctx context.Context, name string, have []string) error {
	work, err := f.work()
	if err != nil {
		return err
	}
	bundle := f.owner.Bundle(ctx, work.Parcel, have)
	return errors.Join(f.job.Put(ctx, name, bundle), bundle.Close())
}
