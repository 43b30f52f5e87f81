package host

import (
	"context"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/tool"
)

type runner = func(context.Context, *tool.Env, string) (tool.Result, error)

// watchingGit tells the person and the model when a locked command leaves git
// something to run. It takes nothing back, since the person may have done it meanwhile.
func (h *Host) watchingGit(run runner) runner {
	return func(ctx context.Context, env *tool.Env, args string) (tool.Result, error) {
		workspace, err := h.lock.Workspace(env.Spec.Root)
		if err != nil {
			return tool.Result{}, err
		}
		gained := workspace.WatchGit()
		notice := func() string {
			names := gained()
			if names == nil {
				return ""
			}
			text := "while a command ran, git gained " + list(names) + ", which it may run outside Repo Lock"
			h.Warn(text + "; check that before you next use git")
			return "\n" + chat.Notice("Tell the user: "+text+".")
		}
		result, err := run(ctx, env, args)
		if result.Job == nil {
			result.Text += notice()
			return result, err
		}
		runJob := result.Job.Run
		result.Job.Run = func(ctx context.Context) chat.Outcome {
			outcome := runJob(ctx)
			if text := notice(); !env.Data { // which a program reads
				outcome.Text += text
			}
			return outcome
		}
		return result, err
	}
}
