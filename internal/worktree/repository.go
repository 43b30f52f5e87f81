// Package worktree is tutti's use of git: snapshots of a working tree, a
// session's changes and their undoing, and linked worktrees for isolated agents.
//
// Everything it keeps is in a private git directory under the state folder,
// which needs nothing from the repository's own.
package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/worktree/object"
)

// ErrNoRepository says that the directory is not in a git repository.
var ErrNoRepository = errors.New("this is not a git repository; run git init to make it one")

// Repository is a person's working tree and what tutti keeps about it. Any
// number of goroutines and processes may use one at once.
type Repository struct {
	git     *Git
	root    string
	state   string
	private string
	objects *object.Store
	queues  sync.Map // of chan struct{}, by lock file

	fingerprints sync.Map // of *fingerprints, by tree
	// copies holds what Prepare knows of a worktree's files until Baseline takes it.
	copies sync.Map // of map[string]entry, by tree
	// removing counts the worktrees whose files are still being deleted.
	removing sync.WaitGroup

	mu     sync.Mutex
	layout *layout

	using     sync.Mutex
	collected time.Time // when, as use last saw it

	// These change only under the lock named "index".
	latest  atomic.Pointer[picture] // of root
	unsaved int                     // files read since the index was saved
}

// layout is what only the repository's own git directory can tell.
type layout struct {
	gitDir, commonDir, excludesFile string
}

// Open does no work. root is the top of the working tree, with links resolved,
// and state is tutti's state folder.
func Open(git *Git, root, state string) *Repository {
	private := filepath.Join(state, "snapshots", key(root))
	return &Repository{git: git, root: root, state: state, private: private, objects: object.NewStore(filepath.Join(private, "objects"))}
}

// key names a file after a path.
func key(path string) string {
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%x", sum[:12])
}

func (r *Repository) path(parts ...string) string {
	return filepath.Join(r.private, filepath.Join(parts...))
}

// Check returns ErrNoGit or ErrNoRepository if either holds. It starts no
// process. A tree whose .git was deleted still has its snapshots.
func (r *Repository) Check() error {
	if _, err := r.git.program(); err != nil {
		return err
	}
	if !exists(filepath.Join(r.root, ".git")) && !exists(r.path("HEAD")) {
		return ErrNoRepository
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ensure makes the private git directory. Unlike git init, this cannot be left
// half done, and takes in no template.
func (r *Repository) ensure() error {
	if err := r.Check(); err != nil || exists(r.path("HEAD")) {
		return err
	}
	for _, dir := range []string{"objects/pack", "refs"} {
		if err := os.MkdirAll(r.path(dir), 0o700); err != nil {
			return err
		}
	}
	if err := object.WriteFile(r.path("description"), []byte(r.root+"\n")); err != nil {
		return err
	}
	return object.WriteFile(r.path("HEAD"), []byte("ref: refs/heads/none\n"))
}

// locate asks git about the repository, until it has answered once.
func (r *Repository) locate(ctx context.Context) (layout, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.layout != nil {
		return *r.layout, nil
	}
	git := call{git: r.git, dir: r.root, environ: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(r.root)}}
	out, err := git.lookUp(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return layout{}, err
	}
	var found layout
	found.gitDir, found.commonDir, _ = strings.Cut(out, "\n")
	if !filepath.IsAbs(found.commonDir) {
		found.commonDir = filepath.Join(r.root, found.commonDir)
	}
	if found.excludesFile, err = git.lookUp(ctx, "config", "--path", "core.excludesFile"); err != nil {
		return layout{}, err
	}
	r.layout = &found
	return found, nil
}

// tree is a working tree: the person's, or an isolated agent's.
type tree struct {
	dir    string
	gitDir string // "" if it has none that git can read
}

// in runs git on a tree, whatever the tree's .git file or core.worktree says.
func (r *Repository) in(t tree) call {
	return call{git: r.git, dir: t.dir, options: []string{"--git-dir=" + t.gitDir, "--work-tree=" + t.dir}}
}

// inPrivate runs git on the private git directory.
func (r *Repository) inPrivate() call {
	return call{git: r.git, dir: r.private, options: []string{"--bare"}}
}

// stateIn returns the state folder's path in a tree, or "" if it is not there.
func (r *Repository) stateIn(dir string) string {
	state, _ := filepath.EvalSymlinks(r.state)
	if rel, _ := inside(dir, state); rel != "." {
		return rel
	}
	return "snapshots"
}

// inside returns an absolute path as a tree's files are named, if it is in dir.
func inside(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return "", false
	}
	return filepath.ToSlash(rel), true
}
