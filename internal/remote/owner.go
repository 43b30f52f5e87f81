package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/internal/worktree"
)

const (
	// lastWords is how long a job that is called off has to say what it spent and changed.
	lastWords = 5 * time.Second
	// farewell is how long a session that closes tries to tell the worker so.
	farewell = time.Second
)

// Owner is the session that a job belongs to. Its methods are called from several goroutines.
type Owner interface {
	// Record stores an event, and with it the job's place in its Remote. Show passes a live one on.
	Record(chat.Event)
	Show(chat.Event)
	// Printed replaces what is kept of a command's output.
	Printed(output string)
	// Mail returns the job's letters, and a channel that tells when those or the Terms may have changed.
	Mail() (letters []chat.Letter, changed <-chan struct{})
	Terms() Terms
	// Wants reports whether it will come back to a job that it has stopped following.
	Wants(job string) bool
	// Rest lets other work have the job's slot during wait, and then waits for one again.
	Rest(ctx context.Context, wait func() error) error

	Work(context.Context) (Work, error)
	Bundle(ctx context.Context, p worktree.Parcel, have []string) io.ReadCloser
	// Unpack may be given the same changes twice. The note says what they lack.
	Unpack(context.Context, io.Reader) (note string, err error)

	// Approve returns why a call may not run. With neither that nor an approval, the worker judges it again.
	Approve(ctx context.Context, worker string, request chat.Approval) (bool, error)
	Vet(context.Context, Use) Objection
	Fund(context.Context, chat.Need) (_ chat.Grant, release func(), err error)
}

// Follow sees to it that a job is offered to the workers with a label, and follows
// it from where at says; without a Job it is a new one. It passes how the job
// ended to finish, which must store that before it returns.
//
// If ctx ends first, the job is paused if the owner Wants it, and is called off if not.
func Follow(ctx context.Context, hub *cluster.Owner, label string, at chat.Remote, owner Owner, finish func(chat.Outcome) error) {
	f := &follower{owner: owner, hub: hub, label: label, at: at, calls: map[string]context.CancelFunc{}}
	f.at.Job = cmp.Or(at.Job, rand.Text())
	f.job = hub.Job(f.at.Job)
	outcome, err := f.see(ctx, at.Job == "")
	if err != nil {
		outcome = chat.Outcome{Status: chat.Failed, Cause: "the hub cannot run it: " + err.Error()}
	}
	if ctx.Err() == nil && finish(outcome) != nil || owner.Wants(f.at.Job) {
		f.leave(context.WithoutCancel(ctx))
		return
	}
	if err != nil && f.at.Attempt > 0 {
		f.callOff(context.WithoutCancel(ctx))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	_ = f.job.End(ctx) // or else the worker loses patience, and the hub forgets it
}

type follower struct {
	owner Owner
	hub   *cluster.Owner
	job   *cluster.Job
	label string
	at    chat.Remote
	// epoch is empty once calls are no longer answered.
	epoch       string
	shown, live int
	work        func() (Work, error)
	// missed says that the attempt's worker was said to be out of reach.
	missed bool

	answering sync.WaitGroup
	mu        sync.Mutex
	calls     map[string]context.CancelFunc // of the current attempt
}

// see follows the job whenever a worker with its label is there, and rests when none is.
func (f *follower) see(ctx context.Context, fresh bool) (outcome chat.Outcome, err error) {
	for queued := fresh; ; queued = true {
		if queued {
			err = f.awaitWorker(ctx)
		}
		if err == nil {
			outcome, err = f.follow(ctx)
		}
		if !errors.Is(err, errUnmatched) {
			return outcome, err
		}
	}
}

func (f *follower) follow(ctx context.Context) (chat.Outcome, error) {
	f.epoch = rand.Text()
	ctx, stop := context.WithCancelCause(ctx)
	defer f.answering.Wait()
	defer stop(nil)
	f.work = sync.OnceValues(func() (Work, error) { return f.owner.Work(ctx) })
	if f.at.Seq > 0 {
		if state, err := f.job.State(ctx); err != nil || !state.Offered && !state.Done {
			return chat.Outcome{Status: chat.CutOff, Cause: "the hub no longer has its job"}, err
		}
	}
	sent := map[int64]bool{}
	changed, err := f.tell(ctx, sent)
	if err == nil {
		err = f.job.Offer(ctx, f.label)
	}
	if err != nil {
		return chat.Outcome{}, err
	}
	f.answering.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-changed:
			case <-time.After(f.owner.Terms().Patience / 4):
			case <-ctx.Done():
			}
			if _, err := f.tell(ctx, sent); err != nil {
				stop(err)
			}
		}
	})
	outcome, err := f.read(ctx)
	return outcome, cmp.Or(context.Cause(ctx), err)
}

// tell sends the terms, and the letters that are new.
func (f *follower) tell(ctx context.Context, sent map[int64]bool) (changed <-chan struct{}, err error) {
	letters, changed := f.owner.Mail()
	err = f.job.Order(ctx, rand.Text(), encode(order{Here: &here{f.epoch, f.owner.Terms()}}))
	for _, l := range letters {
		if err == nil && !sent[l.ID] {
			sent[l.ID], err = true, f.job.Order(ctx, "letter "+strconv.FormatInt(l.ID, 10), encode(order{Letter: &l}))
		}
	}
	return changed, err
}

// leave pauses the attempt. If the hub is away, it goes on as after a crash.
func (f *follower) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	if f.epoch != "" {
		_ = f.job.Order(ctx, rand.Text(), encode(order{Here: &here{Terms: f.owner.Terms()}}))
	}
}

// callOff stops the attempt, and keeps its cost and its changes.
func (f *follower) callOff(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	if f.epoch = ""; f.job.Order(ctx, "stop", encode(order{Stop: true})) == nil {
		_, _ = f.read(ctx) // its end is stored already
	}
}

// read takes in reports until the current attempt's result.
func (f *follower) read(ctx context.Context) (chat.Outcome, error) {
	for news, err := range f.job.Reports(ctx, f.at.Seq) {
		if err != nil {
			return chat.Outcome{}, err
		}
		var r report
		switch current := news.Attempt == f.at.Attempt; {
		case news.Kind == cluster.Taken || news.Kind == cluster.Released && current:
			f.move(news)
		case (news.Kind == cluster.Stranded || news.Kind == cluster.Reached) && current:
			if err := f.strand(ctx, news.Kind == cluster.Stranded); err != nil {
				return chat.Outcome{}, err
			}
		case news.Kind == cluster.Done && current:
			return chat.Outcome{Status: chat.Failed, Cause: "worker " + news.Worker + " ended it with no result that can be read"}, nil
		case len(news.Body) > maxReport || json.Unmarshal(news.Body, &r) != nil:
		case current && r.Printed != "":
			f.owner.Printed(cut(r.Printed, MaxPrinted))
		case news.Kind == cluster.Live:
			if current && r.Event != nil {
				f.stream(r.Event)
			}
		case current && r.Result != nil:
			return f.conclude(ctx, *r.Result), nil
		default:
			f.take(ctx, news, r)
		}
	}
	return chat.Outcome{}, errors.New("the reports have stopped")
}

func (f *follower) record(seq uint64, e chat.Event) {
	f.at.Seq = seq
	e.Remote = new(f.at)
	f.owner.Record(e)
}

// move follows the job to a worker, or back into the queue.
func (f *follower) move(news cluster.Report) {
	f.mu.Lock()
	for _, drop := range f.calls {
		drop()
	}
	f.mu.Unlock()
	text := "running on worker " + news.Worker
	switch f.at.Worker, f.at.Attempt, f.missed = news.Worker, news.Attempt, false; {
	case news.Kind == cluster.Released:
		f.at.Worker, f.at.Attempt = "", 0
		text = fmt.Sprintf("worker %s has gone, so it waits for one with the label %q", news.Worker, f.label)
	case news.Attempt > 1:
		text = "moved to worker " + news.Worker + ", which starts it afresh"
	}
	f.record(news.Seq, chat.Event{Type: chat.RemoteMoved, Text: text})
}

func (f *follower) stream(e *chat.Event) {
	delta := e.Type == chat.TextDelta || e.Type == chat.ThinkingDelta || e.Type == chat.CallDelta
	if f.live += len(e.Text); delta && e.Text != "" && f.live <= maxLive {
		f.owner.Show(chat.Event{Type: e.Type, Text: e.Text})
	}
}

func (f *follower) take(ctx context.Context, news cluster.Report, r report) {
	switch current := news.Attempt == f.at.Attempt; {
	case plausible(r.Spent): // even by a stale attempt
		f.record(news.Seq, chat.Event{Type: chat.ProgramWorked, Usage: r.Spent})
	case !current:
	case r.Call != nil && r.Call.sound() && r.Call.Epoch == f.epoch && f.epoch != "":
		f.open(ctx, news.Worker, *r.Call)
	case r.Event != nil:
		e, ok := shown(r.Event)
		if f.shown, f.live = f.shown+len(news.Body), 0; ok && (f.shown <= maxShown || e.Type == chat.LettersDelivered) {
			f.record(news.Seq, e)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if drop := f.calls[r.Closed]; drop != nil {
		drop()
	}
}

// conclude leaves the result unrecorded, so that it is read again if the owner dies before its end is stored.
func (f *follower) conclude(ctx context.Context, r result) chat.Outcome {
	outcome := believed(r.Outcome)
	if outcome.Status != chat.Done {
		outcome.Cause = "on worker " + f.at.Worker + ": " + outcome.Cause
	}
	if !r.Changes {
		return outcome
	}
	note, err := f.unpack(ctx)
	if err != nil {
		outcome.Status, outcome.Cause = chat.Failed, cut("the changes from worker "+f.at.Worker+" cannot be used: "+err.Error(), 4*maxLine)
	} else if note != "" {
		f.record(f.at.Seq, chat.Event{Type: chat.WorkLanded, Text: cut(note, maxLine)})
	}
	return outcome
}

func (f *follower) unpack(ctx context.Context) (note string, err error) {
	changes, err := f.job.Get(ctx, f.at.Attempt, changesBlob)
	if err != nil {
		return "", err
	}
	defer func() { _ = changes.Close() }() // only read
	return f.owner.Unpack(ctx, changes)
}
