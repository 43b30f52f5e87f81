package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// runningJobs are the jobs that tools run, as opposed to sub-agents.
type runningJobs struct {
	byCall sync.Map // of *runningJob, until the call's goroutine takes it up
	byID   sync.Map // of *runningJob, until it ends
}

type runningJob struct {
	id     string
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// stopped is the cause with which a job's context ends.
type stopped struct{ turn.StopJob }

func (s stopped) Error() string { return s.Cause }

func (r *runningJobs) admit(ctx context.Context, start turn.StartJob) {
	j := &runningJob{id: start.Job}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	r.byCall.Store(start.Call, j)
	r.byID.Store(start.Job, j)
}

func (r *runningJobs) stop(stop turn.StopJob) {
	if j, ok := r.byID.Load(stop.Job); ok {
		j.(*runningJob).cancel(stopped{stop})
	}
}

// runJob runs what a call left behind, or stops it if the machine declined it.
func (e *Engine) runJob(call string, job *tool.Job) {
	admitted, ok := e.jobs.byCall.LoadAndDelete(call)
	if !ok {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		job.Run(ctx)
		return
	}
	j := admitted.(*runningJob)
	outcome := job.Run(j.ctx)
	if stop, ok := errors.AsType[stopped](context.Cause(j.ctx)); ok {
		outcome = chat.Outcome{Status: stop.Status, Cause: stop.Cause, Text: outcome.Text}
	}
	j.cancel(nil)
	e.jobs.byID.Delete(j.id)
	e.report(turn.End{Job: j.id, Outcome: outcome})
}

func (e *Engine) deadline(asked time.Duration, detached bool) time.Duration {
	switch {
	case asked > 0:
		return asked
	case detached:
		return e.cfg.DetachedDeadline
	}
	return e.cfg.Deadline
}
