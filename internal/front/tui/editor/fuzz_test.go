package editor

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDraggedPath checks that a path which a terminal has quoted comes back as it is.
func FuzzDraggedPath(f *testing.F) {
	f.Add("/a b/it's \"é\".png")
	f.Fuzz(func(t *testing.T, path string) {
		unquoteWords(path)
		if path == "" || !utf8.ValidString(path) {
			return
		}
		if got := unquoteWords("'" + strings.ReplaceAll(path, "'", `'"'"'`) + "'"); len(got) != 1 || got[0] != path {
			t.Errorf("got %q", got)
		}
	})
}
