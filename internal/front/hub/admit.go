package hub

import (
	"context"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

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
	case wantsPage(r):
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
