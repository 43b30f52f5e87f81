package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// CommandOutputBytes bounds the output of a command that no model called, unless that is data.
const CommandOutputBytes = 32 << 10

// Command starts a person's command as a job of the lead's. The error may be a *tool.Gated.
func (e *Engine) Command(ctx context.Context, command string, unlock, approved bool) error {
	call := Call{Spec: e.Overview().Lead.Spec, Approved: approved, ByPerson: true}
	args := map[string]any{"command": command, "detach": true, "unlock": unlock}
	return e.command(ctx, chat.Lead, call, args, false, func(handle string, job chat.JobSpec) turn.Input {
		job.Title, job.Deadline = command, e.cfg.DetachedDeadline
		return turn.Command{Key: handle, Spec: job}
	})
}

// command takes a command that no model called through the gate, as a call of
// the bash tool, and returns once its job is stored.
func (e *Engine) command(ctx context.Context, agent string, call Call, args map[string]any, data bool, input func(handle string, job chat.JobSpec) turn.Input) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	call.Name, call.Args = "bash", string(encoded)
	e.Inspect(func(s *turn.State) { call.Grants = s.Grants })
	handle := "command-" + rand.Text()[:10]
	env := &tool.Env{Agent: agent, Dir: call.Spec.Dir, MaxOutput: CommandOutputBytes, Data: data, Log: e.logPath(handle), Progress: func() {}}
	result, err := e.cfg.Host.Call(ctx, env, call)
	switch {
	case err != nil:
		return err
	case result.Job == nil:
		return errors.New(result.Text)
	}
	return e.admitCommand(handle, result.Job, input(handle, chat.JobSpec{Kind: result.Job.Kind, Log: env.Log}))
}

// admitCommand has a job run once the input that starts it is stored.
func (e *Engine) admitCommand(handle string, job *tool.Job, start turn.Input) error {
	e.commands.Store(handle, job)
	err := e.Do(start)
	if _, declined := e.commands.LoadAndDelete(handle); declined {
		e.runJob(handle, job)
	}
	return err
}

// startCommand runs such a command once its job is stored. Other jobs are run
// by the goroutine of their call.
func (w *writer) startCommand(handle string) {
	if job, ok := w.commands.LoadAndDelete(handle); ok {
		w.workers.Go(func() { w.runJob(handle, job.(*tool.Job)) })
	}
}
