//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// readableDir is one from which nobody, too, can run a program.
func readableDir(t *testing.T) string {
	dir := t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestKeysAreTimedWhileEverySubAgentStreams(t *testing.T) {
	path := filepath.Join(readableDir(t), "floor")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../floor").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s := keysBusy(4)
	s.cold = true
	figures, err := measure(t.Context(), peer{driver: &floor, path: path}, s, Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range figures {
		if m.Value <= 0 || m.Name == "deltas a second" && m.Value > 4*51 {
			t.Errorf("%s: %v", m.Name, m.Value)
		}
	}
}

func TestAKeyThatTheKernelEchoesIsNotTakenAsShown(t *testing.T) {
	cooked := driver{editor: "> ", launch: func(job) launch {
		return launch{args: []string{"-c", `stty -icanon; printf '> '; head -c1 >/dev/null`}}
	}}
	_, err := measure(t.Context(), peer{driver: &cooked, path: "/bin/sh", searchPath: "/usr/bin:/bin"}, firstFrame(), Options{Timeout: time.Minute})
	if err == nil || !strings.Contains(err.Error(), `waiting for "> q": the program has exited`) {
		t.Error(err)
	}
}

func TestPercentile(t *testing.T) {
	values := make([]float64, 80)
	for i := range values {
		values[i] = float64(80 - i)
	}
	if got := p95(values); got != 76 {
		t.Error(got)
	}
}
