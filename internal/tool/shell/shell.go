// Package shell is the bash tool.
//
// A command has no input and no terminal, so it cannot wait for a person. Its
// output costs bounded memory and disk. Its process group ends at the latest
// with [Shell.Close] or with this process, however that dies.
package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/guard"
)

// Options configures a Shell.
type Options struct {
	// Timeout is when a command that set no timeout of its own becomes a job.
	// The default is two minutes.
	Timeout time.Duration
	// Root is the repository, whose own bash is the last choice.
	Root string
}

// Shell runs the commands of any number of agents at once.
type Shell struct {
	launcher *launcher
	timeout  time.Duration
	// longestWait is when even a command with a longer timeout becomes a job.
	longestWait time.Duration
	// grace is the time between TERM and KILL.
	grace time.Duration

	mu        sync.Mutex // keeps a start from overtaking Close
	open      context.Context
	shut      context.CancelCauseFunc
	processes sync.WaitGroup
}

var errClosed = errors.New("tutti is closing")

// unattended keeps programs from opening an editor, a pager or a prompt. The
// editor succeeds, so that `git rebase --continue` keeps its message.
var unattended = []string{
	"TERM=dumb",
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
	"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
}

// Bash returns the path of the bash that runs the commands of the repository at root.
func Bash(root string) string {
	return cmp.Or(guard.FindProgram("bash", os.Getenv("PATH"), root), "/bin/bash")
}

// New returns a Shell. It starts no process before the first command.
func New(options Options) *Shell {
	s := &Shell{
		launcher:    newLauncher(sync.OnceValue(func() string { return Bash(options.Root) })),
		timeout:     cmp.Or(options.Timeout, 2*time.Minute),
		longestWait: 10 * time.Minute,
		grace:       5 * time.Second,
	}
	s.open, s.shut = context.WithCancelCause(context.Background())
	return s
}

// Close ends every command and all that commands left running, and waits for
// them. Later calls of the tool fail.
func (s *Shell) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shut(errClosed)
	s.processes.Wait()
	s.launcher.close()
}

// admit counts a process that Close must wait for, unless it is too late.
func (s *Shell) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return false
	}
	s.processes.Add(1)
	return true
}
