package files

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

type args = map[string]any

// agent calls the tools as a model does, in a repository of its own.
type agent struct {
	testing.TB
	env   tool.Env
	tools map[string]tool.Tool
}

func newAgent(t testing.TB) agent { return agentIn(t, t.TempDir()) }

func agentIn(t testing.TB, dir string) agent {
	paths, err := guard.NewPaths(guard.Bounds{Root: dir})
	check(t, err)
	t.Cleanup(func() { check(t, paths.Close()) })
	a := agent{t, tool.Env{Agent: "lead", Dir: dir, MaxOutput: 32 << 10, Paths: paths}, map[string]tool.Tool{}}
	for _, each := range Tools() {
		a.tools[each.Name] = each
	}
	return a
}

func (a agent) named(name string) agent {
	a.env.Agent = name
	return a
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call also holds every answer to its size and to UTF-8.
func (a agent) call(name string, in args) (tool.Result, error) {
	a.Helper()
	encoded, err := json.Marshal(in)
	check(a, err)
	result, err := a.tools[name].Run(a.Context(), &a.env, string(encoded))
	text := result.Text
	if err != nil {
		text = err.Error()
	}
	if text == "" || len(text) > a.env.MaxOutput || !utf8.ValidString(text) {
		a.Errorf("%s answered with %d bytes: %.200q", name, len(text), text)
	}
	return result, err
}

func (a agent) ok(name string, in args) string {
	a.Helper()
	result, err := a.call(name, in)
	check(a, err)
	return result.Text
}

func (a agent) refused(name string, in args, want string) {
	a.Helper()
	if result, err := a.call(name, in); err == nil || !strings.Contains(err.Error(), want) {
		a.Errorf("%s %.80v: got %.200q, %v; want an error with %q", name, in, result.Text, err, want)
	}
}

func (a agent) path(name string) string { return filepath.Join(a.env.Dir, name) }

func (a agent) put(name, content string) {
	a.Helper()
	check(a, os.WriteFile(a.path(name), []byte(content), 0o600))
}

func (a agent) get(name string) string {
	a.Helper()
	data, err := os.ReadFile(a.path(name))
	check(a, err)
	return string(data)
}

func (a agent) expect(name, want string) {
	a.Helper()
	if got := a.get(name); got != want {
		a.Errorf("%s holds %.200q, want %.200q", name, got, want)
	}
}

func (a agent) expectEntries(want int) {
	a.Helper()
	if entries, err := os.ReadDir(a.env.Dir); len(entries) != want {
		a.Errorf("the folder holds %v, %v; want %d entries", entries, err, want)
	}
}

func swap(path, old, replacement string) args {
	return args{"path": path, "old_string": old, "new_string": replacement}
}
