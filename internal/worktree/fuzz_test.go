//go:build unix

package worktree

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzFileNames takes any name and content through our trees, git's listings and its diffs, and back by undo.
func FuzzFileNames(f *testing.F) {
	f.Add("a b/\"c\"\t-d\n", "one\r\ntwo")
	f.Add(":(top)*", "\x00")
	f.Fuzz(func(t *testing.T, name, content string) {
		if !filepath.IsLocal(name) || filepath.Clean(name) != name || !ordinary(name) || strings.Contains(strings.ToLower(name), ".git") {
			return
		}
		r := committed(t, nil)
		tracker, path := r.track(), filepath.Join(r.root, name)
		tracker.BeginTurn(0)
		done := r.writing(tracker, "lead", "")
		failed := os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil
		done()
		if r.must(tracker.Flush()); failed { // the file system takes no such name
			return
		}
		r.equal("the diff", r.listed(), []string{"lead added " + name})
		r.undo()
		r.holds(files{})
		r.redo()
		r.equal("the files", slices.Collect(maps.Keys(r.contents(r.root))), []string{name})
	})
}
