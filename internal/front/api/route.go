package api

import (
	"context"
	"net"
	"net/http"
	"strings"
)

// Route is one thing that a hub serves. The server mounts every route behind its guard.
type Route struct {
	// Pattern is net/http's, such as "POST /api/sessions/{session}/send".
	Pattern string
	// ReadOnly says that the route changes nothing, so that a read-only token may use it.
	ReadOnly bool
	Handler  http.Handler
}

// Caller is who made a request.
type Caller struct {
	Name string
	// Device is the id of the caller's, unless it has the hub's own token.
	Device   string
	ReadOnly bool
	// Revoked is closed when the caller's credential is withdrawn. It may be nil.
	Revoked <-chan struct{}
}

type callerKey struct{}

// WithCaller is ctx for a request that the guard has admitted.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf is who made the request. One that no guard has seen may only read.
func CallerOf(ctx context.Context) Caller {
	if c, admitted := ctx.Value(callerKey{}).(Caller); admitted {
		return c
	}
	return Caller{ReadOnly: true}
}

// IsLoopback reports whether a URL's host is this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
