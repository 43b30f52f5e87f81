package hub

import (
	"context"
	"crypto/subtle"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

const (
	maxBodyBytes = 96 << 20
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
		case r.ContentLength > maxBodyBytes:
			refuse(w, http.StatusRequestEntityTooLarge, "the request is over %d MiB", maxBodyBytes>>20)
		default:
			r.Body = http.MaxBytesReader(plain, r.Body, maxBodyBytes)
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

// admit lets through those whose credential covers the route.
func (s *Server) admit(route api.Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, byCookie := s.credential(r)
		who, err := s.identify(token)
		switch {
		case err != nil:
			fail(w, err)
		case who == nil:
			s.unauthorized(w, r, "the token is missing, wrong or revoked; send the header 'Authorization: Bearer TOKEN' with the one that 'tutti serve token' prints, or with the hub's TUTTI_TOKEN")
		case byCookie && r.Method != http.MethodGet && r.Header.Get("Origin") == "":
			refuse(w, http.StatusForbidden, "a change made with a cookie needs an Origin header; use a bearer token")
		case who.ReadOnly && !route.ReadOnly:
			refuse(w, http.StatusForbidden, "this token may only read")
		case !who.requests.Allow():
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, "this token makes over %d requests a second; slow down, or raise hub.rate", s.cfg.Hub.Rate)
		default:
			ctx, cancel := context.WithCancel(api.WithCaller(r.Context(), api.Caller{Name: who.Name, Device: who.ID, ReadOnly: who.ReadOnly, Revoked: who.valid.Done()}))
			defer cancel()
			defer context.AfterFunc(who.valid, cancel)()
			r.Body = revocable{r.Body, who.valid}
			route.Handler.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

func (s *Server) credential(r *http.Request) (token string, byCookie bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), false
	}
	for _, secure := range []bool{true, false} {
		if cookie, err := r.Cookie(s.cookie("", secure).Name); err == nil {
			return cookie.Value, true
		}
	}
	return "", false
}

// identify returns nil for a token that is nobody's.
func (s *Server) identify(token string) (*visitor, error) {
	key := hash(token)
	if subtle.ConstantTimeCompare([]byte(key), []byte(s.token)) == 1 {
		return s.owner, nil
	}
	return s.visit(key)
}

// unauthorized answers a request with no valid credential. Past their limit such
// requests also wait, which slows a guesser. Others never do, so nobody can be locked out.
func (s *Server) unauthorized(w http.ResponseWriter, r *http.Request, why string) {
	switch {
	case !s.strangers.Allow():
		select {
		case <-time.After(time.Second):
		case <-r.Context().Done():
		}
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, "too many requests have no valid credential; as to this one: %s", why)
	case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
		loginPage(http.StatusUnauthorized)(w, r)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, "%s", why)
	}
}

// revocable keeps a device from finishing a request that it began before it was revoked.
type revocable struct {
	io.ReadCloser
	valid context.Context
}

func (b revocable) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if b.valid.Err() != nil {
		return 0, tutti.Usagef("the token has been revoked")
	}
	return n, err
}
