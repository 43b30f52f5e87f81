package search

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/tool"
)

func TestGrep(t *testing.T) {
	a := newAgent(t, map[string]string{
		"a.go": "one\nNeedle\nthree\nfour\nfive\nneedle", ".env": "needle\n", "src/b.ts": byteOrderMark + "needle\r\n",
		"src/c.go": "caf\xe9 needle\n", "bin": "needle\x00", ".git/HEAD": "needle", "state/key": "needle",
		".gitignore": "*.log", "x.log": "needle",
	})
	a.expect("grep", args{"pattern": "needle"}, ".env:1:needle", "a.go:6:needle", "src/b.ts:1:needle", "src/c.go:1:caf\uFFFD needle")
	a.expect("grep", args{"pattern": "^needle$", "path": "src"}, "src/b.ts:1:needle")
	a.expect("grep", args{"pattern": "NEEDLE", "path": "a.go", "ignore_case": true, "context": 1},
		"a.go-1-one", "a.go:2:Needle", "a.go-3-three", "a.go-5-five", "a.go:6:needle")
	a.expect("grep", args{"pattern": "needle", "path": "x.log"}, "x.log:1:needle")
	for glob, want := range map[string][]string{
		"*.go": {"a.go", "src/c.go"}, "src/*.{ts,js}": {"src/b.ts"}, "!*.go": {".env", "src/b.ts"}, "!src": {".env", "a.go"},
	} {
		a.expect("grep", args{"pattern": "needle", "glob": glob, "files_only": true}, want...)
	}
	a.expect("grep", args{"pattern": "needle", "path": "src", "glob": "src/*.ts"}, "src/b.ts:1:needle")
	a.expect("grep", args{"pattern": "needle", "glob": "*.log", "include_ignored": true}, "x.log:1:needle")
	a.expectPart("grep", args{"pattern": "absent"}, "No matches.")
	a.expectPart("grep", args{"pattern": "f("}, `missing closing ): `+"`f(`"+`; put \`)
	a.expectPart("grep", args{"pattern": `one\nNeedle`}, "cannot span lines")
	a.expectPart("grep", args{"pattern": "a", "path": "bin"}, "binary")
	a.expectPart("grep", args{"pattern": "a", "path": "missing"}, "leave out path")
	a.expectPart("grep", args{"pattern": "a", "path": ".."}, "outside the repository")
	a.expectPart("grep", args{"pattern": "a", "path": "state/key"}, "own state")
}

func TestMatchOnAHugeLineStaysVisible(t *testing.T) {
	a := newAgent(t, nil)
	a.env.MaxOutput = 2 << 10
	filler := strings.Repeat("é", 1<<18)
	for _, line := range []string{"needle42" + filler + filler, filler + "needle42" + filler, filler + filler + "needle42"} {
		a.put("f", filler+"\n"+line+"\nlast\n")
		for _, pattern := range []string{"needle", `[a-z]+\d\d`, "(?i)NEEDLE4.", `.*needle42`} {
			got := a.call("grep", args{"pattern": pattern, "context": 1})
			if !regexp.MustCompile(`^f-1-é+ \[line cut.*\nf:2:é*needle42é* \[line cut: bytes \d+-\d+ of 1048584\]\nf-3-last\n$`).MatchString(got) {
				t.Errorf("%s: got %q", pattern, got)
			}
		}
	}
}

func scanText(ctx context.Context, pattern string, around int, text io.Reader) (*scanner, error) {
	expr, err := compile(pattern, false)
	if err != nil {
		return nil, err
	}
	s := newScanner(&query{expr: expr, context: around, found: newResults(&tool.Env{MaxOutput: 1 << 30})})
	return s, s.scan(ctx, text, "f")
}

func TestLineLongerThanTheBufferIsSearchedInPieces(t *testing.T) {
	text := "first\n" + strings.Repeat("a", maxChunkBytes+1000) + "\nzebra\n"
	s, err := scanText(t.Context(), "zebra", 0, strings.NewReader(text))
	if got := string(s.out); err != nil || got != "f:3:zebra\n" || len(s.buffer) > maxChunkBytes {
		t.Errorf("got %q, %v, with a buffer of %d", got, err, len(s.buffer))
	}
}

type endless func()

func (onRead endless) Read(p []byte) (int, error) {
	onRead()
	return copy(p, "line\n"), nil
}

func TestScanStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := scanText(ctx, "absent", 0, endless(cancel)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// slowGrep is the plain reading of what a scan should print.
func slowGrep(pattern string, around int, text string) string {
	re := regexp.MustCompile(pattern)
	var lines []string
	var matches []bool
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		line = strings.TrimSuffix(line, "\n")
		lines, matches = append(lines, line), append(matches, re.MatchString(line))
	}
	var out strings.Builder
	for i, line := range lines {
		if matches[i] {
			fmt.Fprintf(&out, "f:%d:%s\n", i+1, line)
		} else if slices.Contains(matches[max(i-around, 0):min(i+around+1, len(lines))], true) {
			fmt.Fprintf(&out, "f-%d-%s\n", i+1, line)
		}
	}
	return validUTF8(out.String())
}

func randomText(random *rand.Rand, pieces []string, n int) string {
	var text strings.Builder
	for range n {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomPattern(random *rand.Rand, depth int) string {
	atoms := []string{"z", "qz", "Q", "k", "ks", "é", "Éz", "_", " ", ".", `\w`, `\s`, `\b`, `\B`, "^", "$", "[qz]", "[^z]", `\x{FFFD}`, `\pL`, ""}
	if depth == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	forms := []string{"%s%s", "%s%s", "(%s|%s)", "(%s)*%s", "(%s)+%s", "%s(%s)?", "(?i:%s%s)", "(%s){2}%s"}
	return fmt.Sprintf(forms[random.IntN(len(forms))], randomPattern(random, depth-1), randomPattern(random, random.IntN(depth)))
}

func TestScanAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"z", "q", "Q", "Z", "k", "s", "\u212a", "\u017f", "é", "É", "_", " ", "\xff", "\rz", "\n", "\n", "\r\n"}
	agree := func(pattern string, size int) {
		text, around := randomText(random, pieces, size), random.IntN(3)
		s, err := scanText(t.Context(), pattern, around, strings.NewReader(text))
		check(t, err)
		if got, want := string(s.out), slowGrep(pattern, around, text); got != want {
			t.Fatalf("%q with context %d on %.300q:\ngot  %.300q\nwant %.300q", pattern, around, text, got, want)
		}
	}
	for range 1500 {
		agree("(?:"+randomPattern(random, 1+random.IntN(3))+")", random.IntN(60))
	}
	// Several chunks; the last pattern also outgrows the automaton.
	for _, pattern := range []string{"qz", "(?i)ksq", `^\w+$`, "z", "^$", `\pL.{12}_$`} {
		agree(pattern, 120_000)
	}
}
