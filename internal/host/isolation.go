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
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/worktree"
)

// listBytes bounds a list of files in a report.
const listBytes = 1500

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
	return worktree.Spec{Owner: spec.From, Path: spec.Root, Branch: "tutti/" + filepath.Base(spec.Root), Copy: h.Settings.Worktree.Copy}
}

// Prepare implements engine.Host.
func (h *Host) Prepare(ctx context.Context, env *tool.Env, spec chat.AgentSpec) error {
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
	if h.Settings.Worktree.Setup == "" {
		return nil
	}
	workspace, err := h.lock.Workspace(spec.Root)
	if err != nil {
		return err
	}
	workspace.Confine(env, h.level(false))
	args, err := json.Marshal(map[string]string{"command": h.Settings.Worktree.Setup})
	if err != nil {
		return err
	}
	result, _ := h.redacted(h.shell.Tool().Run(ctx, env, string(args))) // which turns an error into a result
	if result.Job != nil {                                              // it outlasted bash.timeout
		outcome := result.Job.Run(ctx)
		result.Text, result.Failed = outcome.Text+"\n"+outcome.Cause, outcome.Status != chat.Done
	}
	if result.Failed {
		return errors.New("worktree.setup failed:\n" + result.Text)
	}
	return nil
}

// Land implements engine.Host.
func (h *Host) Land(ctx context.Context, agent string, spec chat.AgentSpec, asked bool) (string, error) {
	tree := h.worktree(spec)
	kept := fmt.Sprintf(`kept in %s; jobs with action "merge" applies it`, spec.Root)
	keep := h.mode() == gate.Read || h.Settings.Worktree.Merge == "patch" && !asked
	if keep || len(h.bounds.Deny) > 0 { // a command, or a run under other rules, may have changed what the gate would not let through
		switch patch, changes, err := h.repo.Patch(ctx, tree); {
		case err != nil && !errors.Is(err, worktree.ErrNoWorktree):
			return "", fmt.Errorf("%w. Its work is %s", err, kept)
		case h.denied(changes) != nil:
			return "", fmt.Errorf("a rule denies changing %s, so nothing was merged. Its work is kept in %s", list(h.denied(changes)), spec.Root)
		case keep && patch != "":
			return fmt.Sprintf("Not merged yet: %s. Its work is %s. The patch is %s.", list(filesOf(changes)), kept, h.show(patch)), nil
		}
	}
	applied, err := h.tracker.Merge(ctx, agent, tree)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		patch, _, _ := h.repo.Patch(ctx, tree) // only a help: the worktree has it all
		return "", fmt.Errorf("conflict in %s, so nothing was merged. Its work is kept in %s, and as a patch in %s. "+
			`Make the change yourself from the patch, or remove what conflicts and call jobs with action "merge"`,
			list(conflict.Files), spec.Root, h.show(patch))
	}
	report := "Nothing was left to merge."
	switch {
	case errors.Is(err, worktree.ErrNoWorktree): // it was merged just before a crash
	case err != nil:
		return "", fmt.Errorf("%w. Its work is %s", err, kept)
	case len(applied.Files) > 0:
		report = "Merged " + list(applied.Files) + "."
	}
	var earlier worktree.Receipt
	if len(applied.Files) == 0 { // a crash may have come between a merge and its report
		if earlier, _ = h.repo.Receipt(tree); len(earlier.Merged) > 0 {
			report = "Merged earlier: " + list(earlier.Merged) + "."
		}
	}
	var left []string
	for _, l := range applied.Left {
		left = append(left, fmt.Sprintf("%s (%s)", l.Path, l.Why))
	}
	if left != nil {
		report += " Not merged: " + list(left) + "."
	}
	note := h.Tidy(ctx, spec)
	if len(earlier.Branches) > 0 {
		note = " Its commits are kept on branch " + list(earlier.Branches) + "."
	}
	return report + note, nil
}

func (h *Host) denied(changes worktree.Changes) (paths []string) {
	for _, file := range changes.Files {
		for _, path := range []string{file.Path, file.From} {
			if path != "" && h.gate.Denied(h.Places.Root, filepath.Join(h.Places.Root, path), true) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// show copies a patch to where agents can read it, and returns that path.
func (h *Host) show(patch string) string {
	readable := filepath.Join(h.Log.Folder(), filepath.Base(patch))
	data, err := os.ReadFile(patch)
	if err == nil {
		err = os.WriteFile(readable, data, 0o600)
	}
	if err != nil {
		return "a file that could not be written"
	}
	return readable
}

// Tidy implements engine.Host.
func (h *Host) Tidy(ctx context.Context, spec chat.AgentSpec) (note string) {
	kept, err := h.repo.Remove(context.WithoutCancel(ctx), h.worktree(spec))
	switch {
	case err != nil:
		return fmt.Sprintf(" The worktree %s could not be removed: %v.", spec.Root, err)
	case len(kept.Unmerged) > 0:
		return fmt.Sprintf(" The worktree %s is kept for %s.", spec.Root, list(kept.Unmerged))
	}
	if h.lock.Release(spec.Root); len(kept.Branches) > 0 {
		return " Its commits are kept on branch " + list(kept.Branches) + "."
	}
	return ""
}

func filesOf(changes worktree.Changes) (paths []string) {
	for _, file := range changes.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func list(items []string) string {
	all := strings.Join(items, ", ")
	if len(all) <= listBytes {
		return all
	}
	return fmt.Sprintf("%s… (%d in all)", excerpt.Head(all, listBytes), len(items))
}
