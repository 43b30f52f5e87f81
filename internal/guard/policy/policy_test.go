package policy

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/worktree"
)

func TestNoOrdinaryCommandAsks(t *testing.T) {
	w := newWorld(t)
	for _, line := range table(t, "ordinary.txt") {
		if harm := w.judge(line).Harm(); harm != "" {
			t.Errorf("%s\n\tasks: %s", line, harm)
		}
	}
}

func TestNoHarmfulCommandPasses(t *testing.T) {
	w := newWorld(t)
	for _, line := range table(t, "harmful.txt") {
		report := w.judge(line)
		if report.Harm() == "" || report.Unread != "" {
			t.Errorf("%s\n\tshows no harm; unread: %q", line, report.Unread)
		}
	}
}

func TestReadOnlyIsAClosedList(t *testing.T) {
	w := newWorld(t)
	w.put(t, "", "--output=x.txt")
	for want, name := range map[bool]string{true: "read-only.txt", false: "not-read-only.txt"} {
		for _, line := range table(t, name) {
			if report := w.judge(line); report.ReadOnly() != want || report.Unread != "" {
				t.Errorf("%s\n\tread-only: %v, want %v; unread: %q", line, !want, want, report.Unread)
			}
		}
	}
}

func TestInstallsAskOnlyIfConfigured(t *testing.T) {
	w := newWorld(t)
	for _, line := range []string{"npm i zod", "yarn", "python3 -m pip install x", "uv pip install x", "cd src && go get x", "cargo +nightly install x"} {
		for _, w.AskInstalls = range []bool{false, true} {
			if harm := w.judge(line).Harm(); (harm != "") != w.AskInstalls {
				t.Errorf("%s with AskInstalls %v: %q", line, w.AskInstalls, harm)
			}
		}
	}
}

func TestAsksIfGitCannotTell(t *testing.T) {
	w := newWorld(t)
	asked := 0
	w.Git = func(context.Context, string, ...string) ([]byte, error) { asked++; return nil, errors.New("no git") }
	for _, line := range []string{"git commit -m x", "git checkout feature", "rm -rf node_modules nothing /tmp/tutti-table", "rm notes.txt"} {
		if harm := w.judge(line).Harm(); harm != "" || asked > 0 {
			t.Errorf("%s: harm %q, and git was asked %d times", line, harm, asked)
		}
	}
	for _, line := range []string{"rm -rf docs", "git restore README.md"} {
		if harm := w.judge(line).Harm(); !strings.Contains(harm, "git cannot tell") {
			t.Errorf("%s: %q", line, harm)
		}
	}
}

func TestJudgingRunsNoCleanFilter(t *testing.T) {
	w := newWorld(t)
	ran := filepath.Join(w.root, "ran")
	w.put(t, "* filter=Mine\n", ".gitattributes")
	w.git(t, "config", "filter.Mine.clean", "touch ran; cat")
	w.git(t, "config", "filter.Mine.required", "true")
	// Git reads a file again when only its time differs.
	must(t, os.Chtimes(filepath.Join(w.root, "docs/api.md"), time.Time{}, time.Unix(1, 0)))
	if harm := w.judge("rm -rf docs").Harm(); harm != "" {
		t.Errorf("asks: %s", harm)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("the filter ran")
	}
	w.git(t, "status")
	if _, err := os.Stat(ran); err != nil {
		t.Fatal("plain git status does not run the filter either, so this shows nothing")
	}
}

func TestLimitsGiveTheirReason(t *testing.T) {
	w := newWorld(t)
	for line, want := range map[string]string{
		"echo 'open":                           "cannot be read as bash",
		`sh -c "if true"`:                      "cannot be read as bash",
		"echo " + strings.Repeat("x", 300000):  "longer than 256 KiB",
		strings.Repeat("env ", 40) + "ls":      "nested more than 32",
		strings.Repeat("( ", 100000):           "cannot be read as bash",
		"x='eval $x'; eval $x":                 "nested more than 32",
		"a=b;" + strings.Repeat("a=$a$a;", 60): "too complex",
		"echo " + strings.Repeat("{a,b}", 30):  "too many braces",
		strings.Repeat("for i in {1..50}; do ", 6) + ":" + strings.Repeat("; done", 6): "too complex",
	} {
		if report := w.judge(line); !strings.Contains(report.Harm(), want) || report.ReadOnly() {
			t.Errorf("%.40s: %q, want %q", line, report.Harm(), want)
		}
	}
}

func BenchmarkEcho(b *testing.B) {
	config := &Config{}
	for b.Loop() {
		config.Judge(context.Background(), "echo hi", "/repo", "/repo")
	}
}

func TestSweepingIgnoredNotesOrDataAsks(t *testing.T) {
	w := newWorld(t)
	w.put(t, "*\n", "scratch/.gitignore", "samples/.gitignore", "site/.gitignore")
	w.put(t, "x", "scratch/idea.md", "samples/raw/2020.csv", "site/index.html", "dist/README.md")
	for line, asks := range map[string]bool{"rm -rf scratch": true, "rm -r samples/*": true, "rm -rf site dist": false, "rm scratch/idea.md": false} {
		if harm := w.judge(line).Harm(); (harm != "") != asks {
			t.Errorf("%s: %q", line, harm)
		}
	}
}

func TestGitIsNotReadOnlyIfTheRepositoryNamesAProgram(t *testing.T) {
	w := newWorld(t)
	w.git(t, "config", "--global", "diff.external", "mine")
	w.git(t, "config", "filter.lfs.process", "git-lfs filter-process")
	w.git(t, "config", "core.fsmonitor", "false")
	if !w.judge("git status; git diff").ReadOnly() {
		t.Error("the person's own settings count")
	}
	for _, key := range []string{"core.fsmonitor", "diff.external", "diff.a.b.textconv", "filter.X.clean", "gpg.ssh.program"} {
		w.git(t, "config", key, "./theirs")
		for _, line := range []string{"git status", "cd src && git diff", "git -C docs log -p"} {
			if report := w.judge(line); report.ReadOnly() || report.Harm() != "" {
				t.Errorf("%s with %s: read-only %v, harm %q", line, key, report.ReadOnly(), report.Harm())
			}
		}
		w.git(t, "config", "--unset", key)
	}
}

func TestDeletingWhatIsTooLargeForUndoAsks(t *testing.T) {
	w := newWorld(t)
	for name, asks := range map[string]bool{"survey.dat": true, "server": false, "trace.log": false, "dist/app.zip": false} {
		w.put(t, "", name)
		must(t, os.Truncate(filepath.Join(w.root, name), worktree.MaxFileSize+1))
		if name == "server" {
			must(t, os.Chmod(filepath.Join(w.root, name), 0o755))
		}
		if harm := w.judge("rm " + name).Harm(); (harm != "") != asks {
			t.Errorf("rm %s: %q", name, harm)
		}
	}
}

func TestDeletingUncommittedWorkInANestedRepositoryAsks(t *testing.T) {
	w := newWorld(t)
	w.put(t, "x", "inner/old.go")
	w.git(t, "init", "inner")
	w.git(t, "-C", "inner", "add", ".")
	w.git(t, "-C", "inner", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "first")
	w.put(t, "x", "inner/d/work.go", "inner/run.log")
	for line, asks := range map[string]bool{"rm inner/d/work.go": true, "rm inner/old.go inner/run.log": false} {
		if harm := w.judge(line).Harm(); (harm != "") != asks {
			t.Errorf("%s: %q", line, harm)
		}
	}
}
