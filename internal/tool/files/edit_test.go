package files

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestEdit(t *testing.T) {
	a := newAgent(t)
	for _, tc := range []struct{ why, file, old, replacement, want string }{
		{"LF text on a CRLF file", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"one line grows on a CRLF file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a match that starts at a line's end", "a\r\nb\r\nc", "\nb", "", "a\r\nc"},
		{"CRLF text on an LF file", "a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"},
		{"mixed endings", "a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nb\nX\nd", "a\nb\r\nX\nd\r\n"},
		{"carriage returns spelt out", "a\r\nb\n", "a\r\n", "a\n", "a\nb\n"},
		{"BOM", byteOrderMark + "a\nb\n", "a", "x", byteOrderMark + "x\nb\n"},
		{"BOM and a tolerant match", byteOrderMark + "a\r\nb\r\n", " a\n b", " x\n b", byteOrderMark + "x\r\nb\r\n"},
		{"invalid UTF-8", "\xff\xfe a \xe9", "a", "b", "\xff\xfe b \xe9"},
		{"curly quotes and dollars", `say "hi"`, `"hi"`, "“hi” ‘$1’", "say “hi” ‘$1’"},
		{"exact beats tolerant", "a  b\na b\n", "a b", "c", "a  b\nc\n"},
		{"one tab short", "\t\tif a {\n\t\t\tb\n\t\t}\n", "\tif a {\n\t\tb\n\t}", "\tif a {\n\t\tb\n\n\t\tc\n\t}", "\t\tif a {\n\t\t\tb\n\n\t\t\tc\n\t\t}\n"},
		{"one line, one tab short", "\t\ta\n", "\ta", "\tb", "\t\tb\n"},
		{"a match that starts after the indentation", "\t\ta\n", "a", "a\n\t\tb", "\t\ta\n\t\tb\n"},
		{"a match that starts inside a line", "\ta,  b\n", " b", "\n\tb", "\ta, \n\tb\n"},
		{"one tab too many", "\ta\n\tb\n", "\t\ta\n", "\t\tx\n\t\t\ty\n", "\tx\n\t\ty\n\tb\n"},
		{"spaces for tabs", "\tif a {\n\t}\n", "    if a {\n    }", "    if a {\n        b\n    }", "\tif a {\n\t\tb\n\t}\n"},
		{"tabs for spaces", "    a:\n        b\n", "\ta:\n\t\tb", "\ta:\n\t\tc", "    a:\n        c\n"},
		{"repeated lines keep their spacing", "a  = 1  \n \nb = 2\n", "a = 1\n\nb = 2", "a = 1\n\nb = 3", "a  = 1  \n \nb = 3\n"},
		{"no final newline", "a\nb", "b\n", "c\n", "a\nc"},
		{"tolerant deletion", "a\n\tb\nc\n", "  b\n", "", "a\nc\n"},
	} {
		a.put("f", tc.file)
		if _, err := a.call("edit", swap("f", tc.old, tc.replacement)); err != nil || a.get("f") != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.why, a.get("f"), err, tc.want)
		}
	}
}

func TestEditRefusals(t *testing.T) {
	a := newAgent(t)
	a.env.MaxOutput = 2 << 10
	code := "package a\n\nfunc other() {}\n\nfunc total(items []int) int {\n\treturn sum(items)\n}\n"
	long := strings.Repeat("some long line of text\n", 500)
	for _, tc := range []struct{ file, old, replacement, want string }{
		{"x\ny\nx\n", "x", "z", "matches 2 places, at lines 1, 3"},
		{"a\nb\na\r\nb\r\n", "a\nb", "z", "matches 2 places, at lines 1, 3"},
		{"aaa", "aa", "b", "matches 2 places"},
		{long, "some", "z", "matches 500 places, at lines 1, 2,"},
		{"\tx\n\t\tx\n", "  x", "z", "matches 2 places, at lines 1, 2"},
		{"if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    d", "nearest text:\n1\tif a:\n2\t    b\n3\tc\n"},
		{"if a:\n\t\treturn 1\n", "\treturn 1", "\tx = 2\n\treturn x", "nearest text:\n2\t\t\treturn 1\n"},
		{byteOrderMark + "    a\r\n    b\r\n", "  a\n", "", "only part of its line's indentation"},
		{"\ta\n", "  a", "\ta", "nearest text:\n1\t\ta\n"},
		{code, "func total(xs []int) int {\n\treturn sum(xs)", "z", "5\tfunc total(items []int) int {\n6\t\treturn sum(items)\n"},
		{code, "6\t\treturn sum(items)", "z", "without line numbers"},
		{code, "return add(items)", "return sum(items)", "may be done already"},
		{long, long + "more", "z", "For more, read with offset"},
		{"caf\xe9 noir", "caf\uFFFD noir", "z", "not UTF-8"},
		{code, "quite unrelated", "z", "nor anything like it"},
		{"", "a", "b", "not found"},
		{code, "", "z", "old_string is empty"},
		{code, "other", "other", "as it is"},
	} {
		a.put("f", tc.file)
		a.refused("edit", swap("f", tc.old, tc.replacement), tc.want)
		a.expect("f", tc.file)
	}
	a.refused("edit", swap("dir/missing", "a", "b"), "create it with write")
	a.expectEntries(1)
}

func TestReplaceAllKeepsEachLinesEnding(t *testing.T) {
	a := newAgent(t)
	a.put("f", "x\r\nx\n")
	got := a.ok("edit", args{"path": "f", "old_string": "x", "new_string": "x\ny", "replace_all": true})
	a.expect("f", "x\r\ny\r\nx\ny\n")
	if want := "Edited f: 2 replacements, at lines 1, 2."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEditChangesNoByteOutsideItsMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", " ", "\t", "\n", "\r\n", "\r\n", "\xff", "\rb"}
	text := func() (s string) {
		for range random.IntN(8) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 5000 {
		before, match, after := byteOrderMark[:3*random.IntN(2)]+text(), text()+"@"+text(), text()
		in := editInput{Old: unixEndings(match), New: unixEndings(text())}
		if misindents(plain(before), in.Old, in.New) {
			continue
		}
		got, _, err := applyEdit(before+match+after, in, 1000)
		middle, keptBefore := strings.CutPrefix(got, before)
		middle, keptAfter := strings.CutSuffix(middle, after)
		if err != nil || !keptBefore || !keptAfter || unixEndings(middle) != in.New {
			t.Fatalf("%q + %q + %q with %q: got %q, %v", before, match, after, in.New, got, err)
		}
	}
}

func TestConcurrentEditsAllLand(t *testing.T) {
	a := newAgent(t)
	secondSession := agentIn(t, a.env.Dir)
	var before, after strings.Builder
	const agents = 32
	for i := range agents {
		fmt.Fprintf(&before, "<%d>\n", i)
		fmt.Fprintf(&after, "[%d]\n", i)
	}
	a.put("f", before.String())
	var wg sync.WaitGroup
	for i := range agents {
		wg.Go(func() {
			editor := []agent{a, secondSession}[i%2].named(fmt.Sprint(i))
			if _, err := editor.call("edit", swap("f", fmt.Sprintf("<%d>", i), fmt.Sprintf("[%d]", i))); err != nil {
				t.Error(err)
			}
			if _, err := editor.call("read", args{"path": "f"}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	a.expect("f", after.String())
	a.expectEntries(1)
}

func TestSaveKeepsAChangeMadeMeanwhile(t *testing.T) {
	for why, interfere := range map[string]func(agent){
		"rewritten": func(a agent) { a.put("f", "new") },
		"appended":  func(a agent) { a.put("f", "old and more") },
		"replaced":  func(a agent) { a.put("g", "new"); check(t, os.Rename(a.path("g"), a.path("f"))) },
	} {
		for _, exists := range []bool{true, false} {
			a := newAgent(t)
			if exists {
				a.put("f", "old")
			}
			place, err := a.env.Paths.Writable(a.env.Dir, "f")
			check(t, err)
			file, err := begin(t.Context(), place, true)
			check(t, err)
			interfere(a)
			theirs := a.get("f")
			if err := file.save("mine"); !errors.Is(err, errConflict) {
				t.Errorf("%s: got %v, want a conflict", why, err)
			}
			file.end()
			a.expect("f", theirs)
			a.expectEntries(1)
		}
	}
}
