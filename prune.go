package tutti

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/memory"
	"github.com/tutti/tutti/internal/recall"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/worktree"
)

// PruneOptions says what Prune takes. The zero value removes nothing.
type PruneOptions struct {
	// Before takes the sessions last used before then, unless something needs them.
	Before time.Time
	// Names are the ids of sessions and the names of worktrees to take whatever
	// needs them, unmerged work included. A session's worktrees go with it.
	Names []string
	// Apply removes it all. Otherwise Prune only says what it would do.
	Apply bool
}

// Pruning is something that Prune removed, would remove, or passed over.
type Pruning struct {
	DiskUse
	// Kept is why it stays, if it does, and Failed says that this is an error.
	Kept   string `json:"kept,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Note is a session's title, or the branches that keep a worktree's commits.
	Note string `json:"note,omitempty"`
}

// Prune frees disk space, in every directory's sessions; docs/disk.md has the
// rules. It may run beside anything, and may be cut off and repeated.
func (r *Runtime) Prune(ctx context.Context, opts PruneOptions, report func(Pruning)) error {
	alone := r.hubLock("prune.lock")
	defer func() { _ = alone.Close() }()
	if _, err := alone.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	p := &pruner{Runtime: r, PruneOptions: opts, index: r.index(), report: report, gone: map[string]bool{}, named: map[string]bool{}}
	p.repositories = worktree.Stored(r.environ, r.places.State)
	p.findWorktrees()
	if err := p.resolveNames(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{p.sessions, p.otherWorktrees, p.strays, p.contents, p.workers, p.shrink} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

type pruner struct {
	*Runtime
	PruneOptions
	index        *recall.Index
	report       func(Pruning)
	repositories []*worktree.Repository
	worktrees    []leftWorktree
	// named and gone hold ids of sessions and names of worktrees.
	named, gone map[string]bool
}

// errUsedSince says that a session was used while Prune was running.
var errUsedSince = errors.New("it has just been used")

// settle removes something, if this is no dry run, and reports how that went.
func (p *pruner) settle(item Pruning, remove func(*Pruning) error) (gone bool) {
	if item.Kept == "" && p.Apply {
		if err := remove(&item); errors.Is(err, store.ErrBusy) || errors.Is(err, errUsedSince) {
			item.Kept = "it is in use"
		} else if err != nil {
			item.Kept, item.Failed = err.Error(), true
		}
	}
	item.Failed = item.Failed || item.Kept != "" && p.named[item.Name]
	p.report(item)
	return item.Kept == ""
}

func (p *pruner) resolveNames() error {
	for _, name := range p.Names {
		if i := slices.IndexFunc(p.worktrees, func(w leftWorktree) bool { return name == w.name() || name == w.path }); i >= 0 {
			p.named[p.worktrees[i].name()] = true
			continue
		}
		// The start of an id will not do: the 7d of a forgotten --older-than may be one.
		session, err := p.store.Find(name)
		if errors.Is(err, ErrNoSession) || err == nil && session.ID != name {
			return Usagef("%q is no session's whole id and no worktree's name; list them with 'tutti sessions --all' and 'tutti disk', or give an age after --older-than", name)
		} else if err != nil {
			return err
		}
		p.named[session.ID] = true
	}
	return nil
}

// needed says, by session, what still needs it.
func (p *pruner) needed() (map[string]string, error) {
	origins, originsErr := memory.Open(p.places, nil).Origins()
	lessons, lessonsErr := p.store.Lessons()
	schedules, schedulesErr := p.Schedules()
	why := map[string]string{}
	for session, skill := range origins {
		why[session] = "the skill " + skill + " was learnt from it"
	}
	for _, lesson := range lessons {
		why[lesson.Session] = "'tutti learn' has yet to learn from it"
	}
	for _, s := range schedules {
		if s.Last != nil {
			why[s.Last.Session] = "it is the latest run of the schedule " + s.ID
		}
		why[s.Session] = "the schedule " + s.ID + " runs in it"
	}
	return why, errors.Join(originsErr, lessonsErr, schedulesErr)
}

func (p *pruner) sessions(ctx context.Context) error {
	all, err := p.store.List("", -1)
	if err != nil {
		return err
	}
	needed, err := p.needed()
	if err != nil {
		return err
	}
	for _, session := range slices.Backward(all) {
		if !p.named[session.ID] && !session.Updated.Before(p.Before) {
			continue
		}
		size, err := p.store.LogSize(session.ID)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		item := Pruning{DiskUse: DiskUse{"session", session.ID, size + worktree.Size(p.store.Folder(session.ID))}, Note: session.Title}
		switch _, resumes, err := p.hubWork().Get(session.ID); {
		case err != nil:
			return err
		case p.store.InUse(session.ID):
			item.Kept = "it is in use"
		case p.named[session.ID]:
		case resumes:
			item.Kept = "the hub will resume it"
		case needed[session.ID] != "":
			item.Kept = needed[session.ID]
		default:
			item.Kept = p.holdsWork(ctx, session.ID)
		}
		p.gone[session.ID] = p.settle(item, func(*Pruning) error {
			if err := p.index.Discard(ctx); err != nil {
				return err
			}
			return p.erase(p.index, session.ID, func() error {
				now, err := p.store.Find(session.ID)
				if err == nil && !now.Updated.Equal(session.Updated) {
					return errUsedSince
				}
				return err
			})
		})
	}
	return nil
}

// existing returns the sessions that are left, or in a dry run would be.
func (p *pruner) existing() ([]string, error) {
	ids, _, err := p.store.Existing()
	return slices.DeleteFunc(ids, func(id string) bool { return p.gone[id] }), err
}

func (p *pruner) strays(context.Context) error {
	_, strays, err := p.store.Existing()
	for _, id := range strays {
		folder := p.store.Folder(id)
		p.settle(Pruning{DiskUse: DiskUse{"leftover", id, worktree.Size(folder)}}, func(*Pruning) error { return os.RemoveAll(folder) })
	}
	return err
}

// contents frees the snapshots and cached results that no session needs any more.
func (p *pruner) contents(context.Context) error {
	sessions, err := p.store.List("", -1)
	if err != nil {
		return err
	}
	workedIn := func(root string) bool {
		return slices.ContainsFunc(sessions, func(s Summary) bool {
			_, inside := guard.Within(root, s.Dir)
			return inside && !p.gone[s.ID]
		})
	}
	for _, repo := range p.repositories {
		keep := worktree.Keep{Sessions: p.existing, Latest: workedIn(repo.Root()), DryRun: !p.Apply}
		for _, w := range p.worktrees {
			if p.gone[w.name()] && !p.Apply {
				keep.Without = append(keep.Without, w.path)
			}
		}
		freed, err := repo.Collect(keep)
		item := Pruning{DiskUse: DiskUse{"snapshots", repo.Root(), freed}}
		if err != nil {
			item.Kept, item.Failed = err.Error(), !errors.Is(err, worktree.ErrInUse)
		}
		if err != nil || freed > 0 {
			p.report(item)
		}
	}
	caches, err := p.store.CacheSizes()
	for _, root := range slices.DeleteFunc(slices.Sorted(maps.Keys(caches)), workedIn) {
		p.settle(Pruning{DiskUse: DiskUse{"cache", root, caches[root]}}, func(*Pruning) error {
			_, err := p.store.ClearCache(root)
			return err
		})
	}
	return err
}

// workers takes the caches of those that have stopped. One that runs tidies its own.
func (p *pruner) workers(context.Context) error {
	folders, _ := os.ReadDir(filepath.Join(p.places.State, workersFolder)) // there may be none
	for _, folder := range folders {
		dir := filepath.Join(p.places.State, workersFolder, folder.Name())
		depot, lock := worktree.OpenDepot(nil, dir), workerLock(dir)
		if !folder.IsDir() || !depot.LastUsed().Before(p.Before) {
			continue
		}
		stopped, err := lock.TryLock()
		if stopped {
			p.settle(Pruning{DiskUse: DiskUse{"worker", folder.Name(), worktree.Size(dir)}}, func(*Pruning) error { return depot.Remove() })
		}
		if err := errors.Join(err, lock.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (p *pruner) shrink(context.Context) error {
	if !p.Apply {
		return nil
	}
	err := p.store.Shrink()
	if errors.Is(err, store.ErrBusy) {
		p.report(Pruning{DiskUse: DiskUse{Kind: "sessions"}, Kept: fmt.Sprint(err, "; new sessions reuse its room")})
		return nil
	}
	return err
}
