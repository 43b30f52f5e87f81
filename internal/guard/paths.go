// Package guard keeps agents in bounds.
package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Bounds says which folders the file tools may touch. Where entries nest, the
// deepest one decides.
type Bounds struct {
	// Root is the repository. It and Temp can be read and written.
	Root string
	Temp []string
	// ReadOnly folders need not exist yet.
	ReadOnly []string
	// Hidden folders can be neither read nor written.
	Hidden []string
	// Denied, if set, is the user's deny rules. A search calls it for every
	// entry, from several goroutines.
	Denied func(realPath string, write bool) bool
	// Unconfined lifts every limit but Hidden and Denied.
	Unconfined bool
}

// Paths judges a path by where it really lands, and opens only what it judged.
// It is safe for concurrent use.
type Paths struct {
	root       string
	unconfined bool
	denied     func(realPath string, write bool) bool
	// zones is sorted deepest first.
	zones func() []*zone
}

// NewPaths returns the Paths for bounds. It opens nothing until it is used.
func NewPaths(bounds Bounds) (*Paths, error) {
	root, err := filepath.Abs(bounds.Root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		err = checkIsDir(root)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot work in %s: %w", bounds.Root, Cause(err))
	}
	zones := sync.OnceValue(func() []*zone { return zonesOf(bounds, root) })
	return &Paths{root: root, unconfined: bounds.Unconfined, denied: bounds.Denied, zones: zones}, nil
}

// Close releases the folders that p holds open.
func (p *Paths) Close() error {
	var errs []error
	for _, z := range p.zones() {
		errs = append(errs, z.close())
	}
	return errors.Join(errs...)
}

// Root returns the real path of the repository.
func (p *Paths) Root() string { return p.root }

// Dir returns the real path of a directory that an agent may work in. A
// relative path starts at base.
func (p *Paths) Dir(base, path string) (string, error) {
	place, err := p.Writable(base, path)
	if err != nil {
		return "", err
	}
	if err := checkIsDir(place.Path); err != nil {
		return "", fmt.Errorf("cannot work in %s: %w; name a directory that exists", path, Cause(err))
	}
	return place.Path, nil
}

// Readable returns where path lands, if that may be read. It need not exist.
func (p *Paths) Readable(base, path string) (Place, error) { return p.judge(base, path, false) }

// Writable returns where path lands, if that may be written.
func (p *Paths) Writable(base, path string) (Place, error) { return p.judge(base, path, true) }

func (p *Paths) judge(base, path string, write bool) (Place, error) {
	landing, err := Landing(base, path)
	if err != nil {
		return Place{}, err
	}
	place := p.locate(landing)
	if reason := p.objection(place, write); reason != nil {
		return Place{}, &Refusal{Path: landing, named: path, root: p.root, reason: reason}
	}
	return place, nil
}

func (p *Paths) locate(landing string) Place {
	for _, z := range p.zones() {
		if rel, inside := Within(z.dir, landing); inside {
			return Place{Path: landing, zone: z, rel: rel}
		}
	}
	return Place{Path: landing}
}

// objection puts the reasons that no approval lifts first.
func (p *Paths) objection(place Place, write bool) error {
	z := place.zone
	switch {
	case z != nil && (z.access == noAccess || write && z.reopened):
		return ErrHidden
	case p.denied != nil && p.denied(place.Path, write):
		return ErrDenied
	case p.unconfined:
		return nil
	case z == nil || write && z.access == readAccess && !contains(p.root, place.Path):
		return ErrOutside
	case write && (z.access == readAccess || p.isControl(place)):
		return ErrControl
	}
	return nil
}

func (p *Paths) isControl(place Place) bool {
	for name := range strings.SplitSeq(place.rel, separator) {
		// Windows ignores a stream name and trailing dots; it and macOS ignore case.
		name, _, _ = strings.Cut(name, ":")
		name = strings.TrimRight(name, ". ")
		if strings.EqualFold(name, ".git") || strings.EqualFold(name, ".tutti") {
			return true
		}
	}
	// These may be links to folders with ordinary names.
	return slices.ContainsFunc([]string{".git", ".git/hooks", ".tutti"}, func(name string) bool {
		dir, err := resolve(filepath.Join(p.root, name))
		return err == nil && contains(dir, place.Path)
	})
}

// RefusedBelow returns a test for what a walk of dir must leave out. It takes
// slash-separated paths relative to dir.
func (p *Paths) RefusedBelow(dir Place) func(path string) bool {
	var hidden []string
	for _, z := range p.zones() {
		if rel, inside := Within(dir.Path, z.dir); inside && z.access == noAccess {
			hidden = append(hidden, filepath.ToSlash(rel))
		}
	}
	prefix := strings.TrimSuffix(dir.Path, separator) + separator
	return func(path string) bool {
		// Case is ignored because some file systems ignore it.
		return slices.ContainsFunc(hidden, func(name string) bool { return strings.EqualFold(name, path) }) ||
			p.denied != nil && p.denied(prefix+filepath.FromSlash(path), false)
	}
}

// Within returns path relative to dir, if it is dir or lies below it. Both
// must be clean and absolute.
func Within(dir, path string) (rel string, inside bool) {
	const ignoresCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	dir = strings.TrimSuffix(dir, separator)
	if len(path) < len(dir) {
		return "", false
	}
	head, rest := path[:len(dir)], path[len(dir):]
	if head != dir && (!ignoresCase || !strings.EqualFold(head, dir)) {
		return "", false
	}
	if rest == "" || rest == separator {
		return ".", true
	}
	return strings.CutPrefix(rest, separator)
}

func contains(dir, path string) bool {
	_, inside := Within(dir, path)
	return inside
}

// Cause strips the system call and the path from an error of package os, for a
// message that names the path in the caller's words.
func Cause(err error) error {
	if e, ok := errors.AsType[*os.PathError](err); ok {
		return Cause(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return Cause(e.Err)
	}
	return err
}

func checkIsDir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return ErrNotDir
	}
	return err
}
