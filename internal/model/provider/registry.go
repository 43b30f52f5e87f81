// Package provider turns a name such as "anthropic/claude-sonnet-5-6" into a
// [model.Model]. HTTP, retries, stalls, rate limits and prices are handled
// here, once for every protocol.
//
// A key goes only to its provider's base URL, and appears in no error.
package provider

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/model/wire"
)

// The defaults of Options.
const (
	DefaultStall    = 90 * time.Second
	DefaultPatience = 10 * time.Minute
)

// localStall replaces DefaultStall for a local server, which is silent while it
// loads a model, reads a prompt and, in Ollama's case, writes a call.
const localStall = 15 * time.Minute

// Options configures a Registry. The zero value works.
type Options struct {
	// Getenv reads keys, also Stored ones, and base URLs; the default is os.Getenv.
	Getenv func(string) string
	// Effort is one of Efforts, or empty for each model's default.
	Effort string
	// Stall is how long a request may go without content.
	Stall time.Duration
	// Patience is how long one reply may spend waiting between attempts.
	Patience time.Duration
	// Providers is keyed by one of Names or, with a Protocol, by a name of the user's own.
	Providers map[string]Endpoint
	// Models is keyed by "provider/id". Zero fields keep the catalogue's values.
	Models map[string]Info
	// Cache is the folder of the lists that Refresh keeps; empty for none.
	Cache string
	// Warn is told of a cached list that cannot be read.
	Warn func(string)
	// Environ is the environment of key commands; the default is this process's.
	Environ []string
	// Transport replaces the network.
	Transport http.RoundTripper
}

// Endpoint is where a provider is, and how hard it may be driven. Zero limits
// are no limits.
type Endpoint struct {
	BaseURL                          string // wins over the environment
	RequestsPerMinute, MaxConcurrent int
	// Protocol is one of Protocols for a provider of the user's own, and else empty.
	Protocol string
	// KeyEnv replaces the provider's key variables. KeyCommand prints the key, and wins over all else.
	KeyEnv, KeyCommand string
	// Headers go with every request. In a value, ${NAME} is a variable's.
	Headers map[string]string
	// Region is for bedrock and vertex, Profile for bedrock, and Project for vertex.
	Region, Profile, Project string
}

// Registry holds the models in use, and the connections and limits that they
// share. It is safe for concurrent use.
type Registry struct {
	opts   Options
	open   context.Context // ends with Close
	finish context.CancelFunc

	mu      sync.Mutex
	servers map[string]*server
	lists   map[string][]listed
	models  map[choice]*remote
}

// choice is a model at an effort.
type choice struct {
	ref, effort string
	search      bool
}

// New returns a registry. It reads nothing until a model is asked for.
func New(opts Options) *Registry {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Transport == nil {
		opts.Transport = newTransport()
	}
	opts.Stall, opts.Patience = cmp.Or(opts.Stall, DefaultStall), cmp.Or(opts.Patience, DefaultPatience)
	r := &Registry{opts: opts, servers: map[string]*server{}, lists: map[string][]listed{}, models: map[choice]*remote{}}
	r.open, r.finish = context.WithCancel(context.Background())
	return r
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, every retry would go down the same dead connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressing proxy holds events back
	}
}

// Model returns the model named "provider/id". The id need not be in the catalogue.
func (r *Registry) Model(ref string) (model.Model, error) { return r.ModelAt(ref, "") }

// ModelAt is Model at one of Efforts, or with "" at Options.Effort.
func (r *Registry) ModelAt(ref, effort string) (model.Model, error) {
	m, err := r.remote(choice{ref: ref, effort: effort})
	if err != nil {
		return nil, fmt.Errorf("model %q: %w", ref, err)
	}
	return m, nil
}

func (r *Registry) remote(c choice) (*remote, error) {
	c.effort = cmp.Or(c.effort, r.opts.Effort)
	ref, effort := c.ref, c.effort
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.models[c]; m != nil {
		return m, nil
	}
	name, id, _ := strings.Cut(ref, "/")
	if name == "" || wire.Blank(id) {
		return nil, errors.New("name it as PROVIDER/ID, such as " + services[0].name + "/" + services[0].defaultModel)
	}
	if effort != "" && !slices.Contains(Efforts, effort) {
		return nil, fmt.Errorf("effort %q is unknown; use one of %s", effort, strings.Join(Efforts, ", "))
	}
	s := r.servers[name]
	if s == nil {
		var err error
		if s, err = newServer(name, &r.opts); err != nil {
			return nil, err
		}
		if r.lists[name], err = r.cached(s); err != nil && r.opts.Warn != nil {
			r.opts.Warn(err.Error())
		}
		r.servers[name] = s
	}
	m := &remote{registry: r, server: s, ref: ref, id: id, facts: s.factsOf(id, r.lists[name]), heads: map[string][]byte{}}
	m.api, _ = s.apiFor(id)
	m.endpoint = below(*s.base, strings.Replace(m.api.path, "{id}", url.PathEscape(id), 1))
	m.protocol = m.api.newProtocol(wire.Settings{
		Provider: name, Model: id, Host: s.base.Hostname(), Thinking: m.facts.thinking, Effort: m.facts.nearestEffort(effort), Search: c.search,
	})
	r.models[c] = m
	return m, nil
}

// Warm starts loading the system's TLS roots if ref will need them, so that
// this overlaps the rest of start-up and the dial. It sends nothing.
func (r *Registry) Warm(ref string) {
	if m, err := r.remote(choice{ref: ref}); err == nil && m.server.base.Scheme == "https" {
		go func() { _, _ = x509.SystemCertPool() }() // the handshake reports any error
	}
}

// Close ends the requests in flight and drops every connection.
func (r *Registry) Close() {
	r.finish()
	(&http.Client{Transport: r.opts.Transport}).CloseIdleConnections()
}

// Server is Address for a model's provider, or "" if that has none.
func (r *Registry) Server(ref string) string {
	name, _, _ := strings.Cut(ref, "/")
	address, _ := r.Address(name)
	return address
}

// Address returns a provider's base URL, less the parts that may hold secrets.
func (r *Registry) Address(name string) (string, error) {
	s, err := locateServer(name, &r.opts)
	if err != nil {
		return "", err
	}
	return shown(s.base), nil
}
