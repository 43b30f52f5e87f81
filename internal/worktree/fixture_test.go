//go:build unix

package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// files maps a path to its text. "-> x" is a link, and text that starts with "#!" is executable.
type files map[string]string

type fixture struct {
	testing.TB
	*Repository
	base    string
	environ []string
}

func attach(t testing.TB, base string) *fixture {
	f := &fixture{TB: t, base: base, environ: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + base, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.invalid", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.invalid",
	}}
	f.Repository = Open(NewGit(f.environ, ""), filepath.Join(base, "repo"), filepath.Join(base, "state"))
	return f
}

// committed makes a repository with one commit of these files, or none if they are nil.
func committed(t testing.TB, content files) *fixture {
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := attach(t, base)
	t.Cleanup(f.removing.Wait)
	f.shIn(base, "git init -qb main repo")
	if f.plant(f.root, content); content != nil {
		f.sh("git add -Af && git commit -qm first")
	}
	return f
}

// reopened is the same repository as another process would see it.
func (f *fixture) reopened() *fixture { return attach(f.TB, f.base) }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) plant(dir string, content files) {
	f.Helper()
	for name, text := range content {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		f.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			f.must(os.Symlink(target, path))
			continue
		}
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		f.must(os.WriteFile(path, []byte(text), mode))
	}
}

// contents reads a tree. An executable's text gets a star.
func (f *fixture) contents(dir string) files {
	f.Helper()
	found := files{}
	f.must(filepath.WalkDir(dir, func(at string, d fs.DirEntry, err error) error {
		name, _ := inside(dir, at)
		switch {
		case err != nil:
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(at)
			found[name] = "-> " + target
		case d.Type().IsRegular() && d.Name() != ".git":
			data, _ := os.ReadFile(at)
			if found[name] = string(data); len(data) > MaxFileSize {
				found[name] = "huge"
			}
			if info, _ := d.Info(); info.Mode()&0o100 != 0 {
				found[name] += "*"
			}
		}
		return err
	}))
	return found
}

func (f *fixture) holds(want files) {
	f.Helper()
	f.equal("files", f.contents(f.root), want)
}

func (f *fixture) sh(script string) string {
	f.Helper()
	return f.shIn(f.root, script)
}

func (f *fixture) shIn(dir, script string) string {
	f.Helper()
	// Unlike sed -i, this is the same on Linux and macOS.
	cmd := exec.Command("sh", "-ec", `sub() { sed "s/^$1\$/$2/" "$3" >"$3.new"; cat "$3.new" >"$3"; rm "$3.new"; }`+"\n"+script)
	cmd.Dir, cmd.Env = dir, f.environ
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// gitState is what tutti must leave as it is.
func (f *fixture) gitState() string {
	return f.sh("cksum .git/index .git/HEAD .git/config; git for-each-ref")
}

// gitFiles lists what a worktree adds to, and its removal must take away.
const gitFiles = "find .git -type f | sort; find ../state/worktrees -type f 2>/dev/null || true"

// tick lets the kernel's coarse file clock move on.
func tick() { time.Sleep(2*clockTick + time.Millisecond) }

// person changes files at a time that no command's can be taken for.
func (f *fixture) person(script string) {
	f.Helper()
	tick()
	f.sh(script)
	tick()
}

func (f *fixture) track() *Tracker {
	tracker := f.Track("session")
	f.Cleanup(func() { f.must(tracker.Close()) })
	return tracker
}

func (f *fixture) writing(t *Tracker, agent, name string) (done func()) {
	f.Helper()
	if name != "" {
		name = filepath.Join(f.root, name)
	}
	done, err := t.Writing(f.Context(), agent, name)
	f.must(err)
	return done
}

func (f *fixture) command(t *Tracker, agent, script string) {
	f.Helper()
	defer f.writing(t, agent, "")()
	f.sh(script)
}

// write replaces a file as the write tool does.
func (f *fixture) write(t *Tracker, agent, name, text string) {
	f.Helper()
	defer f.writing(t, agent, name)()
	f.plant(f.root, files{name + ".tmp": text})
	f.must(os.Rename(filepath.Join(f.root, name+".tmp"), filepath.Join(f.root, name)))
}

// turn runs one command as a whole turn.
func (f *fixture) turn(t *Tracker, script string) {
	f.Helper()
	t.BeginTurn(0)
	f.command(t, "lead", script)
	f.must(t.Flush())
}

func (f *fixture) undo() Applied {
	f.Helper()
	applied, err := f.reopened().Undo(f.Context(), "session")
	f.must(err)
	return applied
}

func (f *fixture) redo() {
	f.Helper()
	_, err := f.reopened().Redo(f.Context(), "session")
	f.must(err)
}

// listed is the session's diff as lines of "agents status path".
func (f *fixture) listed() (lines []string) {
	f.Helper()
	all, err := f.reopened().Diff(f.Context(), "session")
	f.must(err)
	for _, changes := range all {
		for _, file := range changes.Files {
			lines = append(lines, fmt.Sprint(strings.Join(changes.Agents, "+"), " ", file.Status, " ", file.Path))
		}
	}
	slices.Sort(lines)
	return lines
}

func (f *fixture) spec(name string, globs ...string) Spec {
	return Spec{Owner: f.root, Path: filepath.Join(f.state, "worktrees", name), Branch: "tutti/" + name, Copy: globs}
}

func (f *fixture) isolate(spec Spec) Spec {
	f.Helper()
	_, err := f.Prepare(f.Context(), spec)
	f.must(err)
	f.must(f.Baseline(f.Context(), spec))
	return spec
}

func (f *fixture) merged(spec Spec) Applied {
	f.Helper()
	applied, err := f.Merge(f.Context(), spec)
	f.must(err)
	return applied
}

func (f *fixture) removed(spec Spec) Removal {
	f.Helper()
	kept, err := f.Remove(f.Context(), spec)
	f.must(err)
	return kept
}

func (f *fixture) conflicts(err error) []string {
	f.Helper()
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		f.Fatalf("got %v, want a conflict", err)
	}
	return conflict.Files
}

func leftPaths(left []Left) (paths []string) {
	for _, one := range left {
		paths = append(paths, one.Path)
	}
	return paths
}

// numbered is n lines, with some replaced.
func numbered(n int, replaced ...string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "line%d\n", i+1)
	}
	for i := range replaced {
		replaced[i] += "\n"
	}
	return strings.NewReplacer(replaced...).Replace(text.String())
}

var huge = fmt.Sprintf("dd if=/dev/null bs=1 seek=%d 2>/dev/null of=", MaxFileSize+1)
