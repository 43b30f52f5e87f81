package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/web"
)

// The hub passes requests under api.WorkerPath on to a worker, which holds only a
// join token. So each request and each answer is made anew, of the parts named here.

const (
	// What a worker is told of a caller, in place of a credential.
	writesHeader, deviceHeader = "Tutti-Writes", "Tutti-Device"

	maxPageBytes = 32 << 20
	// streamWindow is how much of an answer a worker may send ahead of its reader.
	streamWindow = 256 << 10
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
		Protocols: overTunnel(), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow}, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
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

// workerPolicy is a second policy. The first has the origin, and this one the paths.
func workerPolicy(worker string) string {
	return fmt.Sprintf("script-src *:*/static/; style-src *:*/static/; worker-src 'none'; img-src *:*/static/ %s data:; connect-src %[1]s; form-action %[1]s",
		"*:*"+api.WorkerPath(worker)+"/")
}

// pragma finds the attribute with which a page can redirect, in any letter case.
var pragma = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(http)-(equiv)`) })

// relay returns an error only before it has written anything.
func relay(w http.ResponseWriter, answer *http.Response, worker string) error {
	status, body := answer.StatusCode, io.Reader(answer.Body)
	if status/100 == 3 || status == http.StatusUnauthorized || status == http.StatusProxyAuthRequired || status < http.StatusOK || http.StatusText(status) == "" {
		return fmt.Errorf("it answered with status %d, as no worker may", status)
	}
	kind, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type"))
	switch {
	case kind == "text/html":
		page, err := io.ReadAll(http.MaxBytesReader(nil, answer.Body, maxPageBytes))
		if err != nil {
			return err
		}
		// As text, the entity reads the same. Valid UTF-8 has no mark that names another encoding.
		body = bytes.NewReader(pragma().ReplaceAll(bytes.ToValidUTF8(page, []byte("\uFFFD")), []byte("$1&#45;$2")))
	case kind == "text/markdown":
		w.Header().Set("Content-Disposition", `attachment; filename="tutti-`+worker+`.md"`)
	case !slices.Contains([]string{"application/json", "text/event-stream", "image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		kind = "text/plain"
	}
	if strings.HasPrefix(kind, "text/") {
		kind += "; charset=utf-8"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Add("Content-Security-Policy", workerPolicy(worker))
	w.WriteHeader(status)
	if _, err := io.Copy(flushing{w}, body); err != nil {
		panic(http.ErrAbortHandler) // so that half an answer does not pass for a whole one
	}
	return nil
}

type flushing struct{ http.ResponseWriter }

func (w flushing) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	return n, errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush())
}

// unanswered tells a request that surely did not reach the worker from one that may have.
func (s *Server) unanswered(w http.ResponseWriter, r *http.Request, worker string, err error) {
	away := errors.Is(err, tutti.ErrWorkerAway)
	switch {
	case away && slices.ContainsFunc(s.roster.list(), func(w web.Worker) bool { return w.Name == worker && w.Connected && len(w.Dirs) == 0 }):
		refuse(w, http.StatusNotFound, "worker %s offers no directory; start it with --dir", worker)
	case away && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
		s.ui.ServeAway(w, r, worker)
	case away:
		api.WriteError(w, http.StatusServiceUnavailable, &api.Error{Code: api.WorkerAway,
			Message: "worker " + worker + " is away; see that 'tutti worker' runs on its machine, and reaches the hub"})
	default:
		api.WriteError(w, http.StatusBadGateway, &api.Error{Code: api.WorkerLost,
			Message: fmt.Sprintf("worker %s did not finish its answer (%v); the request may have reached it", worker, err)})
	}
}
