package lock

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/guard"
)

type access int

const (
	none access = iota
	read
	write
)

// zone is a real path, and what a command may do at and below it.
type zone struct {
	path   string
	access access
}

// plan is a sandbox in terms that no operating system has. Where zones nest,
// the deepest one decides.
type plan struct {
	zones   []zone // shallowest first
	root    string
	git     gitLayout
	offline bool
	// sockets are the places whose servers a command may reach. In temp, it may
	// reach those that were made since the first command began.
	sockets, temp []string
	began         time.Time
}

// set overrides what was set before for the same paths.
func (p *plan) set(access access, paths ...string) {
	for _, path := range paths {
		p.zones = slices.DeleteFunc(p.zones, func(z zone) bool { return z.path == path })
		i, _ := slices.BinarySearchFunc(p.zones, len(path), func(z zone, length int) int { return len(z.path) - length })
		p.zones = slices.Insert(p.zones, i, zone{path, access})
	}
}

func (p *plan) at(path string) access {
	for _, z := range slices.Backward(p.zones) {
		if guard.Contains(z.path, path) {
			return z.access
		}
	}
	return none
}

// throughout returns the access that holds at path and everywhere below it.
func (p *plan) throughout(path string) access {
	least := p.at(path)
	for _, z := range p.zones {
		if z.access < least && guard.Contains(path, z.path) {
			least = z.access
		}
	}
	return least
}

// takesNewFiles reports whether a command can make a file in dir.
func (p *plan) takesNewFiles(dir string) bool {
	if grantsWholeTrees {
		return p.throughout(dir) == write
	}
	return p.at(dir) == write
}

// forged reports whether a command could have made one of a route's links.
func (p *plan) forged(route guard.Route) bool {
	return slices.ContainsFunc(route.Links, func(link string) bool { return p.at(filepath.Dir(link)) == write })
}
