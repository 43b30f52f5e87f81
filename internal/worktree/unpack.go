package worktree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// inbox is where the replies for one worktree arrive, with what has become of them.
type inbox struct {
	child
	arrivals
	repo  *Repository
	vault vault
}

type arrivals struct {
	// Reached holds, for each parcel, the commit that the worktree has been brought to from it.
	Reached map[string]string
	Done    []string
	// Underway is a reply that is not all written out. It is finished before anything else.
	Underway string
	// Others are the branches made for commits that the worktree's own lacks.
	Others []string
}

// otherBranches returns those that were made for a worker's commits.
func (r *Repository) otherBranches(c child) []string {
	var a arrivals
	_, _ = load(r.childPath(c.Path, "arrivals"), &a) // they stay, named or not
	return a.Others
}

func (in *inbox) save() error { return save(in.repo.childPath(in.Path, "arrivals"), in.arrivals) }

// finishReply fails if the worktree holds part of a reply, and the rest cannot be written.
func (r *Repository) finishReply(ctx context.Context, c child) error {
	var a arrivals
	_, err := load(r.childPath(c.Path, "arrivals"), &a)
	if err == nil && a.Underway != "" {
		_, err = r.openInbox(ctx, c)
	}
	return err
}

// openInbox finishes what a crash or a failed write cut off. The caller holds the worktree's lock.
func (r *Repository) openInbox(ctx context.Context, c child) (*inbox, error) {
	in := &inbox{child: c, repo: r, arrivals: arrivals{Reached: map[string]string{}}}
	own, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	box, err := r.outbox(ctx, Parcel{ID: c.Start}.format())
	if err != nil {
		return nil, err
	}
	if in.vault, err = openVault(r.git, r.childPath(c.Path, "inbox"), box.format, own.shallow(), box.objects()); err != nil {
		return nil, err
	}
	if _, err := load(r.childPath(c.Path, "arrivals"), &in.arrivals); err != nil || in.Underway == "" {
		return in, err
	}
	// A git that was killed leaves its lock, and no agent works here.
	for _, lock := range []string{c.GitDir + "/index.lock", c.GitDir + "/HEAD.lock", own.commonDir + "/refs/heads/" + c.Branch + ".lock"} {
		_ = os.Remove(lock)
	}
	if _, err := in.accept(ctx, in.Underway); err != nil {
		return nil, fmt.Errorf("the worktree has only part of a worker's changes, and the rest cannot be written: %w", err)
	}
	return in, nil
}

// Unpack brings what a worker changed into the worktree that was sealed for it:
// files, index and commits. It returns what the worker could not send. A reply
// counts once, and replaces any earlier reply to the same parcel. One that is
// cut off while it is written is finished before the worktree is next used.
func (r *Repository) Unpack(ctx context.Context, spec Spec, bundle io.Reader) ([]Left, error) {
	c, unlock, err := r.holdReady(ctx, spec.Path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	in, err := r.openInbox(ctx, c)
	if err != nil {
		return nil, err
	}
	left, err := in.receive(ctx, bufio.NewReader(bundle))
	if err != nil {
		return nil, fmt.Errorf("the worker's changes cannot be used: %w", err)
	}
	return left, nil
}

func (in *inbox) receive(ctx context.Context, bundle *bufio.Reader) ([]Left, error) {
	id, err := bundleHead(bundle)
	if err != nil {
		return nil, err
	}
	if err := in.vault.readPack(ctx, bundle, "--fsck-objects"); err != nil {
		return nil, err
	}
	return in.accept(ctx, id)
}

// accept writes nothing until all of a reply has been checked.
func (in *inbox) accept(ctx context.Context, id string) ([]Left, error) {
	var note reply
	parents, err := in.vault.readNote(ctx, id, &note)
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(in.Done, id):
		return note.Left, nil
	case len(parents) == 0 || in.Reached[parents[0]] == "":
		return nil, errors.New("they are not changes to the files that were sent")
	case len(parents) > 1+maxTips || note.Head != "" && !slices.Contains(parents[1:], note.Head):
		return nil, errors.New("its commits are not as it says")
	}
	parcel := parents[0]
	d, err := in.compare(ctx, in.Reached[parcel], id)
	if err != nil {
		return nil, err
	}
	if len(parents) > 1 {
		if _, err := in.vault.run(ctx, "rev-list", "--objects", "--quiet", id, "--not", parcel); err != nil {
			return nil, err
		}
	}
	in.Underway = id
	if err := in.save(); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err = in.writeFiles(ctx, d.files); err == nil && (len(parents) > 1 || len(d.index) > 0 || in.Reached[parcel] != parcel) {
		err = in.writeHistory(ctx, parcel, note.Head, parents[1:], d.index)
	}
	if err != nil {
		return nil, err
	}
	in.Underway, in.Reached[parcel], in.Done = "", id, append(in.Done, id)
	return note.Left, in.save()
}

// difference is what takes a worktree from one commit to another. An entry that goes has no id.
type difference struct{ files, index []staged }

func (in *inbox) compare(ctx context.Context, from, to string) (d difference, err error) {
	out, err := in.vault.bounded(ctx, "diff-tree", "-r", "-z", "--no-renames", from, to, "--", filesFolder, stagedFolder)
	if err != nil {
		return d, err
	}
	var needed []string
	for pair := range slices.Chunk(records(out), 2) {
		fields := strings.Fields(pair[0]) // two modes, two ids and a letter
		if len(pair) != 2 || len(fields) != 5 {
			return d, errors.New("it has a file with no name")
		}
		e := staged{mode: fields[1]}
		if fields[4] != "D" {
			e.id = fields[3]
		}
		path, isFile := strings.CutPrefix(pair[1], filesFolder)
		if e.path = path; !isFile {
			e.stage, e.path, _ = strings.Cut(strings.TrimPrefix(path, stagedFolder), "/")
		}
		switch {
		case !ordinary(e.path) || e.path == "." || !isFile && !slices.Contains([]string{"0", "1", "2", "3"}, e.stage):
			return d, fmt.Errorf("it names %q, which is not a file of a working tree", pair[1])
		case !isFile:
			d.index = append(d.index, e)
		case e.mode != submoduleMode:
			d.files = append(d.files, e)
		}
		if e.id != "" && e.mode != submoduleMode {
			needed = append(needed, e.id)
		}
	}
	return d, in.checkContents(ctx, needed, d.files)
}

func (in *inbox) checkContents(ctx context.Context, needed []string, files []staged) error {
	sizes, err := in.vault.sizes(ctx, needed)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(needed, func(id string) bool { _, found := sizes[id]; return !found }) {
		return errors.New("the content of a file is missing")
	}
	var total int64
	for _, file := range files {
		if total += min(sizes[file.id], maxBundle+1); total > maxBundle {
			return fmt.Errorf("they are over %d GiB; have git ignore what is built", maxBundle>>30)
		}
		if file.mode == linkMode && sizes[file.id] > maxLink {
			return fmt.Errorf("the link %q is too long", file.path)
		}
	}
	return nil
}

const maxLink = 4096
