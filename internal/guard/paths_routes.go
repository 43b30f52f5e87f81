package guard

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Route is how a path leads to its real place.
type Route struct {
	Landing string
	Exists  bool
	// Links are the real paths of the links on the way.
	Links []string
}

// Resolver follows many paths at once, looking at each folder only once.
type Resolver map[string]Route

// Follow returns the routes of paths, which need not exist. It leaves out those
// that are empty or end in a loop.
func (r Resolver) Follow(paths ...string) []Route {
	routes := make([]Route, 0, len(paths))
	for _, path := range paths {
		named, err := filepath.Abs(path)
		if path == "" || err != nil {
			continue
		}
		route := r.follow(named, 0)
		if runtime.GOOS == "windows" { // only the system can spell out a short name
			route.Landing, err = resolve(named)
		}
		if err == nil && route.Landing != "" {
			routes = append(routes, route)
		}
	}
	return routes
}

func (r Resolver) follow(path string, hops int) Route {
	for len(path) > len(filepath.VolumeName(path))+1 && os.IsPathSeparator(path[len(path)-1]) {
		path = path[:len(path)-1]
	}
	route, known := r[path]
	if known || hops > maxLinks {
		return route
	}
	dir, name := filepath.Split(path)
	if name == "" {
		return Route{Landing: filepath.Clean(path), Exists: true}
	}
	if route = r.follow(dir, hops); route.Landing != "" {
		route = r.step(route, name, hops)
	}
	r[path] = route
	return route
}

func (r Resolver) step(from Route, name string, hops int) Route {
	to := Route{Landing: filepath.Join(from.Landing, name), Links: from.Links}
	if !from.Exists {
		return to
	}
	info, err := os.Lstat(to.Landing)
	if to.Exists = err == nil; !to.Exists || info.Mode()&os.ModeSymlink == 0 {
		return to
	}
	target, err := os.Readlink(to.Landing)
	if err != nil {
		return to
	}
	onward := r.follow(joinUncleaned(from.Landing, target), hops+1)
	onward.Links = slices.Concat(from.Links, []string{to.Landing}, onward.Links)
	return onward
}
