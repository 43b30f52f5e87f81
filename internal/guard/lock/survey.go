package lock

import (
	"slices"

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
