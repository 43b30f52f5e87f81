package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/tool"
)

const description = "Run a bash command in the working directory; returns stdout and stderr, the middle cut if long. " +
	"Each call is a new shell (cd and variables do not persist) with no stdin or terminal. " +
	"A slow command with no timeout becomes a background job. Use background or detach rather than &."

type input struct {
	Command    string  `json:"command"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"Seconds until it is killed"`
	Background bool    `json:"background,omitempty" jsonschema:"Return a job id at once. For long builds and tests"`
	Detach     bool    `json:"detach,omitempty" jsonschema:"Like background, but your turn does not wait for it. For servers"`
	Unlock     bool    `json:"unlock,omitempty" jsonschema:"Ask to run outside the sandbox, after it blocked this command"`
}

// limit is the call's own timeout, or zero. The cap keeps it from overflowing.
func (in input) limit() time.Duration {
	const year = 365 * 24 * time.Hour
	return time.Duration(min(in.Timeout, year.Seconds()) * float64(time.Second))
}

func (in input) job(deadline time.Duration, run func(context.Context) chat.Outcome) *tool.Job {
	return &tool.Job{Kind: chat.ShellJob, Title: excerpt.Line(in.Command, 80), Detached: in.Detach, Deadline: deadline, Run: run}
}

// Tool returns the bash tool.
func (s *Shell) Tool() tool.Tool {
	return tool.New("bash", description, chat.Writes, func(ctx context.Context, env *tool.Env, in input) (tool.Result, error) {
		switch {
		case strings.TrimSpace(in.Command) == "":
			return tool.Result{}, errors.New("command is empty; give a bash command to run")
		case strings.ContainsRune(in.Command, 0):
			return tool.Result{}, errors.New(`command holds a NUL byte, so it did not run; make one with printf '\0'`)
		case in.Timeout < 0:
			return tool.Result{}, errors.New("timeout is negative, so the command did not run; give seconds or leave it out")
		case in.Background || in.Detach:
			return s.background(*env, in), nil
		}
		return s.foreground(ctx, *env, in)
	})
}

// background starts nothing yet: a command must not run before its job is stored.
func (s *Shell) background(env tool.Env, in input) tool.Result {
	return tool.Result{Job: in.job(in.limit(), func(ctx context.Context) chat.Outcome {
		p, err := s.start(ctx, env, in.Command)
		if err != nil {
			return chat.Outcome{Status: chat.Failed, Cause: err.Error()}
		}
		return p.outcome(ctx)
	})}
}

func (s *Shell) foreground(ctx context.Context, env tool.Env, in input) (tool.Result, error) {
	p, err := s.start(ctx, env, in.Command)
	if err != nil {
		return tool.Result{}, err
	}
	wait := s.timeout
	if in.limit() > 0 {
		wait = min(in.limit(), s.longestWait)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-p.done:
	case <-ctx.Done():
		p.stop(errInterrupted)
	case <-timer.C:
		if wait != in.limit() {
			text, _ := p.output.text(fmt.Sprintf("[still running after %v, so it goes on as a background job]", wait))
			return tool.Result{Text: text, Job: in.job(max(in.limit()-wait, 0), p.outcome)}, nil
		}
		p.stop(fmt.Errorf("timed out after %v", wait))
	}
	<-p.done
	return p.result(), nil
}

var errInterrupted = errors.New("interrupted")

// result is what a finished foreground command tells the model.
func (p *process) result() tool.Result {
	var note string
	switch {
	case p.stopped != nil:
		note = fmt.Sprintf("[%v: the command had started and was killed, so it may have had effects]", p.stopped)
	case p.failure != nil:
		note = strings.TrimSpace(fmt.Sprintf("[%v]\n%s", p.failure, p.explanation()))
	}
	text, whole := p.output.text(note)
	result := tool.Result{Text: text, Failed: note != "", Exited: p.stopped == nil}
	if whole {
		result.Stored = func() { _ = os.Remove(p.output.log.path) } // a stray log harms nothing
	}
	return result
}

// explanation is a note on a failure that the command's confinement may have caused.
func (p *process) explanation() string {
	if p.explain == nil || p.failure == nil || p.stopped != nil {
		return ""
	}
	text, _ := p.output.text("")
	if note := p.explain(text); note != "" {
		return "[" + excerpt.Ends(note, p.output.limit/2) + "]"
	}
	return ""
}

// outcome waits for the process on behalf of a job.
func (p *process) outcome(ctx context.Context) chat.Outcome {
	select {
	case <-p.done:
	case <-ctx.Done():
		p.stop(errInterrupted)
		<-p.done
	}
	if p.asData && p.stopped == nil && p.failure == nil {
		text, whole := p.output.dataText()
		return chat.Outcome{Status: chat.Done, Text: text, Cut: !whole}
	}
	text, _ := p.output.text(p.explanation())
	for _, err := range []error{p.stopped, p.failure} {
		if err != nil {
			return chat.Outcome{Status: chat.Failed, Cause: err.Error(), Text: text}
		}
	}
	return chat.Outcome{Status: chat.Done, Text: text}
}
