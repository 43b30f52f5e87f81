package lock

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

// Level is how tightly one call is held.
type Level int

const (
	// ReadOnly is Locked, but commands write only temp, caches and devices.
	ReadOnly Level = iota
	// Locked is Repo Lock.
	Locked
	// Unlocked is for one approved call. A command has no sandbox and gets the
	// secret variables; file tools may touch all but what is hidden or denied.
	Unlocked
	// Full is Unlocked for work that nobody has to approve. Outside the named
	// places its file tools open a folder by its path, as a command would.
	Full
)

// Workspace is the lock around one root.
type Workspace struct {
	lock  *Lock
	root  string
	git   func() gitLayout
	paths [Full + 1]*guard.Paths
	cages [Locked + 1]cage
}

func newWorkspace(l *Lock, root string) *Workspace {
	w := &Workspace{lock: l, root: root, git: sync.OnceValue(func() gitLayout { return findGit(root) })}
	for level := Locked; level <= Full; level++ {
		w.paths[level] = guard.DeferredPaths(root, func() guard.Bounds { return w.bounds(level) })
	}
	w.paths[ReadOnly] = w.paths[Locked]
	return w
}

// Paths returns what the file tools may touch. ReadOnly has the Paths of
// Locked: it is for the gate to refuse the tools that write.
func (w *Workspace) Paths(level Level) *guard.Paths { return w.paths[level] }

func (w *Workspace) bounds(level Level) guard.Bounds {
	bounds := guard.Bounds{Unconfined: level >= Unlocked}
	denied := w.lock.config.Denied
	if denied != nil {
		bounds.Denied = func(path string, write bool) bool { return denied(w.root, path, write) }
	}
	s := w.survey()
	bounds.Hidden = slices.Concat(s.hidden, s.credentials, []string{"/proc"})
	bounds.ReadOnly = slices.Concat(s.readable, s.owners, s.settings, s.gitDirs)
	bounds.Temp = slices.Concat(s.temp, s.writable)
	bounds.Outside = s.home
	if level == Unlocked {
		bounds.Temp = append(bounds.Temp, "/") // only in a zone is a link made after the check refused
	}
	if denied != nil && len(s.owners) > 0 {
		bounds.Denied = func(path string, write bool) bool {
			return denied(w.root, path, write) || slices.ContainsFunc(s.owners, func(owner string) bool {
				return guard.Contains(owner, path) && !guard.Contains(w.root, path) && denied(owner, path, write)
			})
		}
	}
	return bounds
}

// Confine sets the Paths, Environ, Start, Explain and Restore of a call.
func (w *Workspace) Confine(env *tool.Env, level Level) {
	variables, dir := w.lock.variables(), env.Dir
	env.Paths, env.Environ, env.Explain, env.Restore = w.paths[level], variables.unlocked, nil, w.lock.Restore
	env.Start = func(command *exec.Cmd) error {
		command.Env = slices.Concat(command.Env, w.lock.scratch.tempVariable())
		return command.Start()
	}
	if level > Locked {
		return
	}
	env.Environ = variables.locked
	if level == ReadOnly { // git needs no fsmonitor, and the repository may name any program as one
		env.Environ = append(env.Environ, "GIT_CONFIG_PARAMETERS='core.fsmonitor='")
	}
	if enforced() {
		env.Start = func(command *exec.Cmd) error { return w.start(command, level) }
		env.Explain = func(output string) string { return w.explain(output, dir, level) }
	}
}

// cage holds the sandbox that the commands of one level share.
type cage struct {
	mu       sync.RWMutex
	sandbox  *sandbox // nil before the first command
	standIns []string // variables that make up for what the sandbox takes away
	closed   bool
}

func (w *Workspace) start(command *exec.Cmd, level Level) error {
	c := &w.cages[level]
	c.mu.RLock()
	if seen := c.sandbox; seen == nil || seen.stale() {
		c.mu.RUnlock()
		if err := w.renew(level, seen); err != nil {
			return fmt.Errorf("setting up Repo Lock: %w", err)
		}
		c.mu.RLock()
	}
	defer c.mu.RUnlock()
	if c.closed {
		return errReleased
	}
	command.Env = slices.Concat(command.Env, c.standIns, w.lock.scratch.tempVariable())
	return c.sandbox.start(command)
}

// renew replaces a stale sandbox, unless another call has just done so.
func (w *Workspace) renew(level Level, stale *sandbox) error {
	c := &w.cages[level]
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.sandbox != stale {
		return nil
	}
	fresh, standIns, err := w.build(level, Guest{})
	if err != nil {
		return err
	}
	stale.close()
	c.sandbox, c.standIns = fresh, standIns
	return nil
}

// build returns a sandbox for things as they are now, and the variables that go with it.
func (w *Workspace) build(level Level, guest Guest) (_ *sandbox, standIns []string, err error) {
	s := w.survey()
	s.makeCaches(w.lock.variables())
	plan := s.plan(level)
	plan.began = w.lock.began()
	guest.admit(&plan, w.lock.user())
	if standIns, err = w.lock.standIns(&plan); err != nil {
		return nil, nil, err
	}
	fresh, err := newSandbox(plan)
	return fresh, standIns, err
}

func (w *Workspace) close() {
	for i := range w.cages {
		c := &w.cages[i]
		c.mu.Lock()
		c.sandbox.close()
		c.sandbox, c.closed = nil, true
		c.mu.Unlock()
	}
	for _, paths := range w.paths[Locked:] {
		_ = paths.Close() // folders that were only read
	}
}
