package hub

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/web"
)

// The hub passes requests under api.WorkerPath on to a worker, which holds only a
// join token. So each request and each answer is made anew, of the parts named here.

const (
	// What a worker is told of a caller, in place of a credential.
	writesHeader, deviceHeader = "Tutti-Writes", "Tutti-Device"

	// streamWindow is how much of an answer a worker may send ahead of its reader.
	streamWindow = 256 << 10
	// After tunnelSilence a worker is pinged, and after as long again its viewers learn that it is away.
	tunnelSilence = 5 * time.Second
)

// overTunnel is HTTP/2, which gives any number of requests one tunnel, and each its own back-pressure.
func overTunnel() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

// toWorkers takes a URL's host for a worker's name.
func toWorkers(h *tutti.Hub) *http.Transport {
	return &http.Transport{
		Protocols: overTunnel(), DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, SendPingTimeout: tunnelSilence, PingTimeout: tunnelSilence},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return h.DialWorker(ctx, hostname(address))
		},
	}
}

func (s *Server) passageRoutes() []api.Route {
	pattern := api.WorkerPath("{worker}") + "/"
	return []api.Route{
		{Pattern: "GET " + pattern, ReadOnly: true, Handler: http.HandlerFunc(s.pass)},
		{Pattern: "POST " + pattern, Handler: http.HandlerFunc(s.pass)},
		{Pattern: "DELETE " + pattern, Handler: http.HandlerFunc(s.pass)},
	}
}

// climbs reports whether a path begins as a worker's and would be redirected out
// of there. A content policy does not look at the path after a redirect.
func climbs(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, api.WorkerPath("")) && strings.Contains(r.URL.Path+"/", "/../")
}

func (s *Server) pass(w http.ResponseWriter, r *http.Request) {
	worker := r.PathValue("worker")
	path, _ := strings.CutPrefix(r.URL.EscapedPath(), api.WorkerPath(worker))
	if !tutti.IsWorkerName(worker) || path != "/" && !strings.HasPrefix(path, "/ui/") && !strings.HasPrefix(path, "/api/") {
		refuse(w, http.StatusNotFound, "there is no route %s %s; 'tutti workers' lists the workers' names", r.Method, r.URL.EscapedPath())
		return
	}
	request, err := requestFor(r, "http://"+worker+path+"?"+r.URL.RawQuery)
	if err != nil {
		fail(w, tutti.UsageError{Err: err})
		return
	}
	answer, err := s.tunnels.RoundTrip(request)
	if err == nil {
		defer func() { _ = answer.Body.Close() }() // only read
		err = relay(w, answer, worker)
	}
	if err != nil {
		s.unanswered(w, r, worker, err)
	}
}

func requestFor(r *http.Request, address string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, address, nil)
	if err != nil {
		return nil, err
	}
	if r.ContentLength != 0 {
		request.Body, request.ContentLength = r.Body, r.ContentLength
	}
	if caller := api.CallerOf(r.Context()); !caller.ReadOnly {
		request.Header.Set(writesHeader, "yes")
		request.Header.Set(deviceHeader, caller.Device)
	}
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		request.Header.Set("Last-Event-ID", last)
	}
	if theme, err := r.Cookie(web.ThemeCookie); err == nil && (theme.Value == "light" || theme.Value == "dark") {
		request.AddCookie(theme)
	}
	return request, nil
}

// unanswered tells a request that surely did not reach the worker from one that may have.
func (s *Server) unanswered(w http.ResponseWriter, r *http.Request, worker string, err error) {
	away := errors.Is(err, tutti.ErrWorkerAway)
	workers, unlisted := s.hub.Runtime().Workers(r.Context()) // the roster lags, most of all after a restart
	i := slices.IndexFunc(workers, func(w tutti.WorkerInfo) bool { return w.Name == worker })
	switch {
	case away && i < 0 && unlisted == nil:
		refuse(w, http.StatusNotFound, "the hub has no worker called %s, or its token is revoked; 'tutti workers' lists them", worker)
	case away && i >= 0 && workers[i].Connected && len(workers[i].Dirs) == 0:
		refuse(w, http.StatusNotFound, "worker %s offers no directory; start it with --dir", worker)
	case away && wantsPage(r):
		s.ui.ServeAway(w, r, worker)
	case away:
		api.WriteError(w, http.StatusServiceUnavailable, &api.Error{Code: api.WorkerAway,
			Message: "worker " + worker + " is away; see that 'tutti worker' runs on its machine, and reaches the hub"})
	default:
		api.WriteError(w, http.StatusBadGateway, &api.Error{Code: api.WorkerLost,
			Message: fmt.Sprintf("worker %s did not finish its answer (%v); the request may have reached it", worker, err)})
	}
}
