//go:build unix

// Package e2e tests the tutti binary from the outside, against the stand-in
// model. The harness_*_test.go files are the tools; each other file is a topic.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	_ "github.com/tutti/tutti/internal/front/cli" // so that a change to the binary voids cached results
)

// binaryPath is the tutti under test.
var binaryPath string

func TestMain(m *testing.M) {
	// Many tests mostly wait for a timer in tutti. The command line overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// builtBinary is the variable by which a test hands the binary to a test process of its own.
const builtBinary = "TUTTI_E2E_BINARY"

func buildAndRun(m *testing.M) (int, error) {
	if binaryPath = os.Getenv(builtBinary); binaryPath != "" {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "tutti-e2e-")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binaryPath = filepath.Join(dir, "tutti")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", binaryPath, "../cmd/tutti")
	if out, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("building tutti: %w\n%s", err, out)
	}
	return m.Run(), nil
}
