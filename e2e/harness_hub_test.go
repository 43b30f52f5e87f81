//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tutti/tutti"
)

// served is a running 'tutti serve'. Its process has stderr once it has exited.
type served struct {
	*process
	w     *world
	flags []string
	under []string // the command that starts it, if any
	// url is for programs. link logs one browser in, under a name in .localhost
	// that only a browser resolves.
	url, link, token string
	client           *http.Client
}

// serve starts a hub on a free port, and returns once it listens.
func (w *world) serve(flags ...string) *served {
	w.t.Helper()
	s := &served{w: w, flags: flags}
	s.start("127.0.0.1:0")
	return s
}

// restart starts the hub again on its port, after crash or stop.
func (s *served) restart() {
	s.t.Helper()
	_, addr, _ := strings.Cut(s.url, "://")
	s.start(addr)
}

// stop is SIGTERM, and a clean exit.
func (s *served) stop() {
	s.t.Helper()
	s.signal(syscall.SIGTERM).exits(0)
}

func (s *served) start(addr string) {
	t := s.w.t
	t.Helper()
	line := slices.Concat(s.under, []string{binaryPath, "serve", "--addr", addr}, s.flags)
	p := &process{t: t, cmd: s.w.command(line[0], line[1:]...), exited: make(chan struct{})}
	var stderr strings.Builder
	p.cmd.Stderr = &stderr
	pipe, err := p.cmd.StdoutPipe()
	must(t, err)
	must(t, p.cmd.Start())
	links := make(chan string, 1)
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			if p.stdout += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), "Log in at ") {
				links <- strings.Fields(lines.Text())[3]
			}
		}
		_ = p.cmd.Wait() // the status says it
		p.stderr, p.status = stderr.String(), p.cmd.ProcessState.ExitCode()
	}()
	t.Cleanup(func() { // the test's context has ended, which kills it
		if <-p.exited; t.Failed() {
			t.Logf("the hub said:\n%s", brief(p.stderr))
		}
	})
	select {
	case s.link = <-links:
	case <-p.exited:
		t.Fatalf("the hub exited with %d:\n%s", p.status, p.stderr)
	case <-time.After(patience):
		t.Fatalf("the hub printed no link in %v", patience)
	}
	if s.process = p; s.url != "" {
		return
	}
	runtime, err := tutti.Open(tutti.Options{Dir: s.w.repo, Environ: p.cmd.Env})
	must(t, err)
	defer func() { must(t, runtime.Close()) }()
	address, err := runtime.FindHub()
	must(t, err)
	s.url, s.client = address.URL, address.Client()
	s.token, err = runtime.HubToken()
	must(t, err)
}

// send makes a request with the hub's token, and leaves the reply open. body is
// nil, a string or a value for JSON. headers are name, value, name, value.
func (s *served) send(method, path string, body any, headers ...string) (*http.Response, error) {
	var data []byte
	if text, ok := body.(string); ok {
		data = []byte(text)
	} else if body != nil {
		data, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(s.w.t.Context(), method, s.url+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return s.client.Do(request)
}

// httpReply is a whole response.
type httpReply struct {
	s      *served
	status int
	header http.Header
	body   string
}

// request is send, with the reply read to its end.
func (s *served) request(method, path string, body any, headers ...string) httpReply {
	s.t.Helper()
	response, err := s.send(method, path, body, headers...)
	must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	defer time.AfterFunc(patience, func() { _ = response.Body.Close() }).Stop()
	data, err := io.ReadAll(response.Body)
	must(s.t, err)
	return httpReply{s, response.StatusCode, response.Header, string(data)}
}

// is stops the test unless the reply has this status and all the parts.
func (r httpReply) is(status int, parts ...string) httpReply {
	r.s.t.Helper()
	if r.status != status {
		r.s.t.Fatalf("HTTP status %d, want %d: %s", r.status, status, brief(r.body))
	}
	has(r.s.t, r.body, parts...)
	return r
}

// into decodes the body.
func (r httpReply) into(value any) {
	r.s.t.Helper()
	must(r.s.t, json.Unmarshal([]byte(r.body), value))
}
