package search

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/tool/files"
)

type args = map[string]any

// agent calls the tools as a model does.
type agent struct {
	testing.TB
	env   tool.Env
	tools map[string]tool.Tool
}

func newAgent(t testing.TB, tree map[string]string) agent {
	a := agentIn(t, t.TempDir())
	for name, content := range tree {
		a.put(name, content)
	}
	return a
}

// agentIn hides the folder "state" in dir.
func agentIn(t testing.TB, dir string) agent {
	paths, err := guard.NewPaths(guard.Bounds{Root: dir, Hidden: []string{filepath.Join(dir, "state")}})
	check(t, err)
	t.Cleanup(func() { check(t, paths.Close()) })
	a := agent{t, tool.Env{Dir: dir, MaxOutput: 32 << 10, Paths: paths}, map[string]tool.Tool{}}
	for _, each := range Tools() {
		a.tools[each.Name] = each
	}
	return a
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (a agent) put(name, content string) {
	a.Helper()
	path := filepath.Join(a.env.Dir, name)
	check(a, os.MkdirAll(filepath.Dir(path), 0o700))
	check(a, os.WriteFile(path, []byte(content), 0o600))
}

// call returns the text or the error, and holds it to its size and to UTF-8.
func (a agent) call(name string, in args) string {
	a.Helper()
	encoded, err := json.Marshal(in)
	check(a, err)
	result, err := a.tools[name].Run(a.Context(), &a.env, string(encoded))
	if err != nil {
		result.Text = "error: " + err.Error()
	}
	if len(result.Text) > a.env.MaxOutput || !utf8.ValidString(result.Text) {
		a.Errorf("%s answered with %d bytes: %.200q", name, len(result.Text), result.Text)
	}
	return result.Text
}

func (a agent) expect(name string, in args, lines ...string) {
	a.Helper()
	if diff := cmp.Diff(strings.Join(lines, "\n"), strings.TrimSuffix(a.call(name, in), "\n")); diff != "" {
		a.Errorf("%s %v (-want +got):\n%s", name, in, diff)
	}
}

func (a agent) expectPart(name string, in args, want string) {
	a.Helper()
	if got := a.call(name, in); !strings.Contains(got, want) {
		a.Errorf("%s %v: got %.600q, want %q in it", name, in, got, want)
	}
}

func TestGlob(t *testing.T) {
	a := newAgent(t, map[string]string{
		"a.go": "", ".env": "", "src/b.go": "", "src/c.ts": "", "src/deep/d.go": "", "app/[id]/page.ts": "",
		".gitignore": "dist/", "dist/e.js": "", ".git/HEAD": "", "state/key.go": "",
	})
	a.expect("glob", args{"pattern": "**/*.go"}, "a.go", "src/b.go", "src/deep/d.go")
	a.expect("glob", args{"pattern": "*"}, ".env", ".gitignore", "a.go", "app/", "src/")
	a.expect("glob", args{"pattern": "./src/*.{go,ts}"}, "src/b.go", "src/c.ts")
	a.expect("glob", args{"pattern": "*/*/*.go"}, "src/deep/d.go")
	a.expect("glob", args{"pattern": "{src/deep/*,a.go}"}, "a.go", "src/deep/d.go")
	a.expect("glob", args{"pattern": "deep/**", "path": "src"}, "src/deep/d.go")
	a.expect("glob", args{"pattern": "**/d*/"}, "src/deep/")
	a.expect("glob", args{"pattern": `app/\[id\]/*`}, "app/[id]/page.ts")
	a.expect("glob", args{"pattern": filepath.ToSlash(a.env.Dir) + "/src/*.go", "path": "app"}, "src/b.go")
	a.expect("glob", args{"pattern": "dist/*"}, "dist/e.js")
	a.expect("glob", args{"pattern": "**/*.js", "include_ignored": true}, "dist/e.js")
	a.expectPart("glob", args{"pattern": "**/*.js"}, "set include_ignored")
	a.expectPart("glob", args{"pattern": "*.ts"}, "use **/")
	a.expectPart("glob", args{"pattern": "missing/*"}, "no folder missing")
	a.expectPart("glob", args{"pattern": "*", "path": "a.go"}, "give a folder")
	a.expectPart("glob", args{"pattern": "[a"}, "not a valid glob")
	a.expectPart("glob", args{"pattern": "../*"}, "outside the repository")
	a.expectPart("glob", args{"pattern": "state/*"}, "own state")

	a.env.Dir = filepath.Join(a.env.Dir, "src")
	a.expect("glob", args{"pattern": "*.go"}, "b.go")
	a.expect("glob", args{"pattern": "../*.go"}, filepath.ToSlash(a.env.Paths.Root())+"/a.go")
}

func TestCutOutputIsTheStartOfTheWhole(t *testing.T) {
	a := newAgent(t, nil)
	for i := range 600 {
		a.put(fmt.Sprintf("%s/file%d", []string{"flat", fmt.Sprint("dir", i%50)}[i%2], i), "hit\nhit\n")
	}
	for name, pattern := range map[string]string{"grep": "hit", "glob": "**"} {
		a.env.MaxOutput = 1 << 20
		whole := a.call(name, args{"pattern": pattern})
		a.env.MaxOutput = 2 << 10
		first := a.call(name, args{"pattern": pattern})
		shown, note, _ := strings.Cut(first, "[Cut here")
		if len(shown) < 1500 || !strings.HasPrefix(whole, shown) || !strings.Contains(note, "of the 600 matching paths") {
			t.Errorf("%s: got %q", name, first)
		}
		for range 10 {
			a.expect(name, args{"pattern": pattern}, strings.TrimSuffix(first, "\n"))
		}
	}
}

func TestWalkStopsWhenItsContextEnds(t *testing.T) {
	a := newAgent(t, nil)
	for i := range 200 {
		a.put(fmt.Sprintf("%d/%d", i%10, i), "")
	}
	start, err := a.env.Paths.Readable(a.env.Dir, ".")
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	visits := make(chan struct{}, 300)
	tools := &toolset{walks: make(chan struct{}, 1)}
	_, err = tools.walk(ctx, &a.env, start, false, func() visitor {
		return func(e entry) (bool, error) {
			if !e.IsDir() {
				cancel()
				visits <- struct{}{}
			}
			return true, nil
		}
	})
	if !errors.Is(err, context.Canceled) || len(visits) > maxWorkers {
		t.Errorf("got %v after %d files", err, len(visits))
	}
}

func TestFileToolsFitTheirShareOfThePrompt(t *testing.T) {
	type spec struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	var specs []spec
	for _, each := range append(files.Tools(), Tools()...) {
		specs = append(specs, spec{each.Name, each.Description, each.Schema})
	}
	encoded, err := json.Marshal(specs)
	check(t, err)
	if t.Logf("%d bytes", len(encoded)); len(encoded) > 2500 {
		t.Errorf("want at most 2500:\n%s", encoded)
	}
}
