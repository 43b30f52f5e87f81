package lock

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/tool"
)

// Guest is what an installed program may have beyond what a command may.
type Guest struct {
	// Keys names its own secret variables. A name may hold * and ?.
	Keys []string
	// Write and Read hold its own files, each absolute or below ~ or an XDG
	// variable. One that ends in a slash is a folder, and is made if it is
	// missing. A credential file is opened only by its own name.
	Write, Read []string
	// Touch holds those of Write's files that it cannot do without, and so are made empty if they are missing.
	Touch []string
}

// ConfineGuest is Confine for a program and all that it starts.
func (w *Workspace) ConfineGuest(env *tool.Env, level Level, guest Guest) {
	w.Confine(env, level)
	env.Environ = slices.Clip(env.Environ)
	for _, entry := range w.lock.config.Environ {
		if name, _, _ := strings.Cut(entry, "="); matchesAny(guest.Keys, name) {
			env.Environ = append(env.Environ, entry)
		}
	}
	if level > Locked || !enforced() {
		return
	}
	env.Start = func(command *exec.Cmd) error {
		sandbox, standIns, err := w.build(level, guest)
		if err != nil {
			return fmt.Errorf("setting up Repo Lock: %w", err)
		}
		defer sandbox.close()
		command.Env = slices.Concat(command.Env, standIns, w.lock.scratch.tempVariable())
		return sandbox.start(command)
	}
}

// Writable returns what reports whether a command, or the guest, could change
// what is at a path or where it leads.
func (w *Workspace) Writable(guest Guest) func(path string) bool {
	p, u := w.survey().plan(Locked), w.lock.user()
	p.set(write, landings(u.locateAll(guest.Write))...)
	return func(path string) bool {
		routes := u.resolver.Follow(path)
		return len(routes) == 0 || p.at(routes[0].Landing) == write || p.forged(routes[0])
	}
}

// admit opens the guest's files in p, but none by way of a link that it could have made.
func (g Guest) admit(p *plan, u user) {
	for _, path := range g.Write {
		if places := u.expand(path); strings.HasSuffix(path, "/") && places != nil {
			_ = os.MkdirAll(places[len(places)-1], 0o700) // the program says what it lacks
		}
	}
	for _, path := range g.Touch {
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = file.Close() // nothing was written
		}
	}
	written, onlyRead := u.locateAll(g.Write), u.locateAll(g.Read)
	widest := plan{zones: slices.Clone(p.zones)}
	widest.set(write, append(landings(written), p.root)...)
	p.set(read, landings(slices.DeleteFunc(onlyRead, widest.forged))...)
	p.set(write, landings(slices.DeleteFunc(written, widest.forged))...)
}
