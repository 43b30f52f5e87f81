package files

import (
	"strings"
	"testing"
)

// FuzzEdit checks that an exact match changes just that, whatever the file's line ends.
func FuzzEdit(f *testing.F) {
	f.Add("a\n\tb\nc\n", "\tb\n", "x\ny\n")
	f.Add("if a {\n    b\n}\n", "if a {\n\tb\n}", "c")
	f.Fuzz(func(t *testing.T, content, old, replacement string) {
		in := editInput{Old: old, New: replacement}
		got, _, err := applyEdit(content, in, 1000)
		if old == "" || strings.ContainsAny(content+old+replacement, "\r\uFEFF") || len(occurrences(content, old, true)) != 1 {
			return
		}
		want := strings.Replace(content, old, replacement, 1)
		if err != nil || got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
		windows := func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") }
		if got, _, err := applyEdit(windows(content), in, 1000); strings.Contains(content, "\n") && (err != nil || got != windows(want)) {
			t.Errorf("got %q (%v), want %q", got, err, windows(want))
		}
	})
}

func TestAnEditThatWouldMakeAHugeFileIsRefused(t *testing.T) {
	_, _, err := applyEdit(strings.Repeat("a", 1<<16), editInput{Old: "a", New: strings.Repeat("b", 1<<10+1), ReplaceAll: true}, 1000)
	if err == nil || !strings.Contains(err.Error(), "larger than 64 MiB") {
		t.Errorf("got %v", err)
	}
}
