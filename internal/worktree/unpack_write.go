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
