// Package lock is Repo Lock: it decides what an agent's commands and file tools
// may touch, and has the operating system hold commands to that.
//
// Nothing is looked up on disk before the first call that needs it.
package lock

import (
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/guard"
)

// Config describes the user's machine and wishes. Paths are absolute, and need
// not exist.
type Config struct {
	UserHome string
	// Project, if set, is the repository whose .env files have their secrets redacted.
	Project string
	// Hidden is tutti's home and state. The keys stored there are redacted.
	Hidden []string
	// Readable is what the file tools may read outside the repository. It also
	// re-opens hidden and credential files, to commands too.
	Readable []string
	Writable []string
	Temp     []string
	// Environ is tutti's whole environment.
	Environ []string
	// Keys names the variables that no command is given, at any level.
	Keys []string
	// Fetched, if set, returns the keys that were obtained at run time, by the name to redact them under.
	Fetched func() iter.Seq2[string, string]
	// KeepEnv names secret-looking variables that locked commands may see. A
	// name may hold * and ?.
	KeepEnv []string
	// Offline cuts locked commands off from the network, localhost included.
	Offline bool
	// Denied, if set, is the user's deny rules for the file tools.
	Denied func(root, realPath string, write bool) bool
}

// Lock confines the agents of one session. It is safe for concurrent use.
type Lock struct {
	config    Config
	variables func() *variables
	scratch   scratch
	sources   sources
	// began is when the first locked command was about to start.
	began func() time.Time

	mu         sync.Mutex
	workspaces map[string]*Workspace // by root, both as named and real
}

// fileClockTick is how far the times of files lag behind the clock.
const fileClockTick = 10 * time.Millisecond

// New returns a Lock.
func New(config Config) *Lock {
	return &Lock{
		config:     config,
		variables:  sync.OnceValue(func() *variables { return sortVariables(config) }),
		began:      sync.OnceValue(func() time.Time { return time.Now().Add(-fileClockTick) }),
		workspaces: map[string]*Workspace{},
	}
}

// Enforced reports whether the operating system can confine commands. If not,
// a locked command only goes without the secret variables.
func (*Lock) Enforced() bool { return enforced() }

// ClosesSockets reports whether it can also keep them from other programs' sockets.
func (*Lock) ClosesSockets() bool { return closesSockets() }

// Workspace returns the workspace of the repository, or of an isolated child's
// worktree, which lies in a Hidden folder. Ask for the repository's first:
// children are kept out of it.
func (l *Lock) Workspace(root string) (*Workspace, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w := l.workspaces[root]; w != nil {
		return w, nil
	}
	landing, err := guard.RealDir(root)
	if err != nil {
		return nil, err
	}
	if l.workspaces[landing] == nil {
		l.workspaces[landing] = newWorkspace(l, landing)
	}
	l.workspaces[root] = l.workspaces[landing]
	return l.workspaces[root], nil
}

func (l *Lock) roots() (roots []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.workspaces {
		roots = append(roots, w.root)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// Release forgets the workspace of a worktree that is gone.
func (l *Lock) Release(root string) {
	l.mu.Lock()
	released := l.workspaces[root]
	for name, w := range l.workspaces {
		if w == released {
			delete(l.workspaces, name)
		}
	}
	l.mu.Unlock()
	if released != nil {
		released.close()
	}
}

// Close releases every workspace and deletes the lock's temporary files. End
// the commands first.
func (l *Lock) Close() error {
	for _, root := range l.roots() {
		l.Release(root)
	}
	return l.scratch.remove()
}

var errReleased = errors.New("its workspace is closed")
