package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard/gate"
	"github.com/tutti/tutti/internal/worktree"
)

// listBytes bounds a list of files in a report.
const listBytes = 1500

// remedies say what to do about work that is kept, and about a conflict.
type remedies struct{ kept, conflict string }

var (
	forAgents = remedies{`; jobs with action "merge" applies it`, `Make the change yourself from the patch, or remove what conflicts and call jobs with action "merge"`}
	forSteps  = remedies{"", "A retry, or resuming the flow, does the step afresh on the new files"}
)

func (r remedies) whereKept(spec chat.AgentSpec) string {
	return "Its work is kept in " + spec.Root + r.kept
}

// Land implements engine.Host.
func (h *Host) Land(ctx context.Context, agent string, spec chat.AgentSpec, asked bool) (string, error) {
	return h.land(ctx, agent, spec, asked, forAgents)
}

// LandStep implements flow.Host.
func (h *Host) LandStep(ctx context.Context, agent string, spec chat.AgentSpec) (report string, kept bool, err error) {
	report, err = h.land(ctx, agent, spec, false, forSteps)
	_, gone := os.Lstat(spec.Root)
	return report, gone == nil, err
}

func (h *Host) land(ctx context.Context, agent string, spec chat.AgentSpec, asked bool, remedy remedies) (string, error) {
	if err := h.foreign(spec); err != nil {
		return "", err
	}
	defer h.hold(spec)()
	if report, err := h.holdBack(ctx, spec, asked, remedy); report != "" || err != nil {
		return report, err
	}
	tree := h.worktree(spec)
	applied, err := h.tracker.Merge(ctx, agent, tree)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		patch, _, _ := h.repo.Patch(ctx, tree) // only a help: the worktree has it all
		return "", fmt.Errorf("conflict in %s, so nothing was merged. Its work is kept in %s, and as a patch in %s. %s",
			list(conflict.Files), spec.Root, h.show(patch), remedy.conflict)
	}
	if err != nil && !errors.Is(err, worktree.ErrNoWorktree) { // that one was merged just before a crash
		return "", fmt.Errorf("%w. %s", err, remedy.whereKept(spec))
	}
	var earlier worktree.Receipt
	if len(applied.Files) == 0 { // a crash may have come between a merge and its report
		earlier, _ = h.repo.Receipt(tree)
	}
	note := h.Tidy(ctx, spec)
	return mergeReport(applied, earlier) + cmp.Or(branchNote(earlier.Branches), note), nil
}

// holdBack says why work must stay in its worktree, if it must: as a report if
// the settings want it so, as an error if a rule does. A command, or a run under
// other rules, may have changed what the gate would not let through.
func (h *Host) holdBack(ctx context.Context, spec chat.AgentSpec, asked bool, remedy remedies) (string, error) {
	keep := h.mode() == gate.Read || h.Settings.Worktree.Merge == "patch" && !asked
	if !keep && len(h.bounds.Deny) == 0 {
		return "", nil
	}
	patch, changes, err := h.repo.Patch(ctx, h.worktree(spec))
	switch denied := h.denied(changes); {
	case err != nil && !errors.Is(err, worktree.ErrNoWorktree):
		return "", fmt.Errorf("%w. %s", err, remedy.whereKept(spec))
	case denied != nil:
		return "", fmt.Errorf("a rule denies changing %s, so nothing was merged. Its work is kept in %s", list(denied), spec.Root)
	case keep && patch != "":
		return fmt.Sprintf("Not merged yet: %s. %s. The patch is %s.", list(filesOf(changes)), remedy.whereKept(spec), h.show(patch)), nil
	}
	return "", nil
}

func mergeReport(applied worktree.Applied, earlier worktree.Receipt) string {
	report := "Nothing was left to merge."
	switch {
	case len(applied.Files) > 0:
		report = "Merged " + list(applied.Files) + "."
	case len(earlier.Merged) > 0:
		report = "Merged earlier: " + list(earlier.Merged) + "."
	}
	if len(applied.Left) > 0 {
		report += " Not merged: " + listLeft(applied.Left) + "."
	}
	return report
}

func listLeft(left []worktree.Left) string {
	var items []string
	for _, l := range left {
		items = append(items, fmt.Sprintf("%s (%s)", l.Path, l.Why))
	}
	return list(items)
}

func (h *Host) denied(changes worktree.Changes) (paths []string) {
	for _, file := range changes.Files {
		for _, path := range []string{file.Path, file.From} {
			if path != "" && h.gate.Load().Denied(h.Places.Root, filepath.Join(h.Places.Root, path), true) {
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
	if h.foreign(spec) != nil {
		return ""
	}
	kept, err := h.repo.Remove(context.WithoutCancel(ctx), h.worktree(spec))
	switch {
	case err != nil:
		return fmt.Sprintf(" The worktree %s could not be removed: %v.", spec.Root, err)
	case len(kept.Unmerged) > 0:
		return fmt.Sprintf(" The worktree %s is kept for %s.", spec.Root, list(kept.Unmerged))
	}
	h.lock.Release(spec.Root)
	return branchNote(kept.Branches)
}

func branchNote(branches []string) string {
	if len(branches) == 0 {
		return ""
	}
	return " Its commits are kept on branch " + list(branches) + "."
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
