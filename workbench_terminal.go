package tutti

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/creack/pty"

	"github.com/tutti/tutti/internal/guard/lock"
	"github.com/tutti/tutti/internal/tool"
)

// Terminal is a person's own shell on a pseudo-terminal. It passes no gate and
// has no sandbox. Like any terminal's, the shell is hung up on when this process ends.
type Terminal struct {
	io.ReadWriter
	pty   *os.File
	shell *exec.Cmd
	done  chan struct{}
}

// Terminal starts $SHELL in the session's directory, without the providers' keys
// and the hub's token. It outlasts the workbench.
func (w *Workbench) Terminal(cols, rows uint16) (*Terminal, error) {
	if err := w.runtime.allowsChange("", "terminal"); err != nil {
		return nil, err
	}
	var env tool.Env
	w.workspace.Confine(&env, lock.Full)
	shell := exec.Command(cmp.Or(w.runtime.getenv("SHELL"), "bash"))
	shell.Dir, shell.Env = w.runtime.Dir(), slices.Concat(env.Environ, []string{"TERM=xterm-256color", "COLORTERM=truecolor"})
	file, err := startHeedingSignals(shell, &pty.Winsize{Cols: cols, Rows: rows})
	if err != nil {
		return nil, fmt.Errorf("cannot start a terminal with %s: %w", shell.Path, err)
	}
	t := &Terminal{ReadWriter: file, pty: file, shell: shell, done: make(chan struct{})}
	go func() {
		_ = shell.Wait() // its status is that of the last command typed
		close(t.done)
	}()
	return t, nil
}

var startingShell sync.Mutex

// startHeedingSignals starts a shell that can be hung up on and interrupted even
// if this process cannot, as under nohup. A child inherits an ignored signal, but
// not a caught one.
func startHeedingSignals(shell *exec.Cmd, size *pty.Winsize) (*os.File, error) {
	startingShell.Lock()
	defer startingShell.Unlock()
	for _, s := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
			defer signal.Ignore(s)
		}
	}
	return pty.StartWithSize(shell, size)
}

// Resize tells the programs in the terminal its new size.
func (t *Terminal) Resize(cols, rows uint16) error {
	return pty.Setsize(t.pty, &pty.Winsize{Cols: cols, Rows: rows})
}

// Done is closed when the shell has exited.
func (t *Terminal) Done() <-chan struct{} { return t.done }

// Close hangs up.
func (t *Terminal) Close() error {
	_ = t.shell.Process.Signal(syscall.SIGHUP) // it may have exited
	return t.pty.Close()
}
