package lock

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/guard"
)

// services are the sockets that ordinary work needs: names, logs, Nix's builds,
// and the databases that localhost would reach too.
const services = `/run/systemd/resolve, /run/systemd/userdb, /run/systemd/journal, /dev/log, /run/nscd, /run/avahi-daemon, /var/lib/sss/pipes,
	/nix/var/nix/daemon-socket, /run/postgresql, /run/mysqld, /run/redis, /var/lib/mysql/mysql.sock, /tmp/mysql.sock, /tmp/.s.PGSQL.5432`

// survey is where the places that matter to a workspace really are, as of now.
type survey struct {
	root    string
	offline bool
	git     gitLayout
	// gitDirs are those outside the root.
	gitDirs []string
	// owners are the working trees that an isolated child must leave alone.
	owners []string
	// home is the user's, unless the root holds it; settings then are its dot files.
	home, settings           []string
	hidden, credentials      []string
	temp, writable, readable []string
	caches                   []cache
	services                 []string
}

func (w *Workspace) survey() *survey {
	config, resolver := w.lock.config, guard.Resolver{}
	s := &survey{root: w.root, offline: config.Offline, git: w.git(), hidden: landings(resolver.Follow(config.Hidden...))}
	s.gitDirs = slices.DeleteFunc(slices.Clone(s.git.dirs), s.inRoot)
	if s.isolated(w.root) {
		s.owners = slices.DeleteFunc(slices.Concat(w.lock.roots(), s.git.mainTree), s.isolated)
	}
	user := user{home: config.UserHome, variables: w.lock.variables(), resolver: resolver}
	s.credentials = slices.Concat(user.credentials(), keyFiles(config.Hidden, resolver))
	s.home = landings(resolver.Follow(config.UserHome))
	if slices.ContainsFunc(s.home, s.inRoot) {
		s.home, s.settings = nil, slices.DeleteFunc(user.settings(), s.isSecret)
	}

	// A link that an agent or a stranger's repository could have made opens
	// nothing. Where they could is judged as if every link counted.
	temp, writable, readable := resolver.Follow(config.Temp...), resolver.Follow(config.Writable...), resolver.Follow(config.Readable...)
	s.temp, s.writable, s.caches = landings(temp), slices.Concat(landings(writable), s.owners), user.caches()
	owners := s.owners
	s.owners = nil
	widest := s.plan(Locked)
	forged := widest.forged
	s.owners = owners
	s.temp = landings(slices.DeleteFunc(temp, forged))
	s.writable = landings(slices.DeleteFunc(writable, forged))
	s.readable = landings(slices.DeleteFunc(readable, forged))
	s.caches = slices.DeleteFunc(s.caches, func(c cache) bool { return forged(c.Route) })
	s.services = landings(slices.DeleteFunc(user.locate(services), forged))
	return s
}

func (s *survey) inRoot(path string) bool { return guard.Contains(s.root, path) }

func (s *survey) isolated(root string) bool {
	return anyContains(s.hidden, root) && !slices.Contains(s.hidden, root)
}

func (s *survey) isSecret(path string) bool {
	return anyContains(s.hidden, path) || anyContains(s.credentials, path)
}

// plan says what the commands of a level may touch.
func (s *survey) plan(level Level) plan {
	p := plan{root: s.root, git: s.git, offline: s.offline, sockets: s.services, temp: s.temp}
	p.set(read, "/")
	p.set(read, s.home...)
	p.set(read, s.settings...)
	p.set(write, s.temp...)
	for _, c := range s.caches {
		if c.Exists {
			p.set(write, c.Landing)
		}
	}
	p.set(read, s.owners...)
	own := read
	if level == Locked {
		own = write
		p.set(write, s.writable...)
		if p.sockets = slices.Concat(p.sockets, s.writable, s.gitDirs); len(s.home) > 0 {
			p.sockets = append(p.sockets, s.root)
		}
	}
	p.set(none, s.hidden...)
	p.set(none, slices.DeleteFunc(slices.Clone(s.credentials), func(path string) bool { return slices.Contains(s.readable, path) })...)
	p.set(own, s.root)
	p.set(own, s.gitDirs...)
	for _, path := range s.readable {
		if p.at(path) == none {
			p.set(read, path)
		}
	}
	return p
}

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

func landings(routes []guard.Route) []string {
	paths := make([]string, len(routes))
	for i, route := range routes {
		paths[i] = route.Landing
	}
	return paths
}

func anyContains(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return guard.Contains(dir, path) })
}
