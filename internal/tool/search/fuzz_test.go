package search

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// FuzzIgnore checks that line ends change nothing, and that a negation takes its rule back.
func FuzzIgnore(f *testing.F) {
	for _, seed := range []string{"*.o", "/build/", "a/**", `\#x\ `, "**/[[:digit:]]?{b}", "a/**/b"} {
		f.Add(seed, "a/x/b")
	}
	f.Fuzz(func(t *testing.T, rule, file string) {
		if strings.ContainsAny(rule, "\r\n") || strings.HasPrefix(rule, "!") || !fs.ValidPath(file) {
			return
		}
		ignores := func(text string) bool {
			return (*ignoreRules)(nil).with(text, 0, "").ignore(file, path.Base(file), true)
		}
		if ignores(rule) != ignores("\r\n# note\r\n"+rule+"\r\n") || ignores(rule+"\n!"+rule) {
			t.Errorf("%q is not read the same each time for %q", rule, file)
		}
	})
}

// FuzzGlob holds the shortcuts to the library's answer.
func FuzzGlob(f *testing.F) {
	for _, seed := range []string{"**/*.go", "a/*", "**/b", "{a,b}/**", "a/x/b"} {
		f.Add(seed, "a/x/b")
	}
	f.Fuzz(func(t *testing.T, glob, file string) {
		p, err := newPattern(glob)
		if err != nil || !fs.ValidPath(file) || !fs.ValidPath(glob) || len(glob) > 40 {
			return
		}
		if got := p.match(file, path.Base(file)); got != doublestar.MatchUnvalidated(glob, file) {
			t.Errorf("%q on %q: %v", glob, file, got)
		}
	})
}
