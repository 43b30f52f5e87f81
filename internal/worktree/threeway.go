package worktree

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ConflictError says that changes do not fit the files as they are now, and
// that nothing was changed.
type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string {
	const most = 20
	names := strings.Join(e.Files[:min(len(e.Files), most)], ", ")
	if len(e.Files) > most {
		names += " and others"
	}
	return "conflicting changes in " + names + "; no file was changed"
}

// plan works out what a tree would hold after some changes, without writing to it.
type plan struct {
	repo      *Repository
	top       string
	blobs     *blobs
	disk      map[string]entry
	want      map[string]version
	conflicts []string
	left      []Left
}

// look reads the paths that the plan has not seen yet.
func (p *plan) look(ctx context.Context, paths []string) error {
	paths = slices.DeleteFunc(paths, func(file string) bool { _, seen := p.disk[file]; return seen })
	found, err := p.repo.readFiles(ctx, p.top, paths, nil)
	for i, file := range paths {
		p.disk[file], p.want[file] = found[i], found[i].Version
	}
	return err
}

// add merges changes into the plan. arrivals, if set, lists the files that are
// new in the tree, where a missing file may have been renamed to.
func (p *plan) add(ctx context.Context, changes []change, arrivals func() ([]change, error)) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		switch {
		case !ordinary(c.Path):
			p.left = append(p.left, Left{c.Path, "it is git's own"})
		case c.opaque():
			p.left = append(p.left, leftOpaque(c.Path))
		default:
			return false
		}
		return true
	})
	if err := p.look(ctx, pathsOf(changes)); err != nil {
		return err
	}
	todo := map[string]change{}
	for _, c := range changes {
		todo[c.Path] = c
	}
	if err := p.followTheirRenames(ctx, changes, todo); err != nil {
		return err
	}
	if arrivals != nil {
		if err := p.followOurRenames(ctx, todo, arrivals); err != nil {
			return err
		}
	}
	for file, c := range todo {
		merged, clean, err := p.merge(ctx, c.From, p.want[file], c.To)
		if err != nil {
			return err
		}
		if clean {
			p.want[file] = merged
		} else {
			p.conflicts = append(p.conflicts, file)
		}
	}
	return nil
}

// followTheirRenames moves the tree's own edits along with a file that the changes rename.
func (p *plan) followTheirRenames(ctx context.Context, changes []change, todo map[string]change) error {
	disputed := func(c change) bool { return !c.To.exists() && !p.want[c.Path].same(c.From) }
	if !slices.ContainsFunc(changes, disputed) {
		return nil
	}
	files, err := p.repo.summarise(ctx, changes)
	for _, f := range files {
		if f.Status == Renamed && disputed(todo[f.From]) && !p.want[f.Path].exists() {
			todo[f.Path] = change{Path: f.Path, From: todo[f.From].From, To: todo[f.Path].To}
			p.want[f.Path], p.want[f.From] = p.want[f.From], version{}
			if !p.want[f.Path].exists() { // deleted here, or renamed to something else
				p.conflicts = append(p.conflicts, f.From, f.Path)
			}
			delete(todo, f.From)
		}
	}
	return err
}

// followOurRenames sends the change of a file to the name that the tree has given it.
func (p *plan) followOurRenames(ctx context.Context, todo map[string]change, arrivals func() ([]change, error)) error {
	var missing []change
	for file, c := range todo {
		if c.From.exists() && c.To.exists() && !p.want[file].exists() {
			missing = append(missing, change{Path: file, From: c.From})
		}
	}
	if len(missing) == 0 {
		return nil
	}
	arrived, err := arrivals()
	if err != nil {
		return err
	}
	arrived = slices.DeleteFunc(arrived, func(c change) bool { _, taken := todo[c.Path]; return taken })
	files, err := p.repo.summarise(ctx, append(missing, arrived...))
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.Status == Renamed {
			todo[f.Path] = todo[f.From]
			delete(todo, f.From)
		}
	}
	return p.look(ctx, slices.Collect(maps.Keys(todo)))
}

// merge returns ours with the change from base to theirs, if that is clear.
func (p *plan) merge(ctx context.Context, base, ours, theirs version) (merged version, clean bool, err error) {
	plain := func(v version) bool { return v.exists() && v.Mode.IsRegular() }
	switch {
	case ours.same(theirs):
		return ours, true, nil
	case !plain(base) || !plain(ours) || !plain(theirs):
		return theirs, ours.same(base), nil
	}
	merged = ours
	if theirs.executable() != base.executable() {
		merged.Mode &^= 0o111
		if theirs.executable() {
			merged.Mode |= 0o100 | merged.Mode&0o044>>2 // for those who may read it
		}
	}
	switch base.ID {
	case ours.ID:
		merged.ID = theirs.ID
	case theirs.ID:
	default:
		if ours.ID != theirs.ID {
			return p.mergeLines(ctx, base, merged, theirs)
		}
	}
	return merged, true, nil
}

func (p *plan) mergeLines(ctx context.Context, base, ours, theirs version) (merged version, clean bool, err error) {
	scratch, err := os.MkdirTemp(p.repo.private, "tmp_")
	if err != nil {
		return ours, false, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	args := []string{"merge-file", "--stdout", "--quiet"}
	for _, v := range []version{ours, base, theirs} {
		data, err := p.blobs.get(v.ID)
		if err != nil || bytes.IndexByte(data, 0) >= 0 {
			return ours, false, err
		}
		file := filepath.Join(scratch, string(v.ID))
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return ours, false, err
		}
		args = append(args, file)
	}
	text, err := p.repo.inPrivate().run(ctx, args...)
	if conflicts := exitStatus(err); conflicts > 0 && conflicts < 128 {
		return ours, false, nil
	} else if err != nil {
		return ours, false, err
	}
	ours.ID, err = p.repo.objects.Put(text)
	return ours, true, err
}

// steps returns the writes that carry the plan out, or a ConflictError.
func (p *plan) steps() ([]change, error) {
	var steps []change
	var deleted []string
	for file, want := range p.want {
		if have := p.disk[file].Version; !have.same(want) {
			steps = append(steps, change{Path: file, From: have, To: want})
			if !want.exists() {
				deleted = append(deleted, file)
			} else if !have.exists() && p.blocked(file) {
				p.conflicts = append(p.conflicts, file)
			}
		}
	}
	if conflicts := slices.Concat(p.conflicts, aliases(p.disk, deleted)); len(conflicts) > 0 {
		slices.Sort(conflicts)
		return nil, &ConflictError{slices.Compact(conflicts)}
	}
	slices.SortFunc(steps, byPath)
	return steps, nil
}

// blocked reports whether something that stays is in the way of a new file: a
// file or link above it, or a folder with files in its place.
func (p *plan) blocked(file string) bool {
	goes := func(other string) bool { return p.disk[other].Version.exists() && !p.want[other].exists() }
	for folder := range ancestors(file) {
		if goes(folder) || p.want[folder].exists() {
			return !goes(folder)
		}
	}
	err := inFolder(p.top, file, false, func(dir *os.Root, name string) error {
		if info, err := dir.Lstat(name); err != nil || !info.IsDir() {
			return err
		}
		return filepath.WalkDir(filepath.Join(p.top, file), func(at string, d fs.DirEntry, err error) error {
			if other, _ := inside(p.top, at); err == nil && !d.IsDir() && !goes(other) {
				return fs.ErrExist
			}
			return err
		})
	})
	return unlessMissing(err) != nil
}
