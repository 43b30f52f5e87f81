package policy

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"
)

// wrappings put a line where bash would still run it, in the same folder.
var wrappings = []func(line string) string{
	func(line string) string { return "git status && {\n" + line + "\n} | tail -1" },
	func(line string) string { return "npm install\n" + line },
	func(line string) string { return "x=$(\n" + line + "\n)" },
	func(line string) string { return "if test -f x; then :; else\n" + line + "\nfi" },
	func(line string) string { return "for _i in 1 2; do (\n" + line + "\n) done" },
	func(line string) string { return "eval" + quoted([]string{line}) },
	func(line string) string { return "env A=1 timeout 9 nice /bin/bash -ec" + quoted([]string{line}) },
	func(line string) string { return "sh <<'END_OF_TEST'\n" + line + "\nEND_OF_TEST" },
}

// remembering spares the fuzzer a process for each line.
func (w *world) remembering() *world {
	git, answers := w.Git, map[string][]byte{}
	w.Git = func(ctx context.Context, dir string, args ...string) (out []byte, err error) {
		key := dir + strings.Join(args, " ")
		if answers[key] == nil {
			answers[key], err = git(ctx, dir, args...)
		}
		return answers[key], err
	}
	return w
}

func TestWrappingChangesNoVerdict(t *testing.T) {
	w := newWorld(t).remembering()
	for harmful, name := range map[bool]string{true: "harmful.txt", false: "ordinary.txt"} {
		for _, line := range table(t, name) {
			for _, wrap := range wrappings {
				if report := w.judge(wrap(line)); (report.Harm() != "") != harmful || report.Unread != "" {
					t.Errorf("%s\n\tharm: %q", wrap(line), report.Harm())
				}
			}
		}
	}
}

func FuzzJudge(f *testing.F) {
	w := newWorld(f).remembering()
	for i, line := range slices.Concat(table(f, "harmful.txt"), table(f, "ordinary.txt"), table(f, "not-read-only.txt")) {
		f.Add(line, uint8(i))
	}
	f.Fuzz(func(t *testing.T, line string, wrapping uint8) {
		start := time.Now()
		report := w.judge(line)
		report.Named()
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("took %v", took)
		}
		// Whatever comes before or after, a push is seen or the line is not read.
		for _, chained := range []string{"git push\n" + line, "eval" + quoted([]string{line}) + "; git push"} {
			if w.judge(chained).Harm() == "" {
				t.Errorf("%q shows no harm", chained)
			}
		}
		// $0 is not the same under a wrapper.
		if report.Unread != "" || report.Harm() == "" || strings.Contains(line, "END_OF_TEST") || strings.Contains(line, "0") || !isKnown(line) {
			return
		}
		if wrapped := wrappings[int(wrapping)%len(wrappings)](line); w.judge(wrapped).Harm() == "" {
			t.Errorf("%q shows no harm, but alone: %s", wrapped, report.Harm())
		}
	})
}
