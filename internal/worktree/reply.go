package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxTips bounds the branches that come back from one checkout.
const maxTips = 64

// reply is the note of a commit that a worker sends back. Its parents are the
// parcel, and then the commits that the agent left its branches at.
type reply struct {
	// Round makes each reply a commit of its own.
	Round string
	// Head is the checkout's HEAD, if that has moved.
	Head string
	Left []Left
}

// doings is what a reply holds.
type doings struct {
	reply
	gone, written []string
	tips          []string
	// index counts if restaged, and here says which of its objects exist.
	restaged bool
	index    []staged
	here     map[string]int64
}

// Pack returns a bundle for [Repository.Unpack] of all that has changed since
// the baseline.
func (c *Checkout) Pack(ctx context.Context) (io.ReadCloser, error) {
	d, err := c.fileChanges(ctx)
	if err != nil {
		return nil, err
	}
	bundle, err := c.packAll(ctx, d)
	if err != nil && ctx.Err() == nil { // the files still count
		d.Left = append(d.Left, Left{".git", "it is damaged, so any commits in it are lost"})
		bundle, err = c.pack(ctx, d)
	}
	if err != nil {
		return nil, fmt.Errorf("packing the changes: %w", err)
	}
	return bundle, nil
}

func (c *Checkout) fileChanges(ctx context.Context) (d doings, err error) {
	w, err := c.repo.work(ctx, c.child())
	if err != nil {
		return d, err
	}
	changed := pathsOf(w.changes)
	for _, left := range w.left {
		// A large file or a control file is for the owner's merge to hold back.
		if ordinary(left.Path) && w.base.knows(left.Path) && !slices.Contains(w.now.Nested, left.Path) {
			changed = append(changed, left.Path)
		} else {
			d.Left = append(d.Left, left)
		}
	}
	for _, file := range changed {
		if !w.now.Files[file].Version.exists() {
			d.gone = append(d.gone, file)
		} else if readable(c.Root, file) {
			d.written = append(d.written, file)
		} else {
			d.Left = append(d.Left, Left{file, "it is unreadable"})
		}
	}
	return d, nil
}

func readable(top, file string) bool {
	return nil == inFolder(top, file, false, func(dir *os.Root, name string) error {
		info, err := dir.Lstat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		opened, err := openFile(dir, name, info)
		if err != nil {
			return err
		}
		return opened.Close()
	})
}

// packAll adds what the agent did in git. Its git directory is asked only what
// runs nothing, and is made to borrow from the cache alone.
func (c *Checkout) packAll(ctx context.Context, d doings) (*os.File, error) {
	err := inFolder(c.Root, ".git/objects/info/alternates", false, func(dir *os.Root, name string) error {
		cache := quotePath(c.Objects) + "\n"
		return replaceFile(dir, name, "100644", strings.NewReader(cache), int64(len(cache)))
	})
	if err != nil {
		return nil, err
	}
	borrowed := filepath.Join(c.gitDir(), "objects")
	v, err := c.vault(borrowed)
	if err != nil {
		return nil, err
	}
	git := c.repo.in(c.child().tree())
	if err := c.findTips(ctx, git, v, &d); err != nil {
		return nil, err
	}
	listed, index, err := readIndex(ctx, git)
	if d.restaged = key(listed) != c.label.Index; d.restaged && err == nil {
		d.index = index
		d.here, err = v.sizes(ctx, idsOf(index))
	}
	if err != nil {
		return nil, err
	}
	if len(d.tips) == 0 && !d.restaged {
		return c.pack(ctx, d)
	}
	return c.pack(ctx, d, borrowed)
}

func (c *Checkout) findTips(ctx context.Context, git call, v vault, d *doings) error {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	out, err := git.lookUp(ctx, "show-ref", "--head")
	if err != nil {
		return err
	}
	var branches []string
	for line := range strings.Lines(out) {
		switch id, name, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case slices.Contains(c.head, id) || slices.Contains(branches, id) || id == d.Head:
		case name == "HEAD":
			d.Head, d.tips = id, []string{id}
		case strings.HasPrefix(name, "refs/heads/") || name == "refs/stash":
			branches = append(branches, id)
		}
	}
	if len(branches) == 0 {
		return nil
	}
	out, err = v.lookUp(ctx, slices.Concat([]string{"merge-base", "--independent"}, branches, d.tips, c.head)...)
	independent := strings.Fields(out)
	d.tips = append(d.tips, slices.DeleteFunc(branches, func(id string) bool { return !slices.Contains(independent, id) })...)
	if len(d.tips) > maxTips {
		d.tips, d.Left = d.tips[:maxTips], append(slices.Clip(d.Left), Left{".git", fmt.Sprint("only ", maxTips, " of its branches are kept")})
	}
	return err
}

// pack writes to a file, since a failure may show only at the end.
func (c *Checkout) pack(ctx context.Context, d doings, borrowed ...string) (*os.File, error) {
	v, err := c.vault(borrowed...)
	if err != nil {
		return nil, err
	}
	d.Round = rand.Text()
	id, err := v.commit(ctx, d.reply, append([]string{c.parcel.ID}, d.tips...), func(b builder) error {
		for _, file := range d.gone {
			b.remove(filesFolder + file)
		}
		for _, file := range d.written {
			if err := b.addFile(filesFolder, c.Root, file); err != nil {
				return err
			}
		}
		if d.restaged {
			b.remove(stagedFolder)
			b.addIndex(d.index, d.here)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(borrowed) > 0 { // a pack passes over what is missing
		_, err = v.run(ctx, "rev-list", "--objects", "--quiet", id, "--not", c.parcel.ID)
	}
	if err != nil {
		return nil, err
	}
	bundle, err := os.Create(filepath.Join(c.dir, "bundle-"+d.Round))
	if err != nil {
		return nil, err
	}
	if err = v.writeBundle(ctx, bundle, id, []string{c.parcel.ID}); err == nil {
		_, err = bundle.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, bundle.Close())
	}
	return bundle, nil
}
