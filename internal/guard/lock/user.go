package lock

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

// user finds the files of the person who runs tutti.
type user struct {
	home string
	*variables
	resolver guard.Resolver
}

func (l *Lock) user() user {
	return user{home: l.config.UserHome, variables: l.variables(), resolver: guard.Resolver{}}
}

// expand fills in the start of a path: ~, or a variable that holds absolute
// paths. An XDG variable has its default.
func (u user) expand(path string) (paths []string) {
	start, rest, _ := strings.Cut(path, "/")
	var bases []string
	switch name, isVariable := strings.CutPrefix(start, "$"); {
	case start == "~":
		bases = []string{u.home}
	case !isVariable:
		return []string{path}
	case xdgDefaults[name] != "":
		bases = append(u.expand(xdgDefaults[name]), u.get(name))
	default:
		bases = filepath.SplitList(u.get(name))
	}
	for _, base := range bases {
		if filepath.IsAbs(base) {
			paths = append(paths, filepath.Join(base, rest))
		}
	}
	return paths
}

var xdgDefaults = map[string]string{
	"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",
}

// locate returns the routes of a list of paths, which are separated by commas.
func (u user) locate(list string) []guard.Route { return u.locateAll(strings.Split(list, ",")) }

// locateAll leaves out a path that a stray variable or link makes the home or more.
func (u user) locateAll(paths []string) (routes []guard.Route) {
	for _, path := range paths {
		routes = append(routes, u.resolver.Follow(u.expand(strings.TrimSpace(path))...)...)
	}
	home := landings(u.resolver.Follow(u.home, "/"))[0]
	return slices.DeleteFunc(routes, func(route guard.Route) bool { return guard.Contains(route.Landing, home) })
}

// settings returns the places in the home from which shells and programs run code.
func (u user) settings() []string {
	routes := u.locate("~/.profile, ~/.bashrc, ~/.bash_profile, ~/.bash_login, ~/.zshrc, ~/.zshenv, ~/.zprofile, ~/.gitconfig, " +
		"~/.config, ~/.local, ~/bin, ~/go/bin")
	entries, _ := os.ReadDir(u.home) // if it cannot be listed, neither can the sandbox open it up
	for _, entry := range entries {
		if name := entry.Name(); name[0] == '.' && name != ".git" {
			routes = append(routes, u.resolver.Follow(filepath.Join(u.home, name))...)
		}
	}
	return landings(routes)
}
