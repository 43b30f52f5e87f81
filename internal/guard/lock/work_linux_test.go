package lock

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/guard"
	"github.com/tutti/tutti/internal/tool"
)

// TestOrdinaryWork builds with a home that has logins and hardly a cache.
func TestOrdinaryWork(t *testing.T) {
	for program, tc := range map[string]struct {
		files   map[string]string
		command string
	}{
		"go": {
			map[string]string{"go.mod": "module a\n", "a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n"},
			`go test -vet=off; mkdir -p ~/.cache/go-build "$(go env GOMODCACHE)/cache"`,
		},
		"npm": {
			map[string]string{
				"package.json":     `{"name":"a","version":"1.0.0"}`,
				"dep/package.json": `{"name":"dep","version":"1.0.0","scripts":{"postinstall":"touch built"}}`,
			},
			`tar czf dep.tgz dep; npm install --offline --no-audit ./dep.tgz; [ -d node_modules/dep -a -d ~/.npm/_cacache ]
			npm config get registry | grep -q registry.invalid; if grep canary $npm_config_userconfig; then false; fi`,
		},
		"cargo": {
			map[string]string{"Cargo.toml": "[package]\nname = \"a\"\nversion = \"1.0.0\"\nedition = \"2021\"\n", "src/main.rs": "fn main() {}\n"},
			"cargo build --offline; target/debug/a",
		},
		"make": {map[string]string{"Makefile": "b: Makefile\n\tsort $< >$@\n"}, "make -j2; [ -s b ]"},
		"git":  {map[string]string{"a": ""}, "git switch -qc new$RANDOM; git mv a b; git commit -qm b; git gc -q"},
	} {
		t.Run(program, func(t *testing.T) {
			m := sandboxedMachine(t)
			m.need(program)
			if home, err := os.UserHomeDir(); err == nil {
				m.setenv("RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
			}
			if cache, err := os.UserCacheDir(); err == nil { // with an empty one, Go compiles its library first
				m.setenv("GOCACHE=" + cmp.Or(os.Getenv("GOCACHE"), filepath.Join(cache, "go-build")))
			}
			m.setenv("GOTOOLCHAIN=local", "GOPROXY=off", "npm_config_update_notifier=false")
			m.put("home/.netrc", "machine a.invalid password "+canary)
			m.put("home/.npmrc", "registry=https://registry.invalid/\n//registry.invalid/:_authToken="+canary+"\n_auth="+canary)
			m.put("home/.cargo/credentials.toml", "[registry]\ntoken = \""+canary+"\"\n")
			for name, content := range tc.files {
				m.put("home/repo/sub/"+name, content)
			}
			m.prepare("git init -q; git add .; git commit -qm a; git worktree add -q ../linked; git worktree add -q --detach $TOP/state/child")
			for _, root := range []string{"home/repo", "home/linked", "state/child"} {
				if output := m.agent(root, Locked).works("cd sub; " + tc.command); shows(output, signsOfRefusal) {
					t.Errorf("in %s:\n%s", root, output)
				}
			}
		})
	}
}

func TestCommitFromSubmoduleAndSubdirectory(t *testing.T) {
	m := sandboxedMachine(t)
	m.prepare(`git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m a; git init -q; git submodule add -q ~/lib lib; mkdir sub`)
	for _, root := range []string{"home/repo/lib", "home/repo/sub"} {
		a := m.agent(root, Locked)
		a.works("touch f; git add f; git commit -qm f")
		a.fails("touch ../f")
	}
}

func TestIsolatedChildLeavesOthersAlone(t *testing.T) {
	m := sandboxedMachine(t)
	m.config.Temp = []string{m.path("tmp")}
	m.config.Denied = func(root, path string, _ bool) bool { return path == filepath.Join(root, ".env") }
	m.put("state/db", canary)
	m.prepare(`git init -q $TMPDIR/main; cd $TMPDIR/main; touch a; git add a; git commit -qm a; git worktree add -q ../owner
		git worktree add -q $TOP/state/one; git worktree add -q $TOP/state/two`)
	owner, child := m.agent("tmp/owner", Locked), m.agent("state/one", Locked)
	child.works("echo x >a; git commit -qam b; cat $TOP/tmp/owner/a; mktemp")
	for _, attempt := range []string{"echo x >$TOP/tmp/owner/a", "touch $TOP/tmp/main/b", "echo x >../two/a", "cat ../db"} {
		child.fails(attempt)
	}
	for path, want := range map[string]error{"tmp/owner/b": guard.ErrOutside, "tmp/owner/.env": guard.ErrDenied, "state/two/b": guard.ErrHidden, "state/one/b": nil} {
		if _, err := child.run("write", args{"path": m.path(path), "content": "x"}); !errors.Is(err, want) {
			t.Errorf("write %s: got %v, want %v", path, err, want)
		}
	}
	owner.works("echo x >a")
	owner.fails("echo x >$TOP/state/one/a")

	m.lock.Release(m.path("state/one"))
	if _, err := child.run("bash", args{"command": "true"}); !errors.Is(err, errReleased) {
		t.Errorf("after Release: %v", err)
	}
}

func TestLaterCommandStopsAServer(t *testing.T) {
	a := sandboxedMachine(t).agent("home/repo", Locked)
	a.works("sleep 600 & echo $! >pid")
	a.works("kill $(cat pid)")
}

// BenchmarkEcho alternates a locked and an unlocked command, so that both meet
// the same load, and reports their medians.
func TestAReadOnlyCommandStartsNoFsmonitor(t *testing.T) {
	root := t.TempDir()
	l := New(Config{Environ: []string{"HOME=" + root, "PATH=" + os.Getenv("PATH")}})
	w, err := l.Workspace(root)
	if err != nil {
		t.Fatal(err)
	}
	for level, starts := range map[Level]bool{ReadOnly: false, Locked: true} {
		var env tool.Env
		w.Confine(&env, level)
		command := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git config core.fsmonitor 'echo STARTED >&2; false' && git status")
		command.Dir, command.Env = root, env.Environ
		if out, err := command.CombinedOutput(); err != nil || strings.Contains(string(out), "STARTED") != starts {
			t.Errorf("level %d: %v: %s", level, err, out)
		}
	}
}

func BenchmarkEcho(b *testing.B) {
	for _, layout := range []string{"usual", "home in temp"} {
		b.Run(layout, func(b *testing.B) {
			m := sandboxedMachine(b)
			if layout != "usual" {
				m.config.Temp = append(m.config.Temp, os.TempDir())
			}
			times := map[Level][]time.Duration{}
			for b.Loop() {
				for _, level := range []Level{Locked, Unlocked} {
					start := time.Now()
					m.agent("home/repo", level).works("echo hi")
					times[level] = append(times[level], time.Since(start))
				}
			}
			median := func(level Level) float64 {
				return float64(slices.Sorted(slices.Values(times[level]))[len(times[level])/2].Microseconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(Unlocked), "unlocked-µs")
			b.ReportMetric(median(Locked)-median(Unlocked), "overhead-µs")
		})
	}
}

func BenchmarkSetUp(b *testing.B) {
	m := sandboxedMachine(b)
	for i := range 50 {
		m.setenv("ORDINARY_VARIABLE_" + strings.Repeat("X", i%10) + "=value")
	}
	for name, use := range map[string]func(*testing.B, *Workspace){
		"workspace": func(*testing.B, *Workspace) {},
		"confine":   func(_ *testing.B, w *Workspace) { w.Confine(&tool.Env{}, Locked) },
		"paths":     func(b *testing.B, w *Workspace) { _, err := w.Paths(Locked).Readable(w.root, "a"); check(b, err) },
		"sandbox":   func(b *testing.B, w *Workspace) { check(b, w.renew(Locked, nil)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				l := New(m.config)
				w, err := l.Workspace(m.path("home/repo"))
				check(b, err)
				use(b, w)
				check(b, l.Close())
			}
		})
	}
}
