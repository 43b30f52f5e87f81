package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tutti/tutti/internal/tool/shell"
)

var errTooLarge = fmt.Errorf("it sent a message of over %d MiB; ask it for less", maxMessage>>20)

// transport returns a new connection, which lasts no longer than the link.
func (l *link) transport() (sdk.Transport, error) {
	s := l.server
	if s.URL != "" {
		client := &http.Client{Transport: &site{server: s, alive: l.alive}}
		if s.Transport == "sse" {
			return &sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessage}, nil
		}
		// With a stream for news, a proxy that buffers or drops it would end every
		// call. The lists are read afresh when they are searched instead.
		return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessage, DisableStandaloneSSE: true}, nil
	}
	environ := slices.Clone(s.opts.Environ)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		environ = append(environ, name+"="+s.Env[name])
	}
	program, err := s.opts.Shell.Program(shell.Launch{Command: shell.Exec(append([]string{s.Command}, s.Args...)...), Dir: s.opts.Dir, Environ: environ})
	if err != nil {
		return nil, err
	}
	l.program = program
	context.AfterFunc(l.alive, func() {
		program.Stop()
		_, _ = program.Stdin.Close(), program.Stdout.Close()
	})
	return &sdk.IOTransport{Reader: messages(program.Stdout), Writer: program.Stdin, MaxLineLength: -1}, nil
}

// messages drops the banners and logs that servers print between messages, at
// which the SDK would hang up.
func messages(stdout io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		lines := bufio.NewScanner(stdout)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() {
			line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
			if !json.Valid(line) {
				continue
			}
			if _, err := jsonrpc.DecodeMessage(line); err == nil {
				_, _ = w.Write(slices.Concat(line, []byte("\n"))) // with no reader left, it only drains
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			_ = w.CloseWithError(errTooLarge)
		}
		_ = w.Close()
	}()
	return r
}
