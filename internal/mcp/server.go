package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/guard/lock"
)

// A server that has failed maxFailures times in failureWindow is left to rest.
const (
	maxFailures   = 3
	failureWindow = time.Minute
)

const maxProblemBytes = 2000

var errClosed = errors.New("the session has closed")

// server is one entry of the configuration, through all its restarts.
type server struct {
	config.MCPServer
	name string
	opts *Options
	// prefix starts its tools' names. shared says that it may start another's too.
	prefix string
	shared bool
	login  *loginFile
	// anonymous keeps the login from being used.
	anonymous bool
	secrets   func() []string

	// catalogue is the latest, and outlasts the link that gave it.
	catalogue atomic.Pointer[catalogue]
	// calls holds a func() for each call under way, by its progress token.
	calls     sync.Map
	lastToken atomic.Int64
	askers    askers

	remembering sync.Mutex

	mu       sync.Mutex
	link     *link
	failures []time.Time
	closed   bool
}

func newServer(name string, opts *Options) *server {
	s := &server{MCPServer: opts.Servers[name], name: name, opts: opts, prefix: prefixOf(name)}
	s.login = newLoginFile(opts.State, s.URL)
	s.secrets = sync.OnceValue(func() []string { return secretsOf(s.MCPServer) })
	s.catalogue.Store(&catalogue{})
	return s
}

func (s *server) latest() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

// start returns the link, which is a new one if the last has ended and may be replaced.
func (s *server) start() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = slices.DeleteFunc(s.failures, func(at time.Time) bool { return time.Since(at) > failureWindow })
	if s.link == nil || s.link.failure() != nil && !s.closed && len(s.failures) < maxFailures {
		s.link = s.dial()
	}
	return s.link
}

// ready returns a link that works, starting the server if need be.
func (s *server) ready(ctx context.Context) (*link, error) {
	l := s.start()
	select {
	case <-l.settled:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := l.failure(); err != nil {
		return nil, s.blame(err)
	}
	return l, nil
}

// failed notes the end of a link that nobody asked to end.
func (s *server) failed(err error) {
	s.mu.Lock()
	if !needsLogin(err) { // a login takes effect at once
		s.failures = append(s.failures, time.Now())
	}
	closed := s.closed
	s.mu.Unlock()
	if !closed {
		s.opts.Warn(s.blame(err).Error())
	}
}

func (s *server) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.latest().close()
}

// blame says that err is this server's.
func (s *server) blame(err error) error {
	return fmt.Errorf("MCP server %s: %s", s.name, s.explain(err))
}

func (s *server) explain(err error) string {
	if refusal, ok := errors.AsType[*challenge](err); ok {
		err = refusal
	} else if failure, ok := errors.AsType[*url.Error](err); ok { // it quotes the URL, which may hold a key
		err = fmt.Errorf("%s: %w", s.address(), failure.Err)
	}
	return excerpt.Ends(s.redact(err.Error()), maxProblemBytes)
}

// redact also takes out what only this server was given, should it repeat that.
func (s *server) redact(text string) string {
	for _, secret := range slices.Concat(s.login.secrets(), s.secrets()) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return s.opts.Redact(text)
}

// secretsOf judges a server's settings as Repo Lock does variables.
func secretsOf(c config.MCPServer) []string {
	given := []string{"SECRET=" + c.ClientSecret}
	for name, value := range c.Env {
		given = append(given, name+"="+value)
	}
	for name, value := range c.Headers {
		name = strings.Replace(strings.ToUpper(name), "AUTHORIZATION", "AUTH", 1)
		given = append(given, name+"="+value[strings.LastIndex(value, " ")+1:]) // less "Bearer"
	}
	for _, word := range append([]string{c.URL}, c.Args...) {
		given = append(given, "WORD="+word)
	}
	if u, err := url.Parse(c.URL); err == nil {
		given = append(given, strings.Split(u.RawQuery, "&")...)
	}
	return lock.New(lock.Config{Environ: given}).Secrets()
}

func (s *server) address() string {
	if u, err := url.Parse(s.URL); err == nil && s.URL != "" {
		return u.Scheme + "://" + u.Host
	}
	return s.Command
}

func (s *server) status() Status {
	status := Status{Name: s.name, Address: s.address(), Source: s.Source, State: Starting, Tools: []Entry{}, Prompts: []Entry{}}
	l := s.latest()
	switch err := l.failure(); {
	case needsLogin(err):
		status.State, status.Problem = NeedsLogin, s.explain(err)
	case err != nil:
		status.State, status.Problem = Failed, s.explain(err)
	case isClosed(l.settled):
		status.State = Ready
	}
	c := s.catalogue.Load()
	for _, t := range c.tools {
		status.Tools = append(status.Tools, t.entry())
	}
	for _, p := range c.prompts {
		status.Prompts = append(status.Prompts, Entry{Name: s.promptName(p), Description: brief(p.Description), Hint: usage(p)})
	}
	return status
}

func brief(description string) string { return excerpt.Line(description, 200) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
