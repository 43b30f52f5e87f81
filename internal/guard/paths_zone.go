package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

type access int

const (
	noAccess access = iota
	outsideAccess
	readAccess
	writeAccess
)

// zone is one entry of Bounds.
type zone struct {
	dir    string // a real path
	access access
	// reopened marks a read-only part of a hidden folder.
	reopened bool
	// lasting marks the repository, which is not made again if it has gone.
	lasting bool

	mu     sync.Mutex
	root   *os.Root // nil until it is needed
	opened fs.FileInfo
	closed bool
}

func zonesOf(bounds Bounds, root string) []*zone {
	zones := []*zone{{dir: root, access: writeAccess, lasting: true}}
	resolver := Resolver{}
	add := func(paths []string, access access) {
		for _, route := range resolver.Follow(paths...) {
			zones = append(zones, &zone{dir: route.Landing, access: access})
		}
	}
	// Of two entries for one folder, the first decides.
	add(bounds.ReadOnly, readAccess)
	add(bounds.Hidden, noAccess)
	add(bounds.Temp, writeAccess)
	add(bounds.Outside, outsideAccess)
	slices.SortStableFunc(zones, func(a, b *zone) int { return len(b.dir) - len(a.dir) })
	for i, z := range zones {
		around := slices.IndexFunc(zones[i:], func(o *zone) bool { return o.access != readAccess && Contains(o.dir, z.dir) })
		z.reopened = around > 0 && zones[i+around].access == noAccess
	}
	return zones
}

// create makes the zone's folder and those above it if they are missing, through no link.
func (z *zone) create() error {
	if z.lasting || checkIsDir(z.dir) == nil || filepath.Dir(z.dir) == z.dir {
		return nil
	}
	above := &zone{dir: filepath.Dir(z.dir)}
	defer func() { _ = above.close() }() // a folder has nothing to flush
	return Place{Path: z.dir, zone: above, rel: filepath.Base(z.dir)}.inside(true, func(*os.Root) error { return nil })
}

// handle returns the zone's open folder, which all callers share.
func (z *zone) handle() (*os.Root, error) {
	current, err := os.Lstat(z.dir)
	if err != nil {
		return nil, err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.closed {
		return nil, fs.ErrClosed
	}
	// A folder that was deleted and made again needs a new handle.
	if z.root == nil || !os.SameFile(current, z.opened) {
		if err := z.reopen(current); err != nil {
			return nil, err
		}
	}
	return z.root, nil
}

func (z *zone) reopen(current fs.FileInfo) error {
	if landing, err := filepath.EvalSymlinks(z.dir); err != nil || landing != z.dir {
		return errSwapped
	}
	root, err := openSameDir(os.OpenRoot, z.dir, current)
	if err != nil {
		return err
	}
	if z.root != nil {
		_ = z.root.Close()
	}
	z.root, z.opened = root, current
	return nil
}

func (z *zone) close() error {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.closed = true
	if z.root == nil {
		return nil
	}
	return z.root.Close()
}
