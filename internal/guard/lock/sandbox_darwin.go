package lock

import (
	"os/exec"
	"slices"
	"sync"
)

const (
	grantsWholeTrees = false
	sandboxExec      = "/usr/bin/sandbox-exec"
)

var enforced = sync.OnceValue(func() bool { return exists(sandboxExec) })

func closesSockets() bool { return false }

// sandbox is a Seatbelt profile. It names paths, not inodes, so it never goes stale.
type sandbox struct{ arguments []string }

func newSandbox(p plan) (*sandbox, error) { return &sandbox{seatbeltArguments(p)}, nil }

func (s *sandbox) start(command *exec.Cmd) error {
	command.Args = slices.Concat([]string{sandboxExec}, s.arguments, []string{"--", command.Path}, command.Args[1:])
	command.Path = sandboxExec
	return command.Start()
}

func (*sandbox) stale() bool { return false }
func (*sandbox) close()      {}
