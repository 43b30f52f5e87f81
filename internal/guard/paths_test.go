//go:build unix

package guard

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// pathTree makes files, and links where the value starts with "->". In a link,
// $ stands for the tree.
func pathTree(t testing.TB, entries map[string]string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	noError(t, err)
	for name, value := range entries {
		path := filepath.Join(top, name)
		noError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(value, "->"); isLink {
			noError(t, os.Symlink(strings.ReplaceAll(target, "$", top), path))
		} else {
			noError(t, os.WriteFile(path, []byte(value), 0o600))
		}
	}
	return top
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openPaths(t testing.TB, bounds Bounds) *Paths {
	t.Helper()
	paths, err := NewPaths(bounds)
	noError(t, err)
	t.Cleanup(func() { noError(t, paths.Close()) })
	return paths
}

func readThrough(paths *Paths, path string) (string, error) {
	place, err := paths.Readable(paths.Root(), path)
	if err != nil {
		return "", err
	}
	file, _, err := place.Open()
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(file)
	return string(data), err
}

func TestPathsAreJudgedByWhereTheyLand(t *testing.T) {
	top := pathTree(t, map[string]string{
		"repo/a": "", "repo/sub/deep/b": "", "repo/.git/config": "", "repo/state/key": "", "repo/scripts/hooks/x": "",
		"repo-two/a": "", "out/secret": "", "tmp/home/db": "", "tmp/home/logs/1": "",
		"via": "->repo", "repo/rel": "->a", "repo/abs": "->$/repo/a", "repo/deep": "->sub/deep",
		"repo/leak": "->../out/secret", "repo/leakdir": "->$/out", "repo/dangling": "->../out/new",
		"repo/totemp": "->$/tmp", "repo/tohome": "->$/tmp/home", "repo/togit": "->.git/config",
		"repo/loop": "->loop", "repo/loop2": "->missing/../loop2", "out/back": "->$/repo/a",
		"repo/.tutti": "->settings", "repo/.git/hooks": "->../scripts/hooks",
	})
	t.Setenv("HOME", top+"/out")
	paths := openPaths(t, Bounds{
		Root: top + "/via", Temp: []string{top + "/tmp"}, Hidden: []string{top + "/tmp/home", top + "/via/state", ""},
		ReadOnly: []string{top + "/tmp/home/logs", top + "/later"}, Outside: []string{top + "/tmp/user"},
	})
	const outside, state, control = "outside the repository $/repo", "own state", "control file"
	for _, tc := range []struct{ path, lands, noRead, noWrite string }{
		{path: "a", lands: "repo/a"},
		{path: "$/via/a", lands: "repo/a"},
		{path: "rel", lands: "repo/a"},
		{path: "abs", lands: "repo/a"},
		{path: "../repo/a", lands: "repo/a"},
		{path: "$/out/back", lands: "repo/a"},
		{path: "deep/../c", lands: "repo/sub/c"},
		{path: "new/dir/file", lands: "repo/new/dir/file"},
		{path: "totemp/x", lands: "tmp/x"},
		{path: ".gitignore", lands: "repo/.gitignore"},
		{path: ".github/ci.yml", lands: "repo/.github/ci.yml"},
		{path: "../out/secret", noRead: outside},
		{path: "$/repo-two/a", noRead: outside},
		{path: "~/secret", noRead: outside},
		{path: "leak", noRead: "leak leads to $/out/secret, which is " + outside},
		{path: "leakdir/new/file", noRead: outside},
		{path: "leakdir/../repo-two/a", noRead: outside},
		{path: "missing/../leakdir/secret", noRead: outside},
		{path: "dangling", noRead: outside},
		{path: "$/tmp/user/notes", noRead: outside},
		{path: "loop", noRead: "too many levels"},
		{path: "loop2", noRead: "too many levels"},
		{path: "a\x00b", noRead: "not a valid path"},
		{path: "state/key", noRead: state},
		{path: "tohome/db", noRead: state},
		{path: "$/tmp/home/logs/../db", noRead: state},
		{path: "tohome/logs/1", lands: "tmp/home/logs/1", noWrite: state},
		{path: "$/later/x", lands: "later/x", noWrite: outside},
		{path: ".git/config", lands: "repo/.git/config", noWrite: control},
		{path: "togit", lands: "repo/.git/config", noWrite: control},
		{path: "sub/.git", lands: "repo/sub/.git", noWrite: control},
		{path: "sub/.GIT/hooks/x", lands: "repo/sub/.GIT/hooks/x", noWrite: control},
		{path: "sub/.tutti/config.yaml", lands: "repo/sub/.tutti/config.yaml", noWrite: control},
		{path: "settings/config.yaml", lands: "repo/settings/config.yaml", noWrite: control},
		{path: ".git/hooks/x", lands: "repo/scripts/hooks/x", noWrite: control},
	} {
		check := func(verb string, judge func(base, path string) (Place, error), refusal string) {
			place, err := judge(top+"/via", strings.ReplaceAll(tc.path, "$", top))
			if refusal == "" && (err != nil || place.Path != filepath.Join(top, tc.lands)) {
				t.Errorf("%s %q: got %q, %v; want %s", verb, tc.path, place.Path, err, tc.lands)
			}
			if refusal != "" && (err == nil || !strings.Contains(err.Error(), strings.ReplaceAll(refusal, "$", top))) {
				t.Errorf("%s %q: got %v, want %q", verb, tc.path, err, refusal)
			}
		}
		check("read", paths.Readable, tc.noRead)
		check("write", paths.Writable, tc.noRead+tc.noWrite)
	}
}

func TestRepositoryInsideHiddenFolderWorks(t *testing.T) {
	top := pathTree(t, map[string]string{".tutti/work/a": "mine", ".tutti/key": "secret"})
	paths := openPaths(t, Bounds{Root: top + "/.tutti/work", Temp: []string{top}, Hidden: []string{top + "/.tutti"}})
	if got, err := readThrough(paths, "a"); got != "mine" {
		t.Errorf("read a: %q, %v", got, err)
	}
	_, err := paths.Writable(paths.Root(), "a")
	noError(t, err)
	if got, err := readThrough(paths, "../key"); err == nil {
		t.Errorf("read the hidden key: %q", got)
	}
}

func TestUnconfinedReachesOutsideAndControlFiles(t *testing.T) {
	top := pathTree(t, map[string]string{"repo/.git/config": "", "home/key": "key"})
	paths := openPaths(t, Bounds{Root: top + "/repo", Unconfined: true})
	if got, err := readThrough(paths, "../home/key"); got != "key" {
		t.Errorf("read: %q, %v", got, err)
	}
	for _, path := range []string{".git/config", "../new/dir/file"} {
		place, err := paths.Writable(paths.Root(), path)
		noError(t, err)
		dir, _, err := place.OpenParent(true)
		noError(t, err)
		noError(t, dir.Close())
	}
}

func TestLinkMadeAfterTheCheckIsNotFollowed(t *testing.T) {
	for _, tc := range []struct{ swap, target string }{
		{"repo/dir", "../out"}, {"repo/dir", "state"}, {"repo/dir", ".git"},
		{"repo/dir/f", "../state/f"}, {"repo/dir/f", "hidden"}, {"repo", "out"},
	} {
		top := pathTree(t, map[string]string{
			"repo/dir/f": "", "repo/dir/hidden": "", "repo/state/f": "", "repo/.git/f": "", "out/f": "", "out/dir/f": "",
		})
		paths := openPaths(t, Bounds{Root: top + "/repo", Hidden: []string{top + "/repo/state", top + "/repo/dir/hidden"}})
		place, err := paths.Writable(paths.Root(), "dir/f")
		noError(t, err)
		noError(t, os.Rename(filepath.Join(top, tc.swap), top+"/moved"))
		noError(t, os.Symlink(tc.target, filepath.Join(top, tc.swap)))
		if file, _, err := place.Open(); err == nil {
			t.Errorf("followed %s -> %s", tc.swap, tc.target)
			_ = file.Close()
		}
	}
}

func TestFolderMayAppearAndBeMadeAgain(t *testing.T) {
	top := pathTree(t, map[string]string{"repo/a": ""})
	paths := openPaths(t, Bounds{Root: top + "/repo", ReadOnly: []string{top + "/logs"}})
	for _, want := range []string{"first", "second"} {
		if _, err := readThrough(paths, "../logs/1"); !os.IsNotExist(err) {
			t.Fatalf("before it exists: %v", err)
		}
		noError(t, os.Mkdir(top+"/logs", 0o700))
		noError(t, os.WriteFile(top+"/logs/1", []byte(want), 0o600))
		if got, err := readThrough(paths, "../logs/1"); got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		noError(t, os.RemoveAll(top+"/logs"))
	}
}

func TestAWritableFolderIsMadeButThroughNoLink(t *testing.T) {
	top := pathTree(t, map[string]string{"repo/a": "", "out/a": "", "old/a": ""})
	paths := openPaths(t, Bounds{Root: top + "/repo", Temp: []string{top + "/old", top + "/new/cache", top + "/swapped/cache"}})
	makeParent := func(path string, meanwhile func()) error {
		place, err := paths.Writable(top, path)
		noError(t, err)
		meanwhile()
		dir, _, err := place.OpenParent(true)
		if err == nil {
			err = dir.Close()
		}
		return err
	}
	noError(t, makeParent("new/cache/sub/a", func() {}))
	noError(t, checkIsDir(top+"/new/cache/sub"))
	noError(t, makeParent("old/a", func() { noError(t, os.RemoveAll(top+"/old")) }))

	err := makeParent("swapped/cache/a", func() { noError(t, os.Symlink("out", top+"/swapped")) })
	if err == nil || checkIsDir(top+"/out/cache") == nil {
		t.Errorf("the link was followed: %v", err)
	}
	if makeParent("repo/a", func() { noError(t, os.RemoveAll(top+"/repo")) }) == nil {
		t.Error("a repository that was deleted has been made again")
	}
}

func TestDir(t *testing.T) {
	top := pathTree(t, map[string]string{"repo/sub/a": "", "repo/link": "->sub", "repo/out": "->..", "repo/.git/config": ""})
	paths := openPaths(t, Bounds{Root: top + "/repo"})
	for path, want := range map[string]string{"": "/repo", "sub": "/repo/sub", "link/": "/repo/sub"} {
		if got, err := paths.Dir(paths.Root(), path); got != top+want {
			t.Errorf("Dir(%q) = %q, %v", path, got, err)
		}
	}
	for _, path := range []string{"..", "out", "sub/a", "missing", ".git"} {
		if got, err := paths.Dir(paths.Root(), path); err == nil {
			t.Errorf("Dir(%q) = %q, want an error", path, got)
		}
	}
	for _, root := range []string{"/missing", "/repo/sub/a"} {
		if _, err := NewPaths(Bounds{Root: top + root}); err == nil {
			t.Errorf("NewPaths accepted the root %s", root)
		}
	}
}

func BenchmarkNewPaths(b *testing.B) {
	top := b.TempDir()
	for b.Loop() {
		_, err := NewPaths(Bounds{Root: top, Temp: []string{os.TempDir()}, Hidden: []string{top + "/home"}})
		noError(b, err)
	}
}
