package mcp

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
)

const (
	// Prefix starts the name of every tool and prompt of a server.
	Prefix = chat.MCPPrefix
	// maxName is the longest name that every provider takes. A longer one is cut to aliasStem.
	maxName, aliasStem = 64, 55
	// maxEntries bounds each of a server's lists.
	maxEntries      = 5000
	maxInstructions = 1500
)

// catalogue is what a server has. It never changes.
type catalogue struct {
	tools        []*Tool // sorted by name
	prompts      []*sdk.Prompt
	instructions string
}

// list reads the server's catalogue.
func (l *link) list(ctx context.Context) error {
	s, session := l.server, l.session
	c, err := await(ctx, func() (_ *catalogue, err error) {
		hello := session.InitializeResult()
		has := hello.Capabilities
		if has == nil {
			has = &sdk.ServerCapabilities{}
		}
		c := &catalogue{instructions: excerpt.Head(s.redact(strings.TrimSpace(hello.Instructions)), maxInstructions)}
		tools, err := collect(session.Tools(ctx, nil)) // some have tools and do not say so
		if err != nil && (has.Tools != nil || needsLogin(err)) {
			return nil, err
		}
		taken := map[string]bool{}
		add := func(t *Tool) {
			if !taken[t.Alias] {
				taken[t.Alias], c.tools = true, append(c.tools, t)
			}
		}
		for _, t := range tools {
			add(s.newTool(t))
		}
		if has.Resources != nil {
			add(s.resourceTool(taken))
		}
		slices.SortFunc(c.tools, func(a, b *Tool) int { return strings.Compare(a.Alias, b.Alias) })
		if has.Prompts != nil {
			if c.prompts, err = collect(session.Prompts(ctx, nil)); err != nil && ctx.Err() == nil && !isClosed(l.settled) {
				s.opts.Warn(s.blame(fmt.Errorf("its prompts are left out: %w", err)).Error())
			}
		}
		return c, nil
	})
	if err == nil {
		s.catalogue.Store(c)
		s.remember()
	}
	return err
}

// refresh reads the catalogue again. If that fails, the old one stands.
func (l *link) refresh(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = l.list(ctx)
}

// collect reads a list to its end. One that the server does not have is empty.
func collect[T any](list iter.Seq2[*T, error]) (all []*T, _ error) {
	for item, err := range list {
		switch {
		case hasCode(err, jsonrpc.CodeMethodNotFound):
			return nil, nil
		case err != nil:
			return nil, err
		case len(all) == maxEntries:
			return nil, fmt.Errorf("it lists over %d entries; have it offer fewer", maxEntries)
		case item != nil:
			all = append(all, item)
		}
	}
	return all, nil
}

func prefixOf(server string) string { return Prefix + plain(server) + "__" }

// plain puts an underscore for each character that a provider would refuse in a name.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// names returns what people and what models call a tool. Neither depends on
// which other tools there are, so both stay the same as those come and go.
func (s *server) names(tool string) (name, alias string) {
	name = s.prefix + plain(tool)
	if len(name) <= maxName && name == s.prefix+tool && !s.shared {
		return name, name
	}
	return name, excerpt.Head(name, aliasStem) + "_" + excerpt.Digest(s.name + "\x00" + tool)[:8]
}

// mayOwn reports whether a name or an alias could be of this server.
func (s *server) mayOwn(name string) bool {
	return strings.HasPrefix(name, excerpt.Head(s.prefix, aliasStem))
}

// lookUp waits for the servers that may own a name, and returns what pick first finds.
func lookUp[T any](ctx context.Context, ss *Servers, name string, pick func(*server) *T) (found *T, err error) {
	for _, s := range ss.all {
		if !s.mayOwn(name) {
			continue
		}
		if found = pick(s); found != nil { // it need not run to be asked for approval
			return found, nil
		}
		l, failure := s.ready(ctx)
		if failure == nil && pick(s) == nil { // it may be new
			l.refresh(ctx, searchPatience)
		}
		if found = pick(s); found != nil {
			return found, nil
		}
		if failure != nil {
			err = failure
		}
	}
	return nil, err
}
