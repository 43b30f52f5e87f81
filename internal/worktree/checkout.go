package worktree

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/worktree/object"
)

// Checkout is one attempt's working tree on a worker. Its git directory is the
// agent's to wreck: what tutti relies on is kept beside it.
type Checkout struct {
	// Root is the top of the working tree, with links resolved.
	Root string
	// Objects is the cache's folder that git reads for it. Commands must not write there.
	Objects string
	// Scratch is a free path beside Root, which goes with it.
	Scratch string

	parcel Parcel
	label  label
	head   []string // the parcel's, if it has one
	dir    string
	held   *flock.Flock
	// repo treats the checkout as an isolated agent's worktree.
	repo *Repository
}

func (c *Checkout) gitDir() string { return filepath.Join(c.Root, ".git") }

func (c *Checkout) child() child { return child{Path: c.Root, GitDir: c.gitDir(), Ready: true} }

// vault holds the replies. It reads the agent's objects only if it borrows them.
func (c *Checkout) vault(borrowed ...string) (vault, error) {
	return openVault(c.repo.git, filepath.Join(c.dir, "replies"), c.parcel.format(), filepath.Join(c.dir, "git", "shallow"), append([]string{c.Objects}, borrowed...)...)
}

func (d *Depot) checkOut(ctx context.Context, cache vault, p Parcel) (*Checkout, error) {
	dir, held, err := d.reserve(ctx)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Root: filepath.Join(dir, "work"), Objects: cache.objects(), Scratch: filepath.Join(dir, "scratch"), parcel: p, dir: dir, held: held}
	c.repo = Open(d.git, dir, dir)
	// What is ignored is for the owner to say, not this machine.
	c.repo.layout = &layout{gitDir: c.gitDir(), commonDir: c.gitDir(), excludesFile: os.DevNull}
	if err := c.fill(ctx); err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

func (c *Checkout) fill(ctx context.Context) error {
	v, err := c.vault()
	if err != nil {
		return err
	}
	if c.head, err = v.readNote(ctx, c.parcel.ID, &c.label); err != nil {
		return err
	}
	// Checking out would not miss what only the index names.
	if _, err := v.run(ctx, "rev-list", "--objects", "--quiet", "--no-walk", c.parcel.ID); err != nil {
		return err
	}
	// No .gitattributes may change a byte.
	if err := object.WriteFile(filepath.Join(v.dir, "info", "attributes"), []byte("* -text -filter -ident -working-tree-encoding\n")); err != nil {
		return err
	}
	files, err := c.extract(ctx, v, filesFolder, c.Root)
	if err != nil {
		return err
	}
	if _, err := c.extract(ctx, v, gitFolder, filepath.Join(c.dir, "git")); err != nil {
		return err
	}
	if err := c.makeGitDir(ctx); err != nil {
		return err
	}
	if err := makeGitDir(c.repo.private, formatConfig("sha1"), noHead, nil); err != nil {
		return err
	}
	if err := save(c.repo.childPath(c.Root, "record"), c.child()); err != nil {
		return err
	}
	return c.stamp(ctx, files)
}

// extract writes out one of the parcel's folders, and returns its files.
func (c *Checkout) extract(ctx context.Context, v vault, folder, to string) (files []string, err error) {
	if err := os.MkdirAll(to, 0o777); err != nil {
		return nil, err
	}
	listed, err := v.bounded(ctx, "ls-tree", "-r", "-z", "--name-only", c.parcel.ID, "--", folder)
	if err != nil || listed == "" { // git keeps no empty folder
		return nil, err
	}
	for _, file := range records(listed) {
		files = append(files, strings.TrimPrefix(file, folder))
	}
	git := v.call
	git.dir, git.options = to, []string{"--git-dir=" + v.dir, "--work-tree=" + to, "-c", "checkout.workers=0", "-c", fmt.Sprint("core.bigFileThreshold=", MaxFileSize)}
	git.environ = append(slices.Clip(git.environ), "GIT_INDEX_FILE="+filepath.Join(v.dir, "index-"+path.Clean(folder)))
	_, err = git.run(ctx, "read-tree", "-u", "--reset", c.parcel.ID+":"+folder)
	return files, err
}

// makeGitDir takes from the owner only what cannot name a program.
func (c *Checkout) makeGitDir(ctx context.Context) error {
	config := formatConfig(c.parcel.format()) + "[gc]\n\tauto = 0\n[core]\n\texcludesFile = " + quoted(os.DevNull) + "\n"
	for _, name := range travelling {
		if value, set := c.label.Settings[name]; set {
			section, key, _ := strings.Cut(name, ".")
			config += fmt.Sprintf("[%s]\n\t%s = %s\n", section, key, quoted(value))
		}
	}
	branch := "refs/heads/" + c.parcel.Branch
	if err := makeGitDir(c.gitDir(), config, "ref: "+branch+"\n", []string{c.Objects}); err != nil {
		return err
	}
	if len(c.head) > 0 {
		if err := object.WriteFile(filepath.Join(c.gitDir(), branch), []byte(c.head[0]+"\n")); err != nil {
			return err
		}
	}
	sent := filepath.Join(c.dir, "git")
	names, err := indexFiles(sent)
	if err != nil {
		return err
	}
	names = append(names, "shallow", "exclude")
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(sent, name)); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("the repository's %s is not a file", name)
		}
	}
	if _, err := copyFiles(ctx, sent, c.gitDir(), names[:len(names)-1], nil); err != nil {
		return err
	}
	return object.WriteFile(filepath.Join(c.gitDir(), "info", "exclude"), readRegular(filepath.Join(sent, "exclude")))
}

// stamp lets Baseline and Pack tell the files that nobody has touched without reading them.
func (c *Checkout) stamp(ctx context.Context, files []string) error {
	stamps, untouched := make([]entry, len(files)), version{Mode: 0o644, ID: "as sent"}
	err := inParallel(ctx, files, func(runs iter.Seq[run]) error {
		for run := range runs {
			for i := run.from; i < run.to; i++ {
				if info, err := os.Lstat(filepath.Join(c.Root, files[i])); err == nil && !info.IsDir() {
					stamps[i] = entry{Version: untouched, Stamp: stampOf(info)}
				}
			}
		}
		return nil
	})
	time.Sleep(clockTick) // from then on a change shows in the stamp
	known, ended := make(map[string]entry, len(files)), now()
	for i, e := range stamps {
		if e.Version.exists() && !e.Stamp.freshAt(ended) {
			known[files[i]] = e
		}
	}
	c.repo.copies.Store(c.Root, known)
	return err
}

// Baseline marks the files as they are now as not the job's work. Call it before the job starts.
func (c *Checkout) Baseline(ctx context.Context) error {
	return c.repo.Baseline(ctx, Spec{Path: c.Root})
}

// Writing says that a file tool is about to write path, which is absolute. The
// file goes back even if git ignores it.
func (c *Checkout) Writing(ctx context.Context, path string) error {
	return c.repo.WritingIn(ctx, Spec{Path: c.Root}, path)
}

// Remove deletes the checkout, and all that Pack returned.
func (c *Checkout) Remove() error {
	return errors.Join(removeAll(c.Root), c.held.Close(), removeAll(c.dir))
}
