//go:build unix

package lock

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/files"
	"github.com/tutti/tutti/internal/tool/search"
	"github.com/tutti/tutti/internal/tool/shell"
)

const canary = "canary-0123456789"

type args = map[string]any

// machine is a user's computer in a folder: home, home/repo, state, tmp and out.
// Commands can name them as $HOME, $REPO and $TOP/….
type machine struct {
	testing.TB
	top    string
	config Config
	lock   *Lock // made at the first call, so that a test can change config
	tools  []tool.Tool
}

func newMachine(t testing.TB) *machine {
	top, err := guard.RealDir(t.TempDir())
	check(t, err)
	m := &machine{TB: t, top: top}
	for _, dir := range []string{"home/repo", "state", "tmp", "out"} {
		check(t, os.MkdirAll(m.path(dir), 0o700))
	}
	m.config = Config{
		UserHome: m.path("home"), Hidden: []string{m.path("state")}, Temp: []string{m.path("tmp")}, Keys: []string{"MODEL_API"},
		Environ: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + m.path("home"), "TMPDIR=" + m.path("tmp"), "TOP=" + top, "REPO=" + m.path("home/repo"),
			"GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		},
	}
	m.put("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n")
	bash := shell.New(shell.Options{})
	m.tools = slices.Concat(files.Tools(), search.Tools(), []tool.Tool{bash.Tool()})
	t.Cleanup(func() {
		bash.Close()
		if m.lock != nil {
			check(t, m.lock.Close())
		}
	})
	return m
}

func sandboxedMachine(t testing.TB) *machine {
	if !enforced() {
		t.Skip("this system has no sandbox")
	}
	return newMachine(t)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.top, name) }

// put makes a file, or a link if content starts with "->".
func (m *machine) put(name, content string) {
	m.Helper()
	check(m, os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	if target, isLink := strings.CutPrefix(content, "->"); isLink {
		check(m, os.Symlink(m.path(target), m.path(name)))
		return
	}
	check(m, os.WriteFile(m.path(name), []byte(content), 0o600))
}

func (m *machine) setenv(entries ...string) { m.config.Environ = append(m.config.Environ, entries...) }

func (m *machine) need(program string) {
	m.Helper()
	if _, err := exec.LookPath(program); err != nil {
		m.Skipf("%s is not installed for this user", program)
	}
}

// prepare runs a script in the repository, as the user would.
func (m *machine) prepare(script string) {
	m.Helper()
	command := exec.Command("bash", "--norc", "-ec", script)
	command.Dir, command.Env = m.path("home/repo"), m.config.Environ
	if output, err := command.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// agent calls the real tools under the lock.
type agent struct {
	*machine
	workspace *Workspace
	level     Level
}

func (m *machine) agent(root string, level Level) agent {
	m.Helper()
	if m.lock == nil {
		m.lock = New(m.config)
	}
	workspace, err := m.lock.Workspace(m.path(root))
	check(m, err)
	return agent{m, workspace, level}
}

func (a agent) run(name string, in args) (tool.Result, error) {
	encoded, err := json.Marshal(in)
	check(a, err)
	env := &tool.Env{Dir: a.workspace.root, MaxOutput: 32 << 10, Log: a.path("state/log")}
	a.workspace.Confine(env, a.level)
	return a.tools[slices.IndexFunc(a.tools, func(t tool.Tool) bool { return t.Name == name })].Run(a.Context(), env, string(encoded))
}

func (a agent) works(command string) string {
	a.Helper()
	result, err := a.run("bash", args{"command": "set -e; " + command})
	if err != nil || result.Failed {
		a.Errorf("%s: %v\n%s", command, err, result.Text)
	}
	return result.Text
}

// fails wants a failure that the lock's note explains.
func (a agent) fails(command string, want ...string) {
	a.Helper()
	result, err := a.run("bash", args{"command": "set -e; " + command})
	if err != nil || !result.Failed || strings.Contains(result.Text, canary) {
		a.Errorf("%s was not refused: %v\n%s", command, err, result.Text)
	}
	_, note, _ := strings.Cut(result.Text, "[Repo Lock")
	a.holds(command+"\n"+result.Text, note, append(want, a.workspace.root, "unlock")...)
}

func (m *machine) holds(what, text string, want ...string) {
	m.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			m.Errorf("%s: no %q in %q", what, part, text)
		}
	}
}
