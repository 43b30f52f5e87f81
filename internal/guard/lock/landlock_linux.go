package lock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// grantsWholeTrees: a Landlock rule holds for all that is below its folder. A
// folder with something protected inside is therefore granted entry by entry,
// and takes no new ones.
const grantsWholeTrees = true

// abi is the kernel's version of Landlock, or 0.
var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

func enforced() bool { return abi() > 0 }

// Listing a folder is not restricted, and running a file takes the right to read it.
const (
	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	treeRights = fileRights | unix.LANDLOCK_ACCESS_FS_REFER | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	neverGranted = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// devices are all that is open in /dev: a disk's device would give away every file.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

// restrictions returns what a version of Landlock can restrict. Signals are left
// alone: each command has a domain of its own, and must be able to stop a server
// that an earlier one started.
func restrictions(version int, offline bool) (attr unix.LandlockRulesetAttr, err error) {
	attr.Handled_access_fs = treeRights | neverGranted
	for right, since := range map[uint64]int{unix.LANDLOCK_ACCESS_FS_REFER: 2, unix.LANDLOCK_ACCESS_FS_TRUNCATE: 3, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV: 5} {
		if version < since {
			attr.Handled_access_fs &^= right
		}
	}
	if version >= socketsABI {
		attr.Handled_access_fs |= socketRight
	}
	if version >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if !offline {
		return attr, nil
	}
	if version < 4 {
		return attr, errors.New("this kernel cannot turn the network off; use Linux 6.7 or later, or remove sandbox.network: false")
	}
	attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	if version >= 10 {
		attr.Handled_access_net |= unix.LANDLOCK_ACCESS_NET_BIND_UDP | unix.LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP
	}
	return attr, nil
}

// sandbox is a Landlock ruleset.
type sandbox struct {
	ruleset int
	handled uint64
	// marks tell when the rules, which are tied to inodes, no longer fit the plan.
	marks []mark

	first    sync.Once
	launches chan launch
}

// mark is how a path looked when the rules were made.
type mark struct {
	path  string
	inode uint64 // 0 if it was missing
	// listed says that its entries were granted one by one.
	listed   bool
	modified unix.Timespec
}

func markOf(path string, listed bool) mark {
	m := mark{path: path, listed: listed}
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) == nil {
		if m.inode = stat.Ino; listed {
			m.modified = stat.Mtim
		}
	}
	return m
}

func (s *sandbox) stale() bool {
	return slices.ContainsFunc(s.marks, func(m mark) bool { return m != markOf(m.path, m.listed) })
}

func newSandbox(p plan) (*sandbox, error) {
	attr, err := restrictions(abi(), p.offline)
	if err != nil {
		return nil, err
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	s := &sandbox{ruleset: int(ruleset), handled: attr.Handled_access_fs, launches: make(chan launch)}
	p.set(none, "/dev")
	p.set(write, devices...)
	p.set(read, "/proc", "/sys") // even if the root is /
	for _, z := range p.zones {
		if z.access == none {
			continue
		}
		if err := s.cover(&p, z.path, z.access); err != nil {
			s.close()
			return nil, err
		}
	}
	if err := s.openSockets(&p); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// cover grants access to all that is below path and in no deeper zone.
func (s *sandbox) cover(p *plan, path string, wanted access) error {
	whole := p.throughout(path)
	// A path in a listed folder is watched through that, and a device stays.
	watched := slices.ContainsFunc(s.marks, func(m mark) bool { return m.listed && m.path == filepath.Dir(path) })
	if whole < wanted || !watched && !slices.Contains(devices, path) {
		s.marks = append(s.marks, markOf(path, whole < wanted))
	}
	if err := s.grant(path, whole); err != nil || whole == wanted {
		return err
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		below := filepath.Join(path, entry.Name())
		if entry.Type()&os.ModeSymlink != 0 || slices.ContainsFunc(p.zones, func(z zone) bool { return z.path == below }) {
			continue
		}
		if err := s.cover(p, below, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (s *sandbox) grant(path string, access access) error {
	switch access {
	case read:
		return s.allow(path, readRights, readRights)
	case write:
		return s.allow(path, fileRights, treeRights)
	}
	return nil
}

// allow adds a rule, with the rights that suit what is at path.
func (s *sandbox) allow(path string, rights, ofFolder uint64) error {
	// The path is real, so a link in it was made since, perhaps by a command.
	file, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if slices.Contains([]error{unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENOSYS}, err) {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if err != nil {
		return nil //nolint:nilerr // what is missing or out of reach stays closed
	}
	defer func() { _ = unix.Close(file) }()
	var stat unix.Stat_t
	if rights != ofFolder && unix.Fstat(file, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		rights = ofFolder
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & s.handled, Parent_fd: int32(file)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(s.ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // a mounted namespace, which takes no rule
		return fmt.Errorf("allow %s: %w", path, errno)
	}
	return nil
}

func (s *sandbox) close() {
	if s != nil {
		close(s.launches)
		_ = unix.Close(s.ruleset)
	}
}
