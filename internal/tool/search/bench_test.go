package search

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkGoSource searches Go's own source tree. If rg is on the PATH, it runs
// by turns with the tool, and x-rg is the ratio of their best times.
func BenchmarkGoSource(b *testing.B) {
	root, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	check(b, err)
	a := agentIn(b, filepath.Join(strings.TrimSpace(string(root)), "src"))
	for _, tc := range []struct{ name, tool, pattern string }{
		{"literal", "grep", "ErrUnexpectedEOF"},
		{"common-letters", "grep", "internal error"},
		{"many-matches", "grep", "return nil"},
		{"ignore-case", "grep", "(?i)deadline exceeded"},
		{"ignore-case-short", "grep", "(?i)session"},
		{"regex", "grep", `func \(\w+ \*Server\) \w+\(`},
		{"common-literal", "grep", `^func \w+Handler\w*\(`},
		{"alternatives", "grep", "TODO|FIXME|XXX|HACK"},
		{"no-literal", "grep", `[A-Z]{12}\d{3}`},
		{"glob", "glob", "**/*_test.go"},
	} {
		b.Run(tc.name, func(b *testing.B) {
			flags := []string{"--no-config", "--hidden", "-n", "-e", tc.pattern, "."}
			if tc.tool == "glob" {
				flags = []string{"--no-config", "--hidden", "--files", "-g", tc.pattern, "."}
			}
			ours, theirs := time.Hour, time.Hour
			for b.Loop() {
				start := time.Now()
				if text := a.call(tc.tool, args{"pattern": tc.pattern}); strings.HasPrefix(text, "error") {
					b.Fatal(text)
				}
				ours = min(ours, time.Since(start))

				b.StopTimer()
				rg := exec.CommandContext(b.Context(), "rg", flags...)
				rg.Dir, start = a.env.Dir, time.Now()
				if _, err := rg.Output(); err == nil {
					theirs = min(theirs, time.Since(start))
				}
				b.StartTimer()
			}
			b.ReportMetric(ours.Seconds()*1000, "best-ms")
			if theirs < time.Hour {
				b.ReportMetric(theirs.Seconds()*1000, "rg-ms")
				b.ReportMetric(float64(ours)/float64(theirs), "x-rg")
			}
		})
	}
}
