package worktree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/worktree/object"
)

const (
	// remembered is how many of its latest parcels a cache says that it has.
	remembered = 8
	// manyPacks is when a cache's packs are joined, since git searches each.
	manyPacks = 40
	// idleCache is how long a cache is kept after its last job.
	idleCache = 14 * 24 * time.Hour
	// idleTransfer is how long a half-received pack is taken to be still arriving.
	idleTransfer = 24 * time.Hour
	// fetchPatience is how long a job waits for another's files, which may be its own too.
	fetchPatience = time.Minute
)

// Depot is a worker's folder of parcels: a cache for each repository, and the
// checkouts of its jobs. Any number of goroutines and processes may use one.
type Depot struct {
	git *Git
	dir string
	// locks only lends its locks.
	locks *Repository
}

// Fetch asks a parcel's owner for its bundle, given the parcels that are here.
type Fetch func(ctx context.Context, have []string) (io.ReadCloser, error)

// OpenDepot does no work. dir is absolute.
func OpenDepot(git *Git, dir string) *Depot {
	return &Depot{git: git, dir: dir, locks: &Repository{private: dir, objects: object.NewStore(dir)}}
}

// Check returns ErrNoGit if that holds.
func (d *Depot) Check() error {
	_, err := d.git.program()
	return err
}

// Checkout makes a private working tree of a parcel. It calls fetch unless the
// cache has the parcel, and once more if the cache turns out to lack something.
func (d *Depot) Checkout(ctx context.Context, p Parcel, fetch Fetch) (*Checkout, error) {
	if !isID(p.ID) || len(p.Repo) != len(key("")) || strings.Trim(p.Repo, "0123456789abcdef") != "" || !ordinary(p.Branch) || strings.ContainsAny(p.Branch, "\n\\") {
		return nil, errors.New("the job does not say which files it is about")
	}
	cache, err := openVault(d.git, filepath.Join(d.dir, "caches", p.Repo), p.format(), os.DevNull)
	if err != nil {
		return nil, err
	}
	if err := os.Chtimes(cache.dir, time.Time{}, time.Now()); err != nil {
		return nil, err
	}
	for whole := false; ; whole = true {
		// The cache may be damaged, or a partial clone may hold files that it did not when it sent their commits.
		if c, err := d.fetchAndCheckOut(ctx, cache, p, whole, fetch); err == nil || whole || ctx.Err() != nil || len(stocked(cache)) == 0 {
			return c, err
		}
	}
}

func (d *Depot) fetchAndCheckOut(ctx context.Context, cache vault, p Parcel, whole bool, fetch Fetch) (*Checkout, error) {
	if err := d.stock(ctx, cache, p.ID, whole, fetch); err != nil {
		return nil, fmt.Errorf("fetching the owner's files: %w", err)
	}
	c, err := d.checkOut(ctx, cache, p)
	if err != nil {
		return nil, fmt.Errorf("checking out the owner's files: %w", err)
	}
	return c, nil
}

// stock makes sure that a cache has a parcel.
func (d *Depot) stock(ctx context.Context, cache vault, id string, whole bool, fetch Fetch) error {
	if !whole && slices.Contains(stocked(cache), id) {
		return nil
	}
	// The lock only spares a fan-out from fetching the same files many times, and its holder's owner may be away.
	patience, cancel := context.WithTimeout(ctx, fetchPatience)
	defer cancel()
	if unlock, err := d.locks.lock(patience, "fetch "+cache.dir); err == nil {
		defer unlock()
	}
	have := stocked(cache)
	if whole {
		have = nil
	} else if slices.Contains(have, id) {
		return nil
	}
	source, err := fetch(ctx, have)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	bundle := bufio.NewReader(source)
	if sent, err := bundleHead(bundle); err != nil {
		return err
	} else if sent != id {
		return errors.New("the bundle is of other files")
	}
	if err := cache.readPack(ctx, bundle); err != nil {
		return err
	}
	if packs, _ := filepath.Glob(filepath.Join(cache.objects(), "pack", "*.idx")); len(packs) > manyPacks {
		_, _ = cache.run(ctx, "repack", "-d", "-q", "-n", "--geometric=2") // it only saves time, and drops no object
	}
	return d.locks.holding(ctx, "stocked "+cache.dir, func(context.Context) error {
		have := append([]string{id}, slices.DeleteFunc(stocked(cache), func(old string) bool { return old == id })...)
		return save(filepath.Join(cache.dir, "stocked"), have[:min(len(have), remembered)])
	})
}

// stocked lists a cache's latest parcels. A damaged list costs one whole bundle.
func stocked(cache vault) (ids []string) {
	_, _ = load(filepath.Join(cache.dir, "stocked"), &ids)
	return ids
}

// reserve makes a folder for a checkout, which Sweep leaves alone until the lock is closed or its process ends.
func (d *Depot) reserve(ctx context.Context) (dir string, held *flock.Flock, err error) {
	err = d.locks.holding(ctx, "sweep", func(context.Context) error {
		jobs := filepath.Join(d.dir, "jobs")
		if err := os.MkdirAll(jobs, 0o700); err != nil {
			return err
		}
		if jobs, err = filepath.EvalSymlinks(jobs); err != nil {
			return err
		}
		if dir, err = os.MkdirTemp(jobs, ""); err != nil {
			return err
		}
		held = flock.New(filepath.Join(dir, "lock"))
		return held.Lock()
	})
	return dir, held, err
}

// Sweep deletes the checkouts of workers that died, the caches that have long
// been idle, and what git leaves of a bundle that broke off.
func (d *Depot) Sweep(ctx context.Context) error {
	return d.locks.holding(ctx, "sweep", func(context.Context) (err error) {
		jobs, _ := os.ReadDir(filepath.Join(d.dir, "jobs"))
		for _, job := range jobs {
			dir := filepath.Join(d.dir, "jobs", job.Name())
			held := flock.New(filepath.Join(dir, "lock"))
			if free, _ := held.TryLock(); free {
				err = errors.Join(err, held.Close(), removeAll(dir))
			}
		}
		return errors.Join(err, d.removeIdle("caches/*", idleCache), d.removeIdle("caches/*/objects/pack/tmp_*", idleTransfer))
	})
}

// removeIdle deletes what a glob matches, unless that has changed lately.
func (d *Depot) removeIdle(glob string, idle time.Duration) error {
	matches, err := fs.Glob(os.DirFS(d.dir), glob)
	for _, match := range matches {
		path := filepath.Join(d.dir, match)
		if info, unknown := os.Lstat(path); unknown == nil && time.Since(info.ModTime()) > idle {
			err = errors.Join(err, removeAll(path))
		}
	}
	return err
}

// LastUsed returns when the depot was made, or last checked anything out.
func (d *Depot) LastUsed() (last time.Time) {
	for _, path := range append(d.locks.entries("caches"), d.dir) {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// Remove deletes all of a depot that nobody is using.
func (d *Depot) Remove() error { return removeAll(d.dir) }
