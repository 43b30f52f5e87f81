package engine

import (
	"context"

	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

// setupOutputBytes bounds what an owner is shown of a set-up command that failed.
const setupOutputBytes = 4 << 10

func (e *Engine) prepare(ctx context.Context, action turn.Prepare, activity *activity) {
	env := &tool.Env{
		Agent: action.Agent, Dir: action.Spec.Root, MaxOutput: setupOutputBytes, Log: e.logPath(action.Agent + "-setup"), Progress: activity.mark,
	}
	done := turn.Prepared{Op: action.Op}
	if err := e.cfg.Host.Prepare(ctx, env, action.Spec); err != nil {
		done.Problem = err.Error()
	}
	e.report(done)
}

func (e *Engine) land(ctx context.Context, action turn.Land) {
	report, err := e.cfg.Host.Land(ctx, action.Agent, action.Spec, false)
	if err != nil {
		report = err.Error()
	}
	e.report(turn.Landed{Op: action.Op, Report: report, Failed: err != nil})
}
