package tutti

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/host"
	"github.com/tutti/tutti/internal/remote"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/worktree"
)

func (w *Worker) depot() *worktree.Depot {
	return worktree.OpenDepot(worktree.NewGit(w.runtime.environ, w.dir), w.dir)
}

// sweep removes what a worker of this name left when it was killed, and caches that have long been idle.
func (w *Worker) sweep(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.depot().Sweep(ctx); err != nil && ctx.Err() == nil {
			w.opts.Session.Warn("removing old checkouts: " + err.Error())
		}
		select {
		case <-time.After(24 * time.Hour):
		case <-ctx.Done():
		}
	}
}

// work does one attempt at a job. Unless it returns an error, the job is done.
func (w *Worker) work(ctx context.Context, lease *cluster.Lease) error {
	_, err := remote.Serve(ctx, lease, w.depot(), func(ctx context.Context, visit *remote.Visit) chat.Outcome {
		outcome, err := w.host(ctx, visit)
		if err != nil {
			outcome.Status, outcome.Cause = Failed, err.Error()
		}
		return outcome
	})
	return err
}

// host runs a job as a session with a store of its own, which goes with the checkout.
func (w *Worker) host(ctx context.Context, visit *remote.Visit) (outcome chat.Outcome, err error) {
	r := &Runtime{environ: w.runtime.environ, open: &sync.Map{}}
	guest := &host.Guest{Visit: visit}
	if guest.Own, err = w.ownSettings(visit.Checkout.Scratch); err != nil {
		return outcome, fmt.Errorf("the worker's settings: %w", err)
	}
	dir, err := visit.Dir()
	if err != nil {
		return outcome, err
	}
	if r.places, err = config.Locate(r.getenv, dir); err != nil {
		return outcome, err
	}
	r.places.Root = visit.Checkout.Root
	if r.store, err = store.Open(visit.Checkout.Scratch); err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, r.store.Close()) }()
	opts := SessionOptions{guest: guest, Attended: true, OneTurn: true, ModelOptional: true}
	if agent := visit.Work.Agent; agent != nil {
		opts.Model, opts.Effort, opts.Profile = agent.Model, agent.Effort, agent.Profile
	}
	v := &visitor{guest: guest, asks: map[string]context.CancelFunc{}, letters: map[int64]int64{}}
	for {
		if v.Session, err = r.Start(opts); err != nil {
			return outcome, err
		}
		outcome, err = v.sit(ctx, opts.Resume != nil)
		if !errors.Is(err, ErrClosed) || !w.pause(ctx, visit) {
			return outcome, err
		}
		opts.Resume = &Summary{ID: v.ID(), Dir: dir}
	}
}

// pause waits for an owner to open its session again. A drain does not wait for that.
func (w *Worker) pause(ctx context.Context, visit *remote.Visit) (back bool) {
	defer context.AfterFunc(w.draining, func() { visit.Abandon("its worker stopped while the session was closed") })()
	return visit.Pause(ctx)
}

// ownSettings are read as if in an empty project, so that nothing in a checkout counts.
func (w *Worker) ownSettings(scratch string) (Config, error) {
	places := w.runtime.places
	places.Root = filepath.Join(scratch, "nowhere")
	places.Dir = places.Root
	if err := os.MkdirAll(places.Root, 0o700); err != nil {
		return Config{}, err
	}
	opts := w.opts.Session
	opts.Warn = func(string) {} // it said so when it started
	return settings(places, opts)
}
