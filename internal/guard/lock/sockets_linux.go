package lock

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Whoever listens on a socket acts for the caller, outside the lock. Landlock
// always lets a command reach the servers that it started itself.
const (
	socketRight = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	socketsABI  = 9
)

func closesSockets() bool { return abi() >= socketsABI }

// personsSockets names what a person's own programs make in temp, at any time.
var personsSockets = []string{"ssh-*", "vscode-*", "nvim*", "emacs*", "zellij-*", "dbus-*", "kitty*", "podman*", ".X11-unix", ".ICE-unix"}

func (s *sandbox) openSockets(p *plan) error {
	if !closesSockets() {
		return nil
	}
	for _, path := range p.sockets {
		if err := s.allow(path, socketRight, socketRight); err != nil {
			return err
		}
	}
	for _, dir := range p.temp {
		if err := s.openNewSockets(dir, p.began, personsSockets); err != nil {
			return err
		}
	}
	return nil
}

// openNewSockets opens what an earlier command may have made in a folder that
// is shared with the person's other programs.
func (s *sandbox) openNewSockets(dir string, since time.Time, except []string) (err error) {
	s.marks = append(s.marks, markOf(dir, true))
	entries, _ := os.ReadDir(dir) // what cannot be listed stays closed
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case err != nil || entry.Type()&(os.ModeDir|os.ModeSocket) == 0:
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "tmux-"): // it holds all of a user's servers
			err = s.openNewSockets(path, since, []string{"default"})
		case !born(path).Before(since) && !matchesAny(except, entry.Name()):
			err = s.allow(path, socketRight, socketRight)
		}
	}
	return err
}

// born is long ago if the file system does not say.
func born(path string) time.Time {
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
