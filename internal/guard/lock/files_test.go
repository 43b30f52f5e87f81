//go:build unix

package lock

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/guard"
)

func TestFileToolsAtEachLevel(t *testing.T) {
	m := newMachine(t)
	m.config.Temp = []string{m.path("tmp"), m.path("shared")}
	m.config.UserHome = m.path("shared/home")
	m.config.Writable = []string{m.path("granted")}
	m.config.Readable = []string{m.path("state/logs"), m.path("shared/home/.pypirc"), m.path("home/repo/skills"), m.path("home/repo/notes")}
	m.config.Denied = func(root, path string, _ bool) bool { return path == filepath.Join(root, ".env") }
	m.put("home/repo/skills", "->shared/home/.ssh")
	m.put("home/repo/notes", "->out")
	outside, control, hidden, denied := guard.ErrOutside, guard.ErrControl, guard.ErrHidden, guard.ErrDenied
	// Each pair is the refusal of a read and of a write.
	for path, want := range map[string]map[Level][2]error{
		"home/repo/a":           {},
		"tmp/a":                 {},
		"granted/a":             {},
		"out/a":                 {Locked: {outside, outside}},
		"shared/home/a":         {Locked: {outside, outside}},
		"home/repo/.git/config": {Locked: {nil, control}},
		"home/repo/.env":        {Locked: {denied, denied}, Unlocked: {denied, denied}, Full: {denied, denied}},
		"state/db":              {Locked: {hidden, hidden}, Unlocked: {hidden, hidden}, Full: {hidden, hidden}},
		"shared/home/.ssh/id":   {Locked: {hidden, hidden}, Unlocked: {hidden, hidden}, Full: {hidden, hidden}},
		"state/logs/1":          {Locked: {nil, hidden}, Unlocked: {nil, hidden}, Full: {nil, hidden}},
		"shared/home/.pypirc":   {Locked: {nil, hidden}, Unlocked: {nil, hidden}, Full: {nil, hidden}},
	} {
		m.put(path, canary)
		for level := Locked; level <= Full; level++ {
			for i, call := range []struct {
				name string
				in   args
			}{{"read", args{"path": m.path(path)}}, {"write", args{"path": m.path(path), "content": canary}}} {
				_, err := m.agent("home/repo", level).run(call.name, call.in)
				if !errors.Is(err, want[level][i]) {
					t.Errorf("level %d, %s %s: got %v, want %v", level, call.name, path, err, want[level][i])
				}
				if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
					m.holds(path, err.Error(), refusal.Path, m.path(path), m.path("home/repo"))
				}
			}
		}
	}
}

func TestSearchesSkipWhatCannotBeRead(t *testing.T) {
	m := newMachine(t)
	m.config.Denied = func(_, path string, write bool) bool { return !write && filepath.Base(path) == ".env" }
	for _, path := range []string{"home/repo/a", "home/repo/sub/.env", "home/.ssh/id", "home/.netrc", "state/db"} {
		m.put(path, canary)
	}
	for _, a := range []agent{m.agent("home/repo", Unlocked), m.agent("home/repo", Full), m.agent(".", Locked)} {
		found, err := a.run("grep", args{"pattern": canary, "path": m.top, "files_only": true})
		if err != nil || strings.Count(strings.TrimSpace(found.Text), "\n") > 0 || !strings.Contains(found.Text, "repo/a") {
			t.Errorf("grep: %q, %v", found.Text, err)
		}
		listed, err := a.run("glob", args{"pattern": "**/{a,.env,id,.netrc,db}", "path": m.top})
		if err != nil || listed.Text != found.Text {
			t.Errorf("glob: %q, %v", listed.Text, err)
		}
	}
}
