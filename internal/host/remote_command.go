package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/remote"
	"github.com/tutti/tutti/internal/tool"
)

// DelegateCommand implements engine.Host.
func (h *Host) DelegateCommand(ctx context.Context, c tool.Command, log string, errand engine.Errand) {
	work := &remote.CommandWork{Check: c.Then, Timeout: c.Deadline, Log: log, Text: c.Text, Data: c.Check == ""}
	h.delegate(ctx, remote.Work{Command: work}, errand)
}

// Printed keeps a command's output where a local one's would be.
func (o owner) Printed(output string) {
	if c := o.work.Command; c != nil && os.MkdirAll(filepath.Dir(c.Log), 0o700) == nil {
		_ = os.WriteFile(c.Log, []byte(output), 0o600) // its result has the output too
	}
}

// RunGuestCommand does a command's job, at the place of the guest's lead.
func (h *Host) RunGuestCommand(ctx context.Context, place chat.AgentSpec) (outcome chat.Outcome, err error) {
	work := h.Guest.Work.Command
	logs := []string{filepath.Join(h.Log.Folder(), "command.log"), filepath.Join(h.Log.Folder(), "check.log")}
	defer h.showOutput(logs)()
	outcome = h.guestCommand(ctx, place, work.Text, logs[0], work.Data)
	if outcome.Status == chat.Done && work.Check != "" {
		outcome.Value, err = json.Marshal(h.guestCommand(ctx, place, work.Check, logs[1], false))
	}
	return outcome, err
}

// guestCommand has a Failure if the gate held the command back.
func (h *Host) guestCommand(ctx context.Context, place chat.AgentSpec, text, log string, data bool) chat.Outcome {
	work := h.Guest.Work.Command
	env := &tool.Env{Agent: chat.Lead, Dir: place.Dir, MaxOutput: engine.CommandOutputBytes, Data: data, Log: log, Progress: func() {}}
	job, err := h.admitGuestCommand(ctx, env, place, text)
	if err != nil {
		refusal, _ := errors.AsType[*chat.Failure](err)
		return chat.Outcome{Status: chat.Failed, Cause: err.Error(), Failure: refusal}
	}
	limited, cancel := context.WithTimeout(ctx, work.Timeout)
	defer cancel()
	outcome := job.Run(limited)
	if outcome.Status != chat.Done && limited.Err() != nil && ctx.Err() == nil {
		outcome.Status, outcome.Cause = chat.TimedOut, fmt.Sprintf("timed out after %v", work.Timeout)
	}
	outcome.Text = strings.ReplaceAll(outcome.Text, log, work.Log) // where a cut says that the rest is
	return outcome
}

func (h *Host) admitGuestCommand(ctx context.Context, env *tool.Env, place chat.AgentSpec, text string) (*tool.Job, error) {
	args, err := json.Marshal(map[string]any{"command": text, "background": true})
	for call := (engine.Call{Spec: place, Name: "bash", Args: string(args)}); err == nil; {
		result, held := h.Call(ctx, env, call)
		switch gated, ok := errors.AsType[*tool.Gated](held); {
		case ok && gated.Ask:
			call.Approved, err = h.Guest.Approve(ctx, gated.Approval)
		case ok:
			err = &chat.Failure{Kind: chat.Rejected, Message: "on a worker, " + gated.Reason}
		case held != nil:
			err = held
		case result.Job == nil:
			err = errors.New(result.Text)
		default:
			return result.Job, nil
		}
	}
	return nil, err
}

// showOutput sends the owner the ends of the logs as they grow, and more of them when it is stopped.
func (h *Host) showOutput(logs []string) (stop func()) {
	output := func(limit int) (text string) {
		for _, log := range logs {
			text += h.Output(log, limit/len(logs))
		}
		return text
	}
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for shown := ""; ; {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
			}
			if now := output(engine.CommandOutputBytes); now != shown {
				h.Guest.Print(now, false)
				shown = now
			}
		}
	})
	return func() {
		close(stopped)
		showing.Wait()
		h.Guest.Print(output(remote.MaxPrinted), true)
	}
}
