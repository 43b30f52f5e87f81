package worktree

import (
	"context"
	"slices"
)

// Changes are what one agent changed, or several whose commands ran at once.
type Changes struct {
	Agents []string `json:"agents"`
	Files  []File   `json:"files"`
	// Patch is a unified diff. A file is in it more than once if somebody else
	// changed it between these agents' changes.
	Patch string `json:"patch"`
	// Left are changed files whose contents were not kept.
	Left []Left `json:"left,omitempty"`
}

// Diff returns a session's changes that are not undone, in the order in which
// the agents first wrote. Of a running turn it shows what is recorded so far,
// and it waits for one that has ended to be stored.
func (r *Repository) Diff(ctx context.Context, session string) ([]Changes, error) {
	if err := r.ensure(); err != nil {
		return nil, err
	}
	leave, err := r.use(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	changes, err := r.history(session).standing(ctx)
	if err != nil {
		return nil, err
	}
	var groups [][]change
	for _, c := range changes {
		i := slices.IndexFunc(groups, func(g []change) bool { return slices.Equal(g[0].Agents, c.Agents) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	var all []Changes
	for _, group := range groups {
		described, err := r.describe(ctx, group)
		if err != nil {
			return nil, err
		}
		if described.Agents = group[0].Agents; len(described.Files)+len(described.Left) > 0 {
			all = append(all, described)
		}
	}
	return all, nil
}

// standing returns the changes of the turns that are not undone.
func (h history) standing(ctx context.Context) (all []change, err error) {
	running, unlock, err := h.watch(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	undone, err := h.undone()
	if err != nil {
		return nil, err
	}
	turns := h.turns()
	if running != nil && running.turn == turns { // it is continued, and its journal has it all
		turns--
	}
	if _, all, err = h.changesOf(1, turns, undone); err != nil {
		return nil, err
	}
	if running != nil && running.turn > turns {
		all = append(all, running.changes...)
	}
	return all, nil
}

// changesOf returns the turns from first to last that are not undone, and their changes.
func (h history) changesOf(first, last int, undone undoings) (turns []int, all []change, err error) {
	for n := first; n <= last; n++ {
		if !undone.has(n) {
			var changes []change
			if _, err := load(h.turnPath(n), &changes); err != nil {
				return nil, nil, err
			}
			turns, all = append(turns, n), append(all, changes...)
		}
	}
	return turns, all, nil
}

func (r *Repository) describe(ctx context.Context, changes []change, patchFlags ...string) (all Changes, err error) {
	places := map[string]int{}
	for _, layer := range layers(changes) {
		files, err := r.summarise(ctx, layer)
		if err != nil {
			return all, err
		}
		for _, f := range files {
			if i, again := places[f.Path]; again {
				all.Files[i].add(f)
			} else {
				places[f.Path], all.Files = len(all.Files), append(all.Files, f)
			}
		}
		patch, err := r.compare(ctx, layer, append(patchFlags, "--patch")...)
		if err != nil {
			return all, err
		}
		all.Patch += patch
		for _, c := range layer {
			if c.opaque() {
				all.Left = append(all.Left, leftOpaque(c.Path))
			}
		}
	}
	return all, nil
}

func (f *File) add(later File) {
	f.Added, f.Removed, f.Binary = f.Added+later.Added, f.Removed+later.Removed, f.Binary || later.Binary
	if later.Status == Deleted || f.Status == Deleted {
		f.Status, f.From = later.Status, later.From
	}
}
