package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/guard"
)

// ErrNoGit says that the git program was not found.
var ErrNoGit = errors.New("git was not found; install it, or set GIT_EXECUTABLE to its path")

// inherited are the only variables that git gets from tutti's environment:
// what it needs to start and to find the person's own settings.
var inherited = []string{
	"PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR", "TZ", "LD_LIBRARY_PATH", "DEVELOPER_DIR",
	"GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	"SYSTEMROOT", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "PROGRAMDATA", "TEMP", "TMP",
}

// A partial clone would fetch a missing object through a program that its
// settings name, so no protocol is allowed.
var fixedEnviron = []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"}

var fixedArgs = []string{"--no-pager", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}

// Git runs the git program on repositories that are not trusted.
type Git struct {
	environ []string
	// ignores is the person's own ignore file, unless git's settings name another.
	ignores string
	program func() (string, error)
}

// NewGit does no work: the program is looked for at first use, and last below root.
func NewGit(environ []string, root string) *Git {
	g := &Git{environ: slices.Clone(fixedEnviron)}
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		values[name] = value
		if slices.Contains(inherited, name) {
			g.environ = append(g.environ, entry)
		}
	}
	g.ignores = filepath.Join(cmp.Or(values["XDG_CONFIG_HOME"], filepath.Join(cmp.Or(values["HOME"], values["USERPROFILE"]), ".config")), "git", "ignore")
	g.program = sync.OnceValues(func() (string, error) { return findGit(values["GIT_EXECUTABLE"], values["PATH"], root) })
	return g
}

func findGit(override, searchPath, root string) (string, error) {
	name, missing := "git", ErrNoGit
	if override != "" {
		name, missing = override, fmt.Errorf("%w (%s is not a program)", ErrNoGit, override)
	}
	if found := guard.FindProgram(name, searchPath, root); found != "" {
		return found, nil
	}
	return "", missing
}

// call is a way to run git: where, and with what ahead of the subcommand.
type call struct {
	git     *Git
	dir     string
	options []string
	environ []string
}

func (c call) command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	program, err := c.git.program()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat(fixedArgs, c.options, args)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, slices.Concat(c.git.environ, c.environ), 5*time.Second
	detach(ctx, cmd)
	return cmd, nil
}

// run is for subcommands that read no file's content and change no ref, and for
// the private git directory. All others need a call that is disarmed.
func (c call) run(ctx context.Context, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := c.pipe(ctx, nil, &out, args...)
	return out.Bytes(), err
}

// pipe is run with streams, either of which may be nil.
func (c call) pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	cmd, err := c.command(ctx, args...)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	err = cmd.Run()
	complaint := strings.TrimSpace(stderr.String())
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case strings.Contains(complaint, "not a git repository"):
		return ErrNoRepository
	}
	return fmt.Errorf("git %s: %s (%w)", args[0], complaint, err)
}

// lookUp runs a subcommand that prints one line, or exits with 1 if there is none.
func (c call) lookUp(ctx context.Context, args ...string) (string, error) {
	out, err := c.run(ctx, args...)
	if exitStatus(err) == 1 {
		return "", nil
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// records splits the output of -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
