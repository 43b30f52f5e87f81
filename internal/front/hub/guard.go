package hub

import (
	"net/http"
	"strconv"
	"time"

	"github.com/tutti/tutti/internal/front/api"
)

const (
	// stallTimeout is how long a client gets to send its body, or to take one write.
	stallTimeout = 2 * time.Minute
	// burstSeconds is how many seconds' worth of requests a token may make at once.
	burstSeconds = 20

	closedPolicy  = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'; connect-src 'self'; img-src 'self' data:"
	contentPolicy = closedPolicy + "; script-src 'self'; style-src 'self'"
)

// guard holds for every request, whatever its credential.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(plain http.ResponseWriter, r *http.Request) {
		w := &impatient{ResponseWriter: plain, control: http.NewResponseController(plain), status: http.StatusOK}
		defer func() { s.counts.responses.add(strconv.Itoa(w.status), 1) }()
		if r.ContentLength != 0 {
			_ = w.control.SetReadDeadline(time.Now().Add(stallTimeout)) // net/http lifts it at the body's end
		}
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !s.site.knows(r.Host):
			refuse(w, http.StatusForbidden, "the hub is not known as %q; if that is its name, set hub.url", r.Host)
		case s.foreign(r):
			refuse(w, http.StatusForbidden, "pages of other sites may not use the hub; if this is its own address, set hub.url")
		case climbs(r):
			refuse(w, http.StatusNotFound, "a path on a worker may not have .. in it")
		case r.ContentLength > api.MaxBody:
			refuse(w, http.StatusRequestEntityTooLarge, "the request is over %d MiB", api.MaxBody>>20)
		default:
			r.Body = http.MaxBytesReader(plain, r.Body, api.MaxBody)
			next.ServeHTTP(w, r)
		}
	})
}

// foreign reports whether another site's page made the request. It may link to the hub, and no more.
func (s *Server) foreign(r *http.Request) bool {
	own := "http://" + r.Host
	if r.TLS != nil {
		own = "https://" + r.Host
	}
	if from := r.Header.Get("Origin"); from != "" {
		return from != own && from != s.cfg.Hub.URL
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document")
}

// impatient gives each write its own deadline, so that a stream lasts for as long as it is read.
type impatient struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func (w *impatient) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *impatient) Write(data []byte) (int, error) {
	defer w.bounded()()
	return w.ResponseWriter.Write(data)
}

func (w *impatient) FlushError() error {
	defer w.bounded()()
	return w.control.Flush()
}

func (w *impatient) bounded() (lift func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(stallTimeout)) // on a closed connection the write fails too
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}

func (w *impatient) Flush()                      { _ = w.FlushError() }
func (w *impatient) Unwrap() http.ResponseWriter { return w.ResponseWriter }
