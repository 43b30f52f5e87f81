//go:build linux

package bench

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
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
	peer    peer
	place   scratch
	entries []standin.Entry // in order of arrival
	printed []byte          // on a terminal, the last screen
	figures []Metric        // those taken on a terminal, or by a hub's clients
}

// measure runs a scenario once.
func measure(ctx context.Context, p peer, s scenario, opts Options) ([]Metric, error) {
	switch {
	case s.agents > 0 && p.spawn == nil:
		return nil, fmt.Errorf("%w: it has no sub-agents", errUnsupported)
	case s.use != nil && p.editor == "":
		return nil, fmt.Errorf("%w: its driver has no terminal UI", errUnsupported)
	case s.fixture != nil:
		place, err := s.fixture.ready(ctx, p, opts)
		if err != nil {
			return nil, fmt.Errorf("making %s: %w", s.fixture.name, err)
		}
		return score(ctx, p, s, place, opts)
	}
	dir, err := os.MkdirTemp("", "rig-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	place := scratch(dir)
	files := max(loopSteps, 2*s.agents)
	if s.beside != nil { // each remote agent has a copy of them all
		files = loopSteps
	}
	if err := place.populate(files); err != nil {
		return nil, err
	}
	if !s.cold { // get first-launch work, such as database migrations, out of the way
		if _, err := play(ctx, p, warmUp(s), place, opts); err != nil {
			return nil, fmt.Errorf("warm-up: %w", err)
		}
	}
	return score(ctx, p, s, place, opts)
}

func warmUp(s scenario) scenario {
	first := start("")
	if s.use != nil {
		first = firstFrame()
	}
	first.name = "warm-up"
	return first
}

func score(ctx context.Context, p peer, s scenario, place scratch, opts Options) ([]Metric, error) {
	t, err := play(ctx, p, s, place, opts)
	switch {
	case err != nil:
		return nil, err
	case s.judge == nil:
		return t.figures, nil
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
	script := s.script(p.driver, place)
	if p.titling != "" {
		script = append(script, standin.Conversation{Marker: p.titling})
	}
	handler := standin.New(script, func(e standin.Entry) {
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
	scheme, trust := "http://", []string(nil)
	if s.tls {
		var config *tls.Config
		if config, trust, err = certify(place); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
		scheme, listener = "https://", tls.NewListener(listener, config)
	}
	server, traffic := &http.Server{Handler: handler}, newTraffic(handler, s.agents)
	if s.use != nil {
		server.Handler = traffic
	}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	j := job{
		url: scheme + listener.Addr().String(), home: place.home(), repo: place.repo(), bin: filepath.Dir(p.path),
		agents: s.agents, terminal: s.use != nil, resume: s.resume, events: s.events, flow: s.flow, hub: s.clients != nil || s.beside != nil,
	}
	if !j.terminal {
		j.prompt = "Do job " + mainMarker
	}
	l := p.launch(j)
	if err := place.configure(l.files); err != nil {
		return nil, err
	}
	cmd := place.command(p.searchPath, p.path, l.args...)
	cmd.Env = slices.Concat(cmd.Env, l.env, trust)

	t := &trial{peer: p, place: place}
	switch {
	case j.terminal:
		err = t.onTerminal(cmd, &console{ctx: ctx, editor: p.editor, traffic: traffic}, s.use)
	case s.beside != nil:
		err = t.serving(ctx, cmd, handler.Now, func(ctx context.Context, url string) ([]Metric, error) { return s.beside(ctx, t, cmd, url) })
	case j.hub:
		err = t.serving(ctx, cmd, handler.Now, s.clients)
	default:
		err = t.headless(ctx, cmd, filepath.Join(string(place), "output"), handler.Now)
	}
	standin.Stop(server)
	mu.Lock()
	t.entries = slices.Clone(entries)
	mu.Unlock()
	slices.SortFunc(t.entries, func(a, b standin.Entry) int { return cmp.Compare(a.ArrivalNS, b.ArrivalNS) })

	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		words := strings.Join(strings.Fields(string(t.printed)), " ")
		tail := strings.ToValidUTF8(words[max(0, len(words)-160):], "")
		err = fmt.Errorf("%w (%d requests; output ends %q)", err, len(t.entries), tail)
	}
	if opts.Keep != "" {
		err = errors.Join(err, t.keep(filepath.Join(opts.Keep, p.name+"."+s.name)))
	}
	return t, err
}

// headless runs cmd to its end.
func (t *trial) headless(ctx context.Context, cmd *exec.Cmd, outputPath string, now func() int64) error {
	output, err := os.Create(outputPath)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	cmd.Stdout, cmd.Stderr = output, output
	t.cost, err = supervise(ctx, cmd, now)
	t.printed, _ = os.ReadFile(outputPath)
	return cmp.Or(context.Cause(ctx), err)
}

func (t *trial) keep(prefix string) error {
	if err := writeFile(prefix+".txt", string(t.printed)); err != nil {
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
