package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
)

// lookEvery is how often a job makes sure that its worker is there, or in the queue that some worker has its label.
const lookEvery = 2 * time.Second

var errUnmatched = errors.New("no worker has the label")

// Unmatched says that no worker could take a job with a label now, or is empty.
func Unmatched(ctx context.Context, hub *cluster.Owner, label string) string {
	workers, err := hub.Workers(ctx)
	if err != nil || slices.ContainsFunc(workers, func(w cluster.WorkerInfo) bool { return w.Takes(label) }) {
		return ""
	}
	return fmt.Sprintf("no worker with the label %q is connected, so it waits for one until its deadline", label)
}

func (f *follower) awaitWorker(ctx context.Context) error {
	text := Unmatched(ctx, f.hub, f.label)
	if f.record(f.at.Seq, chat.Event{Type: chat.RemoteMoved, Text: text}); text == "" {
		return nil
	}
	return f.owner.Rest(ctx, func() error {
		_, err := f.hub.Await(ctx, f.label)
		return err
	})
}

// watch says when the job's worker goes out of reach and comes back. It returns
// errUnmatched once the job is in the queue with no worker left to take it.
func (f *follower) watch(ctx context.Context) error {
	for tick, missed := time.Tick(lookEvery), ""; ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		f.recording.Lock()
		at := f.recorded
		f.recording.Unlock()
		if at.Attempt == 0 {
			if f.deserted(ctx) {
				return errUnmatched
			}
			continue
		}
		workers, err := f.hub.Workers(ctx)
		there := slices.ContainsFunc(workers, func(w cluster.WorkerInfo) bool { return w.Name == at.Worker && w.Connected })
		switch {
		case err != nil:
		case !there && missed != at.Worker:
			missed = at.Worker
			f.remark(at.Attempt, fmt.Sprintf("worker %s is out of reach, so it waits for that or another with the label %q", at.Worker, f.label))
		case there && missed == at.Worker:
			missed = ""
			f.remark(at.Attempt, "worker "+at.Worker+" is back")
		}
	}
}

func (f *follower) deserted(ctx context.Context) bool {
	if Unmatched(ctx, f.hub, f.label) == "" {
		return false
	}
	state, err := f.job.State(ctx)
	return err == nil && state.Worker == "" && !state.Done
}

// remark records a text, unless the job has moved on from that attempt.
func (f *follower) remark(attempt int, text string) {
	f.recording.Lock()
	defer f.recording.Unlock()
	if f.recorded.Attempt == attempt {
		f.owner.Record(chat.Event{Type: chat.RemoteMoved, Remote: new(f.recorded), Text: text})
	}
}
