package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Parcel names a worktree as it once was: its history, index and files. The
// owner seals it, a worker checks it out, and the owner unpacks what has changed.
type Parcel struct {
	// Repo names a worker's cache.
	Repo string `json:"repo"`
	// ID is a commit in no ref of the person's. The same content has the same ID.
	ID     string `json:"id"`
	Branch string `json:"branch"`
}

func (p Parcel) format() string {
	if len(p.ID) == 64 {
		return "sha256"
	}
	return "sha1"
}

// label is the note of a parcel's commit, whose parent is the worktree's HEAD.
type label struct {
	// Settings are those of travelling that the repository has.
	Settings map[string]string
	// Index is a digest of the index's entries.
	Index string
}

// travelling are the git settings that a checkout needs to look and commit like
// the owner's. None can name a program.
var travelling = []string{"core.autocrlf", "core.eol", "core.filemode", "user.name", "user.email"}

// outbox holds the objects of parcels that the repository does not have.
func (r *Repository) outbox(ctx context.Context, format string) (vault, error) {
	own, err := r.locate(ctx)
	if err != nil {
		return vault{}, err
	}
	return openVault(r.git, r.path("parcels", format), format, own.shallow(), filepath.Join(own.commonDir, "objects"))
}

func (l layout) shallow() string { return filepath.Join(l.commonDir, "shallow") }

// Seal makes a parcel of a worktree that has its baseline. Of the ignored files
// it holds only those that the agent wrote.
func (r *Repository) Seal(ctx context.Context, spec Spec) (p Parcel, err error) {
	c, unlock, err := r.holdReady(ctx, spec.Path)
	if err != nil {
		return p, err
	}
	defer unlock()
	in, err := r.openInbox(ctx, c)
	if err != nil {
		return p, err
	}
	p.Branch = in.Branch
	if p.ID, err = r.seal(ctx, in.child, spec.Private); err != nil {
		return p, fmt.Errorf("packing the files for a worker: %w", err)
	}
	if p.Repo, err = r.cacheName(ctx); err != nil {
		return p, err
	}
	in.Reached[p.ID] = p.ID
	return p, in.save()
}

func (r *Repository) seal(ctx context.Context, c child, private func(file string) bool) (id string, err error) {
	box, err := r.outbox(ctx, Parcel{ID: c.Start}.format())
	if err != nil {
		return "", err
	}
	w, err := r.work(ctx, c)
	if err != nil {
		return "", err
	}
	git := r.in(c.tree())
	head, err := resolve(ctx, git, "HEAD")
	if err != nil {
		return "", err
	}
	listed, index, err := readIndex(ctx, git)
	if err != nil {
		return "", err
	}
	files := w.toSend(index, private)
	note := label{Index: key(listed)}
	if note.Settings, err = settingsOf(ctx, git); err != nil {
		return "", err
	}
	// A snapshot names a file as a SHA-1 repository does, so most need not be read again.
	ids := idsOf(index)
	for _, found := range files {
		ids = append(ids, string(found.Version.ID))
	}
	slices.Sort(ids)
	here, err := box.sizes(ctx, slices.Compact(ids))
	if err != nil {
		return "", err
	}
	return box.commit(ctx, note, strings.Fields(head), func(b builder) error {
		b.say("deleteall")
		b.addIndex(index, here)
		for _, e := range index {
			if e.mode == submoduleMode { // which is checked out as an empty folder
				b.name(filesFolder+e.path, e.mode, e.id)
			}
		}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			v := files[file].Version
			if _, found := here[string(v.ID)]; found && !v.opaque() {
				b.name(filesFolder+file, v.gitMode(), string(v.ID))
			} else if err := b.addFile(filesFolder, c.Path, file); err != nil {
				return err
			}
		}
		return r.addGitFiles(ctx, b, c)
	})
}

// toSend returns the files that may leave this machine.
func (w work) toSend(index []staged, private func(file string) bool) map[string]entry {
	tracked := make(map[string]bool, len(index))
	for _, e := range index {
		tracked[e.path] = true
	}
	maps.DeleteFunc(w.now.Files, func(file string, _ entry) bool {
		wasIgnored := !w.base.knows(file) // a change to .gitignore must not send off a secret
		return wasIgnored || !ordinary(file) || private != nil && !tracked[file] && private(file)
	})
	return w.now.Files
}

func settingsOf(ctx context.Context, git call) (map[string]string, error) {
	out, err := git.lookUp(ctx, "config", "-z", "--get-regexp", "^("+strings.Join(travelling, "|")+")$")
	settings := map[string]string{}
	for _, record := range records(out) {
		name, value, given := strings.Cut(record, "\n")
		if settings[name] = value; !given {
			settings[name] = "true"
		}
	}
	return settings, err
}

// addGitFiles adds the index as it is, with its flags, and all that the owner ignores.
func (r *Repository) addGitFiles(ctx context.Context, b builder, c child) error {
	own, err := r.locate(ctx)
	if err != nil {
		return err
	}
	index, err := indexFiles(c.GitDir)
	if err != nil {
		return err
	}
	for _, name := range index {
		if err := b.addFile(gitFolder, c.GitDir, name); err != nil {
			return err
		}
	}
	if err := b.addFile(gitFolder, own.commonDir, "shallow"); err != nil {
		return err
	}
	personal := cmp.Or(own.excludesFile, r.git.ignores)
	if !filepath.IsAbs(personal) {
		personal = filepath.Join(r.root, personal)
	}
	return b.addText(gitFolder+"exclude", string(readRegular(personal))+"\n"+string(readRegular(r.path("info", "exclude"))))
}

// cacheName changes with the depth of a shallow clone: a worker that has a
// commit is taken to have all its ancestors.
func (r *Repository) cacheName(ctx context.Context) (string, error) {
	own, err := r.locate(ctx)
	if err != nil {
		return "", err
	}
	var name string
	err = r.holding(ctx, "cache name", func(context.Context) error {
		if found, err := load(r.path("parcels", "name"), &name); found || err != nil {
			return err
		}
		name = rand.Text()
		return save(r.path("parcels", "name"), name)
	})
	return key(name + string(readRegular(own.shallow()))), err
}

// parcelsAreOld reports whether it is time to start afresh. The outbox and the
// workers' caches only grow, and that costs each worker one whole bundle.
func (r *Repository) parcelsAreOld() bool {
	const month = 30 * 24 * time.Hour
	info, err := os.Stat(r.path("parcels", "name"))
	return err == nil && time.Since(info.ModTime()) > month
}

// Bundle streams a parcel for a worker that has others. An error comes from Read.
func (r *Repository) Bundle(ctx context.Context, p Parcel, have []string) io.ReadCloser {
	from, to := io.Pipe()
	go func() { _ = to.CloseWithError(r.bundle(ctx, to, p, have)) }()
	return from
}

func (r *Repository) bundle(ctx context.Context, to io.Writer, p Parcel, have []string) error {
	box, err := r.outbox(ctx, p.format())
	if err != nil {
		return err
	}
	have = slices.DeleteFunc(slices.Clone(have[:min(len(have), remembered)]), func(id string) bool { return len(id) != len(p.ID) || !isID(id) })
	here, err := box.sizes(ctx, have)
	if err != nil {
		return err
	}
	return box.writeBundle(ctx, to, p.ID, slices.Sorted(maps.Keys(here)))
}

// indexFiles names the files in a git directory that make up its index.
func indexFiles(gitDir string) ([]string, error) {
	entries, err := os.ReadDir(gitDir)
	index := []string{"index"}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "sharedindex.") {
			index = append(index, entry.Name())
		}
	}
	return index, err
}
