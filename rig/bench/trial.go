//go:build linux

package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti/rig/standin"
)

// Bounds on one run, against a CLI that loops.
const (
	maxRequests = 20_000
	maxBytes    = 4 << 30
)

// trial is one run of one CLI.
type trial struct {
	cost
	entries []standin.Entry // in order of arrival
}

// measure runs a scenario once, in a new scratch directory.
func measure(ctx context.Context, p peer, s scenario, opts Options) ([]Metric, error) {
	if s.agents > 0 && p.spawn == nil {
		return nil, fmt.Errorf("%w: it has no sub-agents", errUnsupported)
	}
	dir, err := os.MkdirTemp("", "rig-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	place := scratch(dir)
	if err := place.populate(max(loopSteps, 2*s.agents)); err != nil {
		return nil, err
	}
	if !s.cold { // get first-launch work, such as database migrations, out of the way
		if _, err := play(ctx, p, start("warm-up", true), place, opts); err != nil {
			return nil, fmt.Errorf("warm-up: %w", err)
		}
	}
	t, err := play(ctx, p, s, place, opts)
	if err != nil {
		return nil, err
	}
	return s.judge(t)
}

// play runs the CLI against a server playing the scenario's script.
func play(ctx context.Context, p peer, s scenario, place scratch, opts Options) (*trial, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, opts.Timeout, fmt.Errorf("timed out after %v", opts.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	var (
		mu      sync.Mutex
		entries []standin.Entry
		size    int
	)
	handler := standin.New(s.script(p.driver, place), func(e standin.Entry) {
		mu.Lock()
		defer mu.Unlock()
		entries, size = append(entries, e), size+e.Bytes
		if e.Kind == standin.Invalid {
			abort(errors.New("sent an invalid request: " + e.Error))
		} else if len(entries) > maxRequests || size > maxBytes {
			abort(fmt.Errorf("stopped at %d requests, %d MB", len(entries), size>>20))
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	l := p.launch(job{
		url: "http://" + listener.Addr().String(), home: place.home(), prompt: "Do job " + mainMarker,
		bin: filepath.Dir(p.path), agents: s.agents,
	})
	if err := place.configure(l.files); err != nil {
		return nil, err
	}
	outputPath := filepath.Join(string(place), "output")
	output, err := os.Create(outputPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	cmd := place.command(p.searchPath, p.path, l.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, l.env...), output, output

	spent, err := supervise(ctx, cmd, handler.Now)
	standin.Stop(server)
	mu.Lock()
	t := &trial{spent, slices.Clone(entries)}
	mu.Unlock()
	slices.SortFunc(t.entries, func(a, b standin.Entry) int { return cmp.Compare(a.ArrivalNS, b.ArrivalNS) })

	printed, _ := os.ReadFile(outputPath)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		tail := strings.Join(strings.Fields(string(printed[max(0, len(printed)-160):])), " ")
		err = fmt.Errorf("%w (%d requests; output ends %q)", err, len(t.entries), tail)
	}
	if opts.Keep != "" {
		err = errors.Join(err, t.keep(filepath.Join(opts.Keep, p.name+"."+s.name), printed))
	}
	return t, err
}

func (t *trial) keep(prefix string, printed []byte) error {
	if err := writeFile(prefix+".txt", string(printed)); err != nil {
		return err
	}
	file, err := os.Create(prefix + ".jsonl")
	if err != nil {
		return err
	}
	log := standin.NewLog(file, true)
	for _, e := range t.entries {
		log.Add(e)
	}
	_, err = log.Close()
	return errors.Join(err, file.Close())
}
