//go:build unix

package shell

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/tool"
)

// BenchmarkEcho alternates the tool with bare os/exec, so that both meet the
// same load, and reports their medians.
func BenchmarkEcho(b *testing.B) {
	environ := []string{"PATH=/usr/bin:/bin"}
	s := New(Options{})
	defer s.Close()
	bash := s.Tool()
	env := &tool.Env{Dir: b.TempDir(), MaxOutput: 32 << 10, Log: filepath.Join(b.TempDir(), "log"), Environ: environ}
	var ours, bare []time.Duration
	for b.Loop() {
		start := time.Now()
		result, err := bash.Run(b.Context(), env, `{"command":"echo hi"}`)
		if err != nil || result.Text != "hi\n" {
			b.Fatal(result, err)
		}
		result.Stored()
		ours = append(ours, time.Since(start))

		start = time.Now()
		command := exec.Command("/bin/bash", "-c", "echo hi")
		command.Env = environ
		if _, err := command.CombinedOutput(); err != nil {
			b.Fatal(err)
		}
		bare = append(bare, time.Since(start))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2].Microseconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "tool-µs")
	b.ReportMetric(median(bare), "bare-µs")
	b.ReportMetric(median(ours)-median(bare), "overhead-µs")
}
