//go:build linux

// Package bench runs coding-agent CLIs against the stand-in server and
// measures what they add on top of the model. It needs Linux.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Options says what to measure.
type Options struct {
	Peers, Scenarios []string // with no scenario, those of the goals
	Fixtures         string   // where to keep what is slow to make; if empty, nowhere beyond this call
	Bin              string   // directories holding the programs; if empty, PATH
	Runs             int
	Timeout          time.Duration // for one run
	Keep             string        // if set, where to keep output and requests
	Progress         io.Writer
}

// Run measures every peer in every scenario. If ctx ends first, it returns the
// scenarios finished so far along with the error.
func Run(ctx context.Context, opts Options) (*Report, error) {
	if opts.Runs < 1 {
		return nil, errors.New("--runs must be at least 1")
	}
	var alone []string
	if len(opts.Scenarios) == 0 {
		opts.Scenarios, alone = goalScenarios()
	}
	scenarios, err := findScenarios(opts.Scenarios)
	if err != nil {
		return nil, err
	}
	peers, err := findPeers(opts.Peers, opts.Bin)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(requireLoopbackOnly(), adoptOrphans()); err != nil {
		return nil, err
	}
	if opts.Fixtures == "" {
		opts.Fixtures = filepath.Join(os.TempDir(), "rig-"+rand.Text())
		defer func() { _ = os.RemoveAll(opts.Fixtures) }()
	}
	if opts.Fixtures, err = filepath.Abs(opts.Fixtures); err != nil {
		return nil, err
	}
	report := &Report{Peers: opts.Peers}
	for _, s := range scenarios {
		results := make([]Result, len(peers))
		for i, p := range peers {
			if p.driver != &tutti && (s.own || slices.Contains(alone, s.name)) {
				results[i] = Result{Peer: p.name, Status: statusSkipped}
			}
		}
		runs := opts.Runs
		if s.brief {
			runs *= 5
		}
		for run := range runs {
			for turn := range peers {
				i := (turn + run) % len(peers) // nobody always goes first
				if results[i].Status == "" || results[i].Status == statusOK && !s.once {
					metrics, err := measure(ctx, peers[i], s, opts)
					if ctx.Err() != nil {
						return report, ctx.Err()
					}
					results[i].add(peers[i].name, metrics, err)
					_, _ = fmt.Fprintln(opts.Progress, s.name, peers[i].name, "run", run+1, results[i].Status, results[i].Reason)
				}
			}
		}
		report.Scenarios = append(report.Scenarios, ScenarioReport{Name: s.name, Load: loadAverage(), Results: results})
	}
	return report, nil
}

// requireLoopbackOnly keeps agents that approve everything away from networks.
func requireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if up, loopback := i.Flags&net.FlagUp != 0, i.Flags&net.FlagLoopback != 0; up != loopback {
			return errors.New(`bench needs a loopback-only network: unshare -n sh -c 'ip link set lo up && rig bench ...'`)
		}
	}
	return err
}

func loadAverage() string {
	data, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(data), " ")
	return lastMinute
}
