// Package mcp offers tutti's agents and flows to other agents, as an MCP server.
// Each task is a stored session, whose id the caller gives to follow it up.
package mcp

import (
	"context"
	"errors"
	"io"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/rpcline"
)

// Config is what the server works with.
type Config struct {
	Runtime *tutti.Runtime
	// Session is how each session starts.
	Session tutti.SessionOptions
	Version string
}

type server struct {
	Config
	// open ends when the client has gone.
	open    context.Context
	working sync.WaitGroup

	mu     sync.Mutex
	atWork int
	tasks  map[string]*task // the latest of each session
}

// Serve answers one client until it leaves or ctx ends, and then stops all work.
func Serve(ctx context.Context, cfg Config, in io.Reader, out io.WriteCloser) error {
	ctx, stop := context.WithCancel(ctx)
	s := &server{Config: cfg, open: ctx, tasks: map[string]*task{}}
	defer s.working.Wait()
	defer stop()
	offered := sdk.NewServer(&sdk.Implementation{Name: "tutti", Version: cfg.Version}, &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{}})
	if err := s.addTools(offered); err != nil {
		return err
	}
	err := offered.Run(ctx, &sdk.IOTransport{Reader: rpcline.Screen(in, out), Writer: out})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
