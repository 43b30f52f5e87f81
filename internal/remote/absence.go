package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
)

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

// strand says when the job's worker goes out of reach and comes back. It returns
// errUnmatched if the job is in the queue with no worker left to take it.
func (f *follower) strand(ctx context.Context, stranded bool) error {
	if f.at.Attempt == 0 {
		if !stranded {
			return nil
		}
		if state, err := f.job.State(ctx); err != nil || state.Worker != "" || state.Done { // the news may be old
			return err
		}
		return errUnmatched
	}
	if stranded == f.missed {
		return nil
	}
	text := "worker " + f.at.Worker + " is back"
	if f.missed = stranded; stranded {
		text = fmt.Sprintf("worker %s is out of reach, so it waits for that or another with the label %q", f.at.Worker, f.label)
	}
	f.record(f.at.Seq, chat.Event{Type: chat.RemoteMoved, Text: text})
	return nil
}
