package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// remoteCommand has a worker run a flow's command. Here it is a shell job, which
// a crash cuts off; the next one follows the same job on the workers, if that is still there.
func (s *stage) remoteCommand(ctx context.Context, key string, c tool.Command) (chat.Outcome, error) {
	c.Deadline = s.deadline(c.Deadline, false)
	for {
		var at chat.Remote
		outcome, err := s.job(ctx, key, func(k turn.Keyed) error {
			if noted, _ := s.Noted(key + remoteKey); json.Unmarshal([]byte(noted), &at) != nil && k.Unasked && c.Check == "" {
				return tool.ErrCutOff
			}
			handle := "command-" + rand.Text()[:10]
			r := &commandErrand{asker: asker{engine: s.Engine, op: s.op}, stage: s, key: key, command: c, log: s.logPath(handle), at: at, mail: make(chan struct{}, 1)}
			// The worker keeps the time of each command. This also bounds the wait for a free slot.
			job := chat.JobSpec{Kind: chat.ShellJob, Title: c.Title, Key: key, Step: c.Step, Check: c.Check, Log: r.log, Deadline: s.cfg.Deadline + 2*c.Deadline}
			return s.admitCommand(handle, &tool.Job{Run: r.run}, turn.StepCommand{Op: s.op, Handle: handle, Job: job})
		})
		switch {
		case err != nil:
		case outcome.Failure != nil:
			err = &tool.Gated{Approval: chat.Approval{Reason: outcome.Failure.Message}}
		case outcome.Status != chat.CutOff || ctx.Err() != nil:
		case at.Job != "": // it was gone, and is repeated if a local one would be
			continue
		default:
			err = tool.ErrCutOff
		}
		return outcome, err
	}
}

// remoteKey ends the key of the note that says how far a command has come on the workers.
const remoteKey = "/remote"

// commandErrand implements Errand for a command.
type commandErrand struct {
	asker
	stage    *stage
	key, log string
	command  tool.Command
	mail     chan struct{}
	life     context.Context
	// unserved ends life when no worker has had the label for the command's whole timeout.
	unserved *time.Timer

	mu       sync.Mutex
	at       chat.Remote
	changes  string
	referred bool // and so a refusal is stored already
}

func (r *commandErrand) run(ctx context.Context) chat.Outcome {
	life, stop := context.WithCancel(ctx)
	defer stop()
	r.life, r.unserved = life, time.AfterFunc(r.command.Deadline, stop)
	r.unserved.Stop()
	defer r.unserved.Stop()
	r.engine.cfg.Host.DelegateCommand(life, r.command, r.log, r)
	// This counts only if neither Return nor the end of ctx has said otherwise.
	return chat.Outcome{Status: chat.TimedOut, Text: r.engine.cfg.Host.Output(r.log, CommandOutputBytes), Cause: fmt.Sprintf(
		"timed out: no worker with the label %q took it within %v; 'tutti workers' lists them", r.command.Place.On, r.command.Deadline)}
}

// Standing has no job once that is stopped: like a local command, it does not outlast its session.
func (r *commandErrand) Standing() model.Standing {
	standing := r.asker.Standing()
	r.mu.Lock()
	defer r.mu.Unlock()
	if standing.Spec = r.command.Place; r.life.Err() == nil {
		standing.Remote = r.at
	}
	return standing
}

func (r *commandErrand) Record(e chat.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch r.at = *e.Remote; e.Type {
	case chat.WorkLanded:
		r.changes = e.Text
	case chat.RemoteMoved:
		at, _ := json.Marshal(r.at)                                                        // it always encodes
		_ = r.engine.Do(turn.StepNote{Op: r.op, Key: r.key + remoteKey, Text: string(at)}) // a runner that has stopped cancels its jobs
		waiting := r.at.Attempt == 0
		if r.unserved.Stop(); e.Text == "" {
			return
		}
		if r.command.Moved(waiting, e.Text); waiting {
			r.unserved.Reset(r.command.Deadline)
		}
	}
}

func (r *commandErrand) Refer(ctx context.Context, request chat.Approval, ask bool) (bool, error) {
	approved, err := r.asker.Refer(ctx, request, ask)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.referred = err != nil; !approved {
		signal(r.mail) // the mode may have changed
	}
	return approved, err
}

func (r *commandErrand) Mail() ([]chat.Letter, <-chan struct{}) { return nil, r.mail }

func (r *commandErrand) Fund(context.Context, chat.Need) (chat.Grant, func(), error) {
	return chat.Grant{}, nil, errors.New("a command has no model")
}

func (r *commandErrand) Rest(_ context.Context, wait func() error) error { return wait() }

func (r *commandErrand) Show(chat.Event) {}

func (r *commandErrand) Return(outcome chat.Outcome) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var inputs []turn.Input
	text, refusal := r.command.Text, outcome.Failure
	if check := new(chat.Outcome); json.Unmarshal(outcome.Value, check) == nil {
		text, refusal = r.command.Then, check.Failure
	}
	if refusal != nil && !r.referred {
		args, _ := json.Marshal(map[string]string{"command": text}) // a text always encodes
		inputs = append(inputs, turn.StepGated{Op: r.op, Key: r.key, Approval: chat.Approval{Tool: "bash", Args: string(args), Reason: refusal.Message}})
	}
	job := r.stage.keyed(r.key).Job
	if r.at, outcome.Changes = (chat.Remote{}), r.changes; job == nil { // the flow has ended
		return nil
	}
	return r.engine.Do(append(inputs, turn.StepNote{Op: r.op, Key: r.key + remoteKey}, turn.End{Job: job.ID, Outcome: outcome})...)
}
