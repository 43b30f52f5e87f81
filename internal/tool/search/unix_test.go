//go:build unix

package search

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWalkFollowsNoLinkAndOpensNoPipe(t *testing.T) {
	outside := newAgent(t, map[string]string{"secret": "needle", "rules": "*"})
	a := newAgent(t, map[string]string{"src/a": "needle", "state/key": "needle"})
	for name, target := range map[string]string{
		"out": outside.env.Dir, "file": outside.env.Dir + "/secret", ".gitignore": outside.env.Dir + "/rules", "in": "src", "hidden": "state", "loop": ".",
	} {
		check(t, os.Symlink(target, a.env.Dir+"/"+name))
	}
	check(t, errors.Join(unix.Mkfifo(a.env.Dir+"/pipe", 0o600), unix.Mkfifo(a.env.Dir+"/src/.gitignore", 0o600)))

	a.expect("grep", args{"pattern": "needle"}, "src/a:1:needle")
	a.expect("grep", args{"pattern": "needle", "path": "in"}, "src/a:1:needle")
	a.expect("glob", args{"pattern": "**"}, ".gitignore", "file", "hidden", "in", "loop", "out", "pipe", "src/.gitignore", "src/a")
	a.expectPart("grep", args{"pattern": "needle", "path": "out"}, "outside the repository")
	a.expectPart("grep", args{"pattern": "needle", "path": "hidden"}, "own state")
	a.expectPart("grep", args{"pattern": "needle", "path": "pipe"}, "not a regular file")
	a.expectPart("glob", args{"pattern": "out/*"}, "outside the repository")
}

func TestNestedRepositoryHasItsOwnRules(t *testing.T) {
	a := newAgent(t, map[string]string{".gitignore": "*.x", "sub/.git/info/exclude": "*.y", "sub/d/a.x": "", "sub/d/a.y": ""})
	for _, pattern := range []string{"**/a.*", "sub/**", "sub/d/*"} {
		a.expect("glob", args{"pattern": pattern}, "sub/d/a.x")
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	a := newAgent(t, nil)
	git := func(arguments ...string) string {
		command := exec.CommandContext(t.Context(), "git", arguments...)
		command.Dir, command.Env = a.env.Dir, []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := command.Output()
		check(t, err)
		return string(out)
	}
	git("init")
	for _, dir := range []string{"", "a/", "a/b/", "a/b/c/", "b/", "c/a/"} {
		for _, name := range []string{"x.log", "y.go", "#z", "!w", "{p,q}", "p", "v1", "s ", ".dot"} {
			a.put(dir+name, "")
		}
	}
	rules := strings.Split(`*.log|!*.log|/x.log|b|b/|/b|!b/|a/b|a/*|a/**|!a/b|**/b/y.go|a/**/y.go|**/c|*|!*/|!y.go|y.go/|#z|\#z|\!w|`+
		`{p,q}|v[0-9]|v[!2]|v[[:digit:]]|?.go|s\ |p  |.*|*/p|c/**/|b/**|**|x.*|[|/|`, "|")
	random := rand.New(rand.NewPCG(5, 6))
	for range 150 {
		var written []string
		for _, file := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"} {
			text := ""
			for range random.IntN(4) {
				text += rules[random.IntN(len(rules))] + []string{"\n", "\r\n"}[random.IntN(2)]
			}
			a.put(file, text)
			written = append(written, text)
		}
		want := strings.FieldsFunc(git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		slices.Sort(want)
		below := slices.DeleteFunc(slices.Clone(want), func(path string) bool { return !strings.HasPrefix(path, "a/b/") })
		for pattern, want := range map[string][]string{"**": want, "a/b/**": below} {
			if len(want) > 0 { // an ignored folder is searched if it is named
				a.expect("glob", args{"pattern": pattern}, want...)
			}
		}
		if t.Failed() {
			t.Fatalf("with the rules %q", written)
		}
	}
}

func TestGlobalAndSharedExcludes(t *testing.T) {
	for _, settings := range []map[string]string{
		{".config/git/ignore": "*.mine\n*.kept"},
		{".gitconfig": "[core]\nexcludesFile = ~/named", "named": "*.mine", ".config/git/ignore": "*.go"},
	} {
		a := newAgent(t, map[string]string{".git/info/exclude": "*.shared\n!*.kept", "d/a.mine": "", "d/a.kept": "", "d/a.go": "", "w/d/a.shared": "", "w/d/a.mine": "", "w/d/a.go": ""})
		a.put("w/.git", "gitdir: "+filepath.Join(a.env.Dir, ".git/worktrees/w")+"\n")
		a.env.Environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + newAgent(t, settings).env.Dir}
		a.expect("glob", args{"pattern": "**/a.*"}, "d/a.go", "d/a.kept", "w/d/a.go")
		a.expect("glob", args{"pattern": "w/d/*"}, "w/d/a.go")
	}
}
