package tutti

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/worktree"
)

// leftWorktree is an isolated agent's worktree. Its repo is nil if the snapshots were deleted, or the state folder moved.
type leftWorktree struct {
	path string
	repo *worktree.Repository
}

func (w leftWorktree) name() string    { return filepath.Base(w.path) }
func (w leftWorktree) session() string { return worktree.SessionOf(w.path) }

// holds says what would be lost with it, if anything.
func (w leftWorktree) holds(ctx context.Context) string {
	if w.repo == nil {
		return "may hold unmerged work: tutti has no record of it"
	}
	files, err := w.repo.Unmerged(ctx, w.path)
	switch {
	case err != nil:
		return fmt.Sprintf("may hold unmerged work: %v", err)
	case len(files) > 0:
		return "holds unmerged work: " + excerpt.Line(strings.Join(files, ", "), 80)
	}
	return ""
}

func (p *pruner) findWorktrees() {
	state, _ := filepath.EvalSymlinks(p.places.State) // it is open
	folders := namesIn(state, "worktrees")            // first: a worktree's record comes before its folder
	known := map[string]bool{}
	for _, repo := range p.repositories {
		for _, path := range repo.Worktrees() {
			// The records of a state folder that was copied or moved name the old one's worktrees.
			if filepath.Dir(path) == filepath.Join(state, "worktrees") {
				p.worktrees, known[filepath.Base(path)] = append(p.worktrees, leftWorktree{path, repo}), true
			}
		}
	}
	for _, folder := range folders {
		if name := strings.TrimSuffix(folder, ".patch"); !known[name] {
			p.worktrees, known[name] = append(p.worktrees, leftWorktree{path: filepath.Join(state, "worktrees", name)}), true
		}
	}
	slices.SortFunc(p.worktrees, func(a, b leftWorktree) int { return strings.Compare(a.path, b.path) })
}

// holdsWork says why a session's worktrees keep it, if they do.
func (p *pruner) holdsWork(ctx context.Context, session string) string {
	for _, w := range p.worktrees {
		if w.session() == session && !p.named[w.name()] {
			if work := w.holds(ctx); work != "" {
				return "its worktree " + w.name() + " " + work
			}
		}
	}
	return ""
}

// otherWorktrees takes those that are named, and those that have no session and hold no work.
func (p *pruner) otherWorktrees(ctx context.Context) error {
	ids, err := p.existing()
	if err != nil {
		return err
	}
	for _, w := range p.worktrees {
		named := p.named[w.name()] || p.named[w.session()] && p.gone[w.session()]
		stored := slices.Contains(ids, w.session())
		if stored && !named {
			continue
		}
		item := Pruning{DiskUse: DiskUse{"worktree", w.name(), worktree.Size(w.path) + worktree.Size(w.path+".patch")}}
		if p.store.InUse(w.session()) {
			item.Kept = "it is in use"
		} else if !named {
			if work := w.holds(ctx); work != "" {
				item.Kept = "it " + work
			}
		}
		p.gone[w.name()] = p.settle(item, func(item *Pruning) error {
			if stored { // so that no resume begins to use it
				log, err := p.store.Resume(w.session())
				if err != nil {
					return err
				}
				defer func() { _ = log.Close() }() // nothing was written
			}
			if w.repo == nil {
				return worktree.Erase(w.path)
			}
			branches, err := w.repo.Discard(ctx, w.path)
			if len(branches) > 0 {
				item.Note = "its commits stay on the branch " + strings.Join(branches, ", ")
			}
			return err
		})
	}
	return nil
}
