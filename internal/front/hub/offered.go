package hub

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/web"
)

// Offered serves a worker's sessions to the hub that it has joined. It has no
// port and no guard: only that hub can open a tunnel to it.
type Offered struct {
	mux http.ServeMux

	mu sync.Mutex
	// revoked has a channel for each device that has called, which is closed once the hub no longer lists it.
	revoked map[string]chan struct{}
}

// Offer prepares to serve a worker's hub, which has no open session yet.
func Offer(h *tutti.Hub) *Offered {
	o, ui := &Offered{revoked: map[string]chan struct{}{}}, web.New(h, web.Options{})
	for _, route := range slices.Concat(api.Routes(h), ui.Routes()) {
		o.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			caller := api.Caller{ReadOnly: r.Header.Get(writesHeader) == "", Revoked: o.revocation(r.Header.Get(deviceHeader))}
			route.Handler.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), caller)))
		})
	}
	o.mux.HandleFunc("GET "+listingPath, func(w http.ResponseWriter, r *http.Request) {
		o.revokeAllBut(strings.Fields(r.Header.Get(devicesHeader)))
		ui.ServeListing(w, r)
	})
	o.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "a worker serves only what a session needs, and no %s %s", r.Method, r.URL.EscapedPath())
	})
	return o
}

// revocation is nil for the hub's own token.
func (o *Offered) revocation(device string) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if device != "" && o.revoked[device] == nil {
		o.revoked[device] = make(chan struct{})
	}
	return o.revoked[device]
}

func (o *Offered) revokeAllBut(devices []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for device, revoked := range o.revoked {
		if !slices.Contains(devices, device) {
			close(revoked)
			delete(o.revoked, device)
		}
	}
}

// Serve answers requests until ctx ends, which also ends those under way.
func (o *Offered) Serve(ctx context.Context, tunnels net.Listener) {
	server := &http.Server{
		Handler: &o.mux, Protocols: overTunnel(), BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.Serve(tunnels) }() // it ends only with the server
	<-ctx.Done()
	shutDown(ctx, server)
}
