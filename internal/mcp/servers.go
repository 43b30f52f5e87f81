// Package mcp is the client of the Model Context Protocol.
//
// Servers start in parallel, and nothing waits for one but what needs that very
// server. One that has ended starts again when it is next needed. A call that
// may have reached a server is never sent twice.
package mcp

import (
	"context"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/tool/shell"
)

// Options is what servers start with.
type Options struct {
	Servers map[string]config.MCPServer
	// Shell runs the commands, in Dir and with Environ and their own variables.
	Shell   *shell.Shell
	Dir     string
	Environ []string
	// State is the folder that holds the logins, and the tools of the last start.
	State string
	// Project, if set, is what those tools are kept under, in place of a Dir that is new each time.
	Project string
	// Redact takes the session's secrets out of text.
	Redact func(string) string
	// Warn is told of each server that fails, from any goroutine.
	Warn func(string)
	// Forms says that a person is there to fill in those of servers.
	Forms bool
}

// Servers is a session's servers. It is safe for concurrent use.
type Servers struct{ all []*server } // sorted by name

// Start starts every server, and waits for none.
func Start(opts Options) *Servers {
	var servers Servers
	names := slices.Sorted(maps.Keys(opts.Servers))
	for _, name := range names {
		s := newServer(name, &opts)
		s.shared = slices.ContainsFunc(names, func(other string) bool {
			return other != name && strings.HasPrefix(s.prefix, prefixOf(other))
		})
		s.start()
		servers.all = append(servers.all, s)
	}
	return &servers
}

// Settle waits until no server is starting, or ctx ends.
func (ss *Servers) Settle(ctx context.Context) {
	for _, s := range ss.all {
		select {
		case <-s.latest().settled:
		case <-ctx.Done():
		}
	}
}

// Close ends every connection and server.
func (ss *Servers) Close() {
	var group sync.WaitGroup
	for _, s := range ss.all {
		group.Go(s.close)
	}
	group.Wait()
}

// The states of a server.
const (
	Starting   = "starting"
	Ready      = "ready"
	Failed     = "failed"
	NeedsLogin = "needs login"
)

// Status is how a server stands. Its text comes from the server.
type Status struct {
	Name string `json:"name"`
	// Address is its program or its site, with nothing that could be a secret.
	Address string `json:"address"`
	// Source is the file and line that set it.
	Source string `json:"source"`
	State  string `json:"state"`
	// Problem is why it is not ready, with the remedy.
	Problem string  `json:"problem,omitempty"`
	Tools   []Entry `json:"tools"`
	Prompts []Entry `json:"prompts"`
}

// Entry is a tool or a prompt.
type Entry struct {
	// Name is what rules, hooks, profiles and people call it.
	Name string `json:"name"`
	// Alias is what a model calls a tool whose Name will not do.
	Alias       string `json:"alias,omitempty"`
	Description string `json:"description"`
	// Hint is a prompt's arguments, or "read-only" or "destructive" for a tool.
	Hint string `json:"hint,omitempty"`
}

// Status says how each server stands now.
func (ss *Servers) Status() (all []Status) {
	for _, s := range ss.all {
		all = append(all, s.status())
	}
	return all
}

// Implementation is how tutti introduces itself.
func Implementation() *sdk.Implementation {
	self := &sdk.Implementation{Name: "tutti", Version: "unknown"}
	if info, ok := debug.ReadBuildInfo(); ok {
		self.Version = info.Main.Version
	}
	return self
}

// await is f, but returns when ctx ends. The SDK does not always: a write blocks
// for as long as a server does not read. The end of the link frees f.
func await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := f()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}

// within waits for done, but no longer than patience.
func within(patience time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}
