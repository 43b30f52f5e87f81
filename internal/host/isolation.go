package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/worktree"
)

// isolate moves an agent that is about to start into a worktree of its own.
func (h *Host) isolate(spec chat.AgentSpec, key string) (chat.AgentSpec, error) {
	if err := h.repo.Check(); err != nil {
		return spec, fmt.Errorf("cannot isolate: %w. Or leave isolate out", err)
	}
	below, inside := guard.Within(spec.Root, spec.Dir)
	if !inside {
		return spec, fmt.Errorf("the cwd of an isolated sub-agent must be inside %s", spec.Root)
	}
	worktrees, err := h.worktrees()
	spec.From, spec.Root = spec.Root, filepath.Join(worktrees, h.Log.ID()+"-"+key)
	spec.Dir = filepath.Join(spec.Root, below)
	return spec, err
}

// original returns the file of the repository that a file in a worktree stands
// for, and any other path as it is.
func (h *Host) original(path string) string {
	if worktrees, err := h.worktrees(); err == nil {
		if below, inside := guard.Within(worktrees, path); inside {
			_, file, _ := strings.Cut(below, string(filepath.Separator))
			return filepath.Join(h.Places.Root, file)
		}
	}
	return path
}

func (h *Host) worktree(spec chat.AgentSpec) worktree.Spec {
	tree := worktree.Spec{Owner: spec.From, Path: spec.Root, Branch: "tutti/" + filepath.Base(spec.Root)}
	if spec.On == "" { // such files often hold secrets, and stay on this machine
		tree.Copy = h.Settings.Worktree.Copy
	}
	return tree
}

// foreign refuses a worktree that a fork knows of only from its original's log.
func (h *Host) foreign(spec chat.AgentSpec) error {
	if strings.HasPrefix(filepath.Base(spec.Root), h.Log.ID()+"-") {
		return nil
	}
	return errors.New("that worktree belongs to the session that this one was forked from; start a new sub-agent")
}

// Prepare implements engine.Host.
func (h *Host) Prepare(ctx context.Context, env *tool.Env, spec chat.AgentSpec) error {
	if err := h.foreign(spec); err != nil {
		return err
	}
	tree := h.worktree(spec)
	if _, err := h.repo.Prepare(ctx, tree); err != nil {
		return err
	}
	if h.repo.HasBaseline(tree) {
		return nil
	}
	if err := makeDir(spec.Root, spec.Dir); err != nil { // git leaves out a folder that is empty or ignored
		return err
	}
	if err := h.setUp(ctx, env, spec); err != nil {
		return err
	}
	return h.repo.Baseline(ctx, tree)
}

func makeDir(root, dir string) error {
	within, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	below, _ := guard.Within(root, dir)
	return errors.Join(within.MkdirAll(below, 0o777), within.Close())
}

// setUp runs worktree.setup. A person wrote or trusted it, so it skips the
// gate, but not Repo Lock.
func (h *Host) setUp(ctx context.Context, env *tool.Env, spec chat.AgentSpec) error {
	if h.Settings.Worktree.Setup == "" || spec.On != "" { // a worker runs it there
		return nil
	}
	workspace, err := h.lock.Workspace(spec.Root)
	if err != nil {
		return err
	}
	workspace.Confine(env, level(h.mode(), false))
	args, err := json.Marshal(map[string]string{"command": h.Settings.Worktree.Setup})
	if err != nil {
		return err
	}
	bash, err := h.tool("bash")
	if err != nil {
		return err
	}
	if h.Guest != nil { // whose owner is not the worker's person
		call := gate.Call{Tool: bash.ToolSpec, Args: string(args), Dir: env.Dir, Root: spec.Root, Paths: workspace.Paths(lock.Locked)}
		for _, rule := range h.Guest.Own.Deny {
			if h.gate.Load().Matches(ctx, rule, call) {
				return fmt.Errorf("the worker's rule %s denies worktree.setup", rule)
			}
		}
	}
	result, _ := h.redacted(bash.Run(ctx, env, string(args))) // which turns an error into a result
	if result.Job != nil {                                    // it outlasted bash.timeout
		outcome := result.Job.Run(ctx)
		result.Text, result.Failed = outcome.Text+"\n"+outcome.Cause, outcome.Status != chat.Done
	}
	if result.Failed {
		return errors.New("worktree.setup failed:\n" + result.Text)
	}
	return nil
}
