//go:build !linux && !darwin

package lock

import (
	"errors"
	"os/exec"
)

const grantsWholeTrees = false

func enforced() bool      { return false }
func closesSockets() bool { return false }

// sandbox is never made here.
type sandbox struct{}

func newSandbox(plan) (*sandbox, error) { return nil, errors.ErrUnsupported }
func (*sandbox) start(*exec.Cmd) error  { return errors.ErrUnsupported }
func (*sandbox) stale() bool            { return false }
func (*sandbox) close()                 {}
