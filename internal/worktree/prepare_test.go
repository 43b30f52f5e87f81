//go:build unix

package worktree

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/worktree/object"
)

func TestAWorktreeLooksLikeItsOwner(t *testing.T) {
	for name, script := range map[string]string{
		"plain":       "",
		"split index": "git update-index --split-index",
		"detached":    "git checkout -q --detach",
		"submodule":   "git init -q sub; git -C sub commit -q --allow-empty -m x; git add sub 2>/dev/null",
		"sparse":      "git sparse-checkout set --sparse-index d",
		"no commit":   "git update-ref -d refs/heads/main",
		"sha256":      "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm x",
	} {
		t.Run(name, func(t *testing.T) {
			f := committed(t, files{".gitignore": ".env\nnode_modules\nout\n", "a": "a", "gone": "g", "d/run": "#!", "e/f": "f", "link": "-> a"})
			f.sh(script + "\necho staged >a; git add a; echo more >>a; rm gone; echo u >untracked; " + huge + "big")
			f.plant(f.root, files{".env": "1", "d/.env": "2", "node_modules/p/index.js": "3", "node_modules/.bin/p": "-> ../p/index.js", "out": "4"})
			spec := f.spec("c", "**/.env", "node_modules/", "absent", ".g*")
			made, err := f.Prepare(t.Context(), spec)
			f.must(err)
			want := f.contents(f.root)
			delete(want, "out")
			f.equal("files", f.contents(spec.Path), want)
			const status = "git status --porcelain; git rev-parse -q --verify HEAD || true"
			f.equal("status", f.shIn(spec.Path, status), f.sh(status))
			f.equal("branch", f.shIn(spec.Path, "git branch --show-current"), "tutti/c\n")

			f.shIn(spec.Path, "echo set-up >lock")
			again, err := f.reopened().Prepare(t.Context(), spec)
			f.must(err)
			f.equal("made, made again, baseline", []bool{made, again, f.HasBaseline(spec)}, []bool{true, false, false})
			f.must(f.Baseline(t.Context(), spec))
			f.shIn(spec.Path, "echo work >work")
			f.must(f.Baseline(t.Context(), spec))
			f.equal("merged", f.merged(spec), Applied{Files: []string{"work"}})
			f.equal("kept", f.removed(spec), Removal{})
			f.equal("leftovers", f.sh("git branch --list 'tutti/*'; ls .git/worktrees; ls ../state/worktrees"), "")
		})
	}
}

func TestABaselineReadsOnlyWhatNoSnapshotHolds(t *testing.T) {
	f := committed(t, files{"same": "1", "stale": "2", "set-up": "3", "shared": "4"})
	f.person("chmod 666 shared")
	f.fingerprint(f.root)
	f.sh("printf 5 >stale")
	spec := f.spec("c")
	_, err := f.Prepare(t.Context(), spec)
	f.must(err)
	f.shIn(spec.Path, "printf 6 >set-up; touch -r "+f.root+"/set-up set-up")
	copies, _ := f.copies.Load(spec.Path)
	f.equal("known", slices.Sorted(maps.Keys(copies.(map[string]entry))), []string{"same", "set-up", "shared"})
	f.must(f.Baseline(t.Context(), spec))
	base, err := f.baseline(spec.Path)
	f.must(err)
	for file, text := range (files{"same": "1", "stale": "5", "set-up": "6", "shared": "4"}) {
		f.equal(file, base.Files[file].Version.ID, object.Hash([]byte(text)))
	}
	f.equal("mode", f.shIn(spec.Path, "ls -l shared")[:10], "-rw-rw-rw-")
}

func TestCopyStaysInsideTheRepository(t *testing.T) {
	f := committed(t, files{"out": "-> ../outside"})
	f.plant(f.base, files{"outside/secret": "s"})
	for _, glob := range []string{"../outside/*", f.base + "/outside", "a/../../outside"} {
		if _, err := f.Prepare(t.Context(), f.spec("c", glob)); err == nil || !strings.Contains(err.Error(), "inside the repository") {
			t.Errorf("%s: %v", glob, err)
		}
	}
	f.equal("files", f.contents(f.isolate(f.spec("c", "out/*", "out/secret", "out")).Path), files{"out": "-> ../outside"})
}

func TestPrepareTakesNothingThatIsNotItsOwn(t *testing.T) {
	f := committed(t, files{"a": "a"})
	f.sh("git branch tutti/c")
	f.plant(f.spec("taken").Path, files{"precious": "p"})
	if _, err := f.Prepare(t.Context(), f.spec("taken")); err == nil {
		t.Error("a folder in use was taken")
	}
	f.removed(f.spec("taken"))
	f.equal("files", f.contents(f.spec("taken").Path), files{"precious": "p"})
	spec := f.isolate(f.spec("c"))
	f.equal("branch", f.shIn(spec.Path, "git branch --show-current"), "tutti/c-2\n")
	f.removed(spec)
	f.equal("branches", f.sh("git branch"), "* main\n  tutti/c\n")
	if _, err := f.Merge(t.Context(), spec); !errors.Is(err, ErrNoWorktree) {
		t.Errorf("merging a removed worktree: %v", err)
	}
}

func TestRemoveKeepsCommits(t *testing.T) {
	for branch, script := range map[string]string{"tutti/c": "", "own": "git checkout -qb own", "tutti/c-detached": "git checkout -q --detach"} {
		t.Run(branch, func(t *testing.T) {
			f := committed(t, files{"a": "a"})
			spec := f.isolate(f.spec("c"))
			f.shIn(spec.Path, script+"\necho b >a; git commit -qam work")
			f.equal("before the merge", f.removed(spec), Removal{Unmerged: []string{"a"}})
			f.merged(spec)
			f.equal("after it", f.removed(spec), Removal{Branches: []string{branch}})
			f.equal("branches", f.sh("git for-each-ref --format='%(refname:short) %(subject)'"), "main first\n"+branch+" work\n")
		})
	}
}

func TestRemoveDeletesNothingIfACheckFails(t *testing.T) {
	for _, check := range []string{"status", "rev-list", "--verify"} {
		f := committed(t, files{"a": "a"})
		spec := f.isolate(f.spec("c"))
		f.shIn(spec.Path, "git commit -q --allow-empty -m work")
		f.wrapGit(`case "$*" in *" ` + check + ` "*) exit 128;; esac`)
		if _, err := f.Remove(t.Context(), spec); err == nil {
			t.Errorf("%s failed unnoticed", check)
		}
		f.equal("branch", f.shIn(spec.Path, "git branch --show-current; cat a"), "tutti/c\na")
	}
}

func TestRemoveKeepsAWorktreeWhoseHeadIsDamagedAndNamesItsBranch(t *testing.T) {
	f := committed(t, files{"a": "a"})
	spec := f.isolate(f.spec("c"))
	f.shIn(spec.Path, `git commit -q --allow-empty -m work; echo junk >"$(git rev-parse --git-dir)/HEAD"`)
	if _, err := f.Remove(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "is damaged; any commits are on branch tutti/c") {
		t.Errorf("got %v", err)
	}
	f.equal("its work", f.sh("git log -1 --format=%s tutti/c")+f.shIn(spec.Path, "cat a"), "work\na")
}

func TestATamperedWorktreeRedirectsNothing(t *testing.T) {
	f := committed(t, files{"a": "a"})
	f.shIn(f.base, "git init -qb main other; cd other; git commit -q --allow-empty -m other; git branch tutti/c")
	other := f.contents(f.base + "/other/.git")
	spec := f.isolate(f.spec("c"))
	f.shIn(spec.Path, "git symbolic-ref refs/heads/tutti/c refs/heads/main; echo gitdir: "+f.base+"/other/.git >.git; printf b >a")
	nested := f.spec("nested")
	nested.Owner = spec.Path
	f.equal("HEAD", f.shIn(f.isolate(nested).Path, "git log --format=%s"), "first\n")
	f.removed(nested)
	f.merged(spec)
	f.removed(spec)
	f.holds(files{"a": "b"})
	f.equal("branches", f.sh("git branch"), "* main\n")
	f.equal("the other repository", f.contents(f.base+"/other/.git"), other)
}
