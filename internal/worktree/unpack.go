package worktree

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	// Underway is a reply that is being written out. It is finished before anything else.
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

// openInbox finishes what a crash cut off. The caller holds the worktree's lock.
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
	_, err = in.accept(ctx, in.Underway)
	return in, err
}

// Unpack brings what a worker changed into the worktree that was sealed for it:
// files, index and commits. It returns what the worker could not send. A reply
// counts once, and replaces any earlier reply to the same parcel.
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
	if in.Underway = ""; err == nil {
		in.Reached[parcel], in.Done = id, append(in.Done, id)
	}
	return note.Left, errors.Join(err, in.save())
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

// writeFiles ends the same however much of it was done before.
func (in *inbox) writeFiles(ctx context.Context, files []staged) error {
	if len(files) == 0 {
		return nil
	}
	base, err := in.repo.baseline(in.Path)
	if err != nil {
		return err
	}
	var writes []staged
	var unknown []string
	for _, file := range files {
		if _, listed := base.Files[file.path]; !listed {
			unknown = append(unknown, file.path)
		}
	}
	if err := in.repo.note(ctx, in.Path, unknown); err != nil { // so that they are merged even if they are ignored
		return err
	}
	tree := &edit{plan: plan{top: in.Path}}
	for _, file := range files {
		if file.id != "" {
			writes = append(writes, file)
		} else if err := inFolder(in.Path, file.path, false, removeFile); err != nil && !gone(err) {
			return fmt.Errorf("%s: %w", file.path, err)
		} else {
			tree.prune(file.path)
		}
	}
	return in.vault.stream(ctx, lines(idsOf(writes)), func(from *bufio.Reader) error {
		for _, file := range writes {
			var size int64
			if _, err := fmt.Fscanf(from, file.id+" blob %d\n", &size); err != nil {
				return fmt.Errorf("%s has no content: %w", file.path, err)
			}
			err := inFolder(in.Path, file.path, true, func(dir *os.Root, name string) error { return replaceFile(dir, name, file.mode, from, size) })
			if err != nil {
				return fmt.Errorf("%s: %w", file.path, err)
			}
			if _, err := from.Discard(1); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch", "--buffer")
}

// removeFile leaves a folder that has taken the file's place.
func removeFile(dir *os.Root, name string) error {
	if info, err := dir.Lstat(name); err != nil || info.IsDir() {
		return err
	}
	return dir.Remove(name)
}

// replaceFile never writes into what is there, which may be a link.
func replaceFile(dir *os.Root, name, mode string, content io.Reader, size int64) error {
	if !removeEmpty(dir, name) {
		if err := unlessMissing(dir.Remove(name)); err != nil {
			return err
		}
	}
	if mode == linkMode {
		var target strings.Builder
		if _, err := io.CopyN(&target, content, size); err != nil {
			return err
		}
		return dir.Symlink(target.String(), name)
	}
	permissions := fs.FileMode(0o666)
	if mode == "100755" {
		permissions = 0o777
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

// writeHistory moves the worktree's branch to head, gives each other tip a
// branch, and changes the index. Only the objects of these enter the repository.
func (in *inbox) writeHistory(ctx context.Context, parcel, head string, tips []string, index []staged) error {
	want, none := slices.Clone(tips), strings.Repeat("0", len(parcel))
	var removed, added strings.Builder
	for _, e := range index {
		if e.id == "" {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", none, e.path)
			continue
		}
		if fmt.Fprintf(&added, "%s %s %s\t%s\x00", e.mode, e.id, e.stage, e.path); e.mode != submoduleMode {
			want = append(want, e.id)
		}
	}
	sent, err := in.vault.readNote(ctx, parcel, &label{})
	if err != nil {
		return err
	}
	own, err := in.repo.locate(ctx)
	if err != nil {
		return err
	}
	git, err := in.repo.inCommon(own).disarmed(ctx)
	if err != nil {
		return err
	}
	pack, to := io.Pipe()
	go func() { _ = to.CloseWithError(in.vault.writePack(ctx, to, want, sent)) }()
	if err := errors.Join(git.pipe(ctx, pack, nil, "unpack-objects", "-q"), pack.Close()); err != nil {
		return err
	}
	for _, tip := range tips {
		if tip == head {
			continue
		}
		if err := in.keep(ctx, git, tip); err != nil {
			return err
		}
	}
	// An earlier reply may have moved it. A name of zeros deletes it, as it was before the first commit.
	if err := in.move(ctx, git, in.Branch, cmp.Or(head, strings.Join(sent, ""), none)); err != nil {
		return err
	}
	if git, err = in.repo.in(in.tree()).disarmed(ctx); err != nil {
		return err
	}
	return git.pipe(ctx, strings.NewReader(removed.String()+added.String()), nil, "update-index", "-z", "--index-info")
}

// keep puts a commit on a branch, whose name the worker has no say in.
func (in *inbox) keep(ctx context.Context, git call, tip string) error {
	branch := in.Branch + "-" + tip[:8]
	if !slices.Contains(in.Others, branch) {
		in.Others = append(in.Others, branch)
	}
	if err := in.save(); err != nil {
		return err
	}
	return in.move(ctx, git, branch, tip)
}

func (in *inbox) move(ctx context.Context, git call, branch, commit string) error {
	return in.repo.runHolding(ctx, branchesLock, git, "update-ref", "--no-deref", "refs/heads/"+branch, commit)
}
