package hub

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

const ownerToken = "the-owner's-long-token"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a server with a home of its own.
type fixture struct {
	*Server
	t       *testing.T
	home    string
	handler http.Handler
}

func newFixture(t *testing.T, settings string) fixture {
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte("hub.addr: 127.0.0.1:0\n"+settings), 0o600))
	runtime, err := tutti.Open(tutti.Options{Dir: t.TempDir(), Environ: []string{"TUTTI_HOME=" + home, "TUTTI_TOKEN=" + ownerToken}})
	must(t, err)
	h := runtime.Hub(tutti.HubOptions{})
	cfg, err := h.Config()
	must(t, err)
	must(t, h.Claim())
	s, err := Listen(h, cfg, func(warning string) { t.Error(warning) })
	must(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context()) }()
	t.Cleanup(func() {
		must(t, <-served)
		must(t, h.Close())
		must(t, runtime.Close())
	})
	return fixture{s, t, home, s.handler()}
}

// expect makes a request, whose headers are name, value, name, value.
func (f fixture) expect(status int, pattern, body string, headers ...string) *httptest.ResponseRecorder {
	f.t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	if strings.HasPrefix(path, "/") {
		path = f.site.URL + regexp.MustCompile(`\{.*?\}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x")
	}
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if f.handler.ServeHTTP(w, r); w.Code != status {
		f.t.Errorf("%s with %q: status %d, want %d: %.200s", pattern, headers, w.Code, status, w.Body)
	}
	return w
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// logIn opens a link as a browser does, and returns the cookie.
func (f fixture) logIn(status int, link string) *http.Cookie {
	f.t.Helper()
	origin, code, _ := strings.Cut(link, "/login#")
	for _, cookie := range f.expect(status, "POST "+origin+"/login", `{"code":"`+code+`"}`, "Origin", origin).Result().Cookies() { //nolint:bodyclose // a recording
		return cookie
	}
	return nil
}

func (f fixture) link(readOnly bool) string {
	link, err := f.devices.Link(f.Address(), "", readOnly)
	must(f.t, err)
	return link
}

func TestEveryRouteRefusesAMissingWrongOrRevokedToken(t *testing.T) {
	f := newFixture(t, "")
	revoked, err := f.devices.Token("old", false)
	must(t, err)
	f.expect(http.StatusOK, "GET /healthz", "", bearer(revoked)...)
	devices, _ := f.devices.List()
	f.expect(http.StatusOK, "POST /hub/devices/"+devices[0].ID+"/revoke", "", bearer(ownerToken)...)
	patterns := []string{"GET /nothing/here", "PUT /healthz"}
	for _, route := range f.routes {
		patterns = append(patterns, route.Pattern)
	}
	for pattern := range f.doors() {
		if pattern != "GET /login" {
			patterns = append(patterns, pattern)
		}
	}
	for _, pattern := range patterns {
		for _, headers := range [][]string{nil, bearer(""), bearer(ownerToken + "x"), bearer(revoked), {"Cookie", f.cookie("x", false).Name + "=x"}, {"Accept", "text/html"}} {
			f.expect(http.StatusUnauthorized, pattern, "{}", headers...)
		}
	}
	if page := f.expect(http.StatusOK, "GET /login", "").Body.String(); strings.Contains(page, f.site.private) {
		t.Error("the login page gives the private name away")
	}
}

func TestAReadOnlyTokenChangesNothing(t *testing.T) {
	f := newFixture(t, "")
	token, err := f.devices.Token("", true)
	must(t, err)
	f.expect(http.StatusOK, "GET /metrics", "", bearer(token)...)
	f.expect(http.StatusBadRequest, "GET /v1/models", "", append(bearer(token), dirHeader, f.home)...)
	for _, route := range f.routes {
		if !strings.HasPrefix(route.Pattern, "GET ") && route.Pattern != "POST /hub/logout" {
			f.expect(http.StatusForbidden, route.Pattern, "{}", bearer(token)...)
		}
	}
	cookie := f.logIn(http.StatusOK, f.link(true))
	f.expect(http.StatusForbidden, "POST /hub/pair", "", "Cookie", cookie.String(), "Origin", f.site.URL)
}

func TestALinkWorksOnceAndOnlyUnderThePrivateName(t *testing.T) {
	f := newFixture(t, "")
	link := f.link(false)
	f.logIn(http.StatusForbidden, strings.Replace(link, f.site.private, "localhost", 1))
	cookie := f.logIn(http.StatusOK, link)
	if !cookie.HttpOnly || cookie.Domain != "" || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %v", cookie)
	}
	f.logIn(http.StatusUnauthorized, link)
	f.expect(http.StatusOK, "GET /healthz", "", "Cookie", cookie.String())

	stale := f.link(false)
	waiting, _ := f.devices.invited.All()
	waiting[0].Created = time.Now().Add(-LinkLife - time.Second)
	must(t, f.devices.invited.Put(waiting[0].Key, waiting[0]))
	f.logIn(http.StatusUnauthorized, stale)

	files, _ := filepath.Glob(filepath.Join(f.home, "tutti.db-wal"))
	stored, err := os.ReadFile(files[0])
	must(t, err)
	for secret, want := range map[string]bool{hash(cookie.Value): true, cookie.Value: false, link[strings.Index(link, "#")+1:]: false, ownerToken: false} {
		if strings.Contains(string(stored), secret) != want {
			t.Errorf("is %s stored: want %v", secret, want)
		}
	}

	f.expect(http.StatusOK, "POST /hub/logout", "", "Cookie", cookie.String(), "Origin", f.site.URL)
	f.expect(http.StatusUnauthorized, "GET /healthz", "", "Cookie", cookie.String())
}

func TestOtherHostsAndOriginsAreRefused(t *testing.T) {
	f := newFixture(t, "hub.url: https://Tutti.example/")
	cookie := f.logIn(http.StatusOK, f.link(false))
	if !cookie.Secure || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("behind a proxy the cookie is %v", cookie)
	}
	with := func(headers ...string) []string { return append(headers, "Cookie", cookie.String()) }
	f.expect(http.StatusForbidden, "GET http://rebound.example/healthz", "", bearer(ownerToken)...)
	f.expect(http.StatusOK, "GET http://tutti.example/healthz", "", with()...)
	f.expect(http.StatusOK, "GET /healthz", "", with("Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")...)
	f.expect(http.StatusForbidden, "GET /healthz", "", with("Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script")...)
	for _, origin := range []string{"", "null", "http://127.0.0.1:1", "http://tutti.example", "https://tutti.example.test"} {
		f.expect(http.StatusForbidden, "POST /hub/pair", "", with("Origin", origin)...)
	}
	var paired pairing
	reply := f.expect(http.StatusOK, "POST /hub/pair", `{"name":"phone"}`, with("Origin", "https://tutti.example")...)
	must(t, json.Unmarshal(reply.Body.Bytes(), &paired))
	if !strings.HasPrefix(paired.Link, "https://tutti.example/login#") || !strings.HasPrefix(paired.QR, "data:image/png;base64,iVBOR") {
		t.Errorf("paired as %+v", paired)
	}
	if policy := reply.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
}

func TestSizeAndRateAreLimited(t *testing.T) {
	f := newFixture(t, "hub.rate: 1")
	f.expect(http.StatusRequestEntityTooLarge, "POST /hooks/any", strings.Repeat("x", maxPayloadBytes+1))
	f.expect(http.StatusBadRequest, "POST /hub/pair", `{"name":"two\nlines"}`, bearer(ownerToken)...)
	f.expect(http.StatusBadRequest, "POST /hub/pair", `{"name":"guest","readonly":true}`, bearer(ownerToken)...) // it would get a link that may write
	f.expect(http.StatusOK, "POST /hub/pair", "\ufeff{\"read_only\":true}\r\n", bearer(ownerToken)...)
	f.owner.requests.SetLimit(1e-9) // so that a slow machine earns no more
	for f.owner.requests.Tokens() >= 1 {
		f.expect(http.StatusOK, "GET /healthz", "", bearer(ownerToken)...)
	}
	f.expect(http.StatusTooManyRequests, "GET /healthz", "", bearer(ownerToken)...)
	other, err := f.devices.Token("other", false)
	must(t, err)
	f.strangers.SetLimit(1e-9)
	for f.strangers.Tokens() >= 1 {
		f.expect(http.StatusUnauthorized, "GET /healthz", "")
	}
	var late sync.WaitGroup
	for _, pattern := range []string{"GET /healthz", "POST /login", "POST /hooks/any"} {
		late.Go(func() { f.expect(http.StatusTooManyRequests, pattern, "") })
	}
	late.Wait()
	f.expect(http.StatusOK, "GET /healthz", "", bearer(other)...)
}

func TestOverTLSNoCookieIsGivenUnderANameThatPlainPortsShare(t *testing.T) {
	f := newFixture(t, "")
	_, code, _ := strings.Cut(f.link(false), "#")
	for _, host := range []string{"localhost", "127.0.0.1", "[::1]", "tutti-earlier.localhost"} {
		f.logIn(http.StatusForbidden, "https://"+host+":7878/login#"+code)
	}
	f.logIn(http.StatusOK, "https://192.0.2.1:7878/login#"+code)
}

func TestALinkWorksThroughATunnelFromAnotherPort(t *testing.T) {
	f := newFixture(t, "")
	_, code, _ := strings.Cut(f.link(false), "#")
	f.logIn(http.StatusOK, "http://"+f.site.private+":1234/login#"+code)
}

func TestRevokingADeviceEndsItsOpenRequests(t *testing.T) {
	f := newFixture(t, "")
	token, err := f.devices.Token("tablet", false)
	must(t, err)
	route := f.routes[0]
	route.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		devices, _ := f.devices.List()
		must(t, f.devices.Revoke(strings.ToUpper(devices[0].ID)))
		ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
		defer cancel()
		<-ctx.Done()
		if _, err := io.ReadAll(r.Body); err == nil {
			t.Error("its body is still taken")
		}
		_, _ = io.WriteString(w, ctx.Err().Error())
	})
	itsLink := f.link(false)
	f.handler = f.admit(route)
	if ended := f.expect(http.StatusOK, "GET /", "", bearer(token)...).Body.String(); ended != context.Canceled.Error() {
		t.Errorf("the request ended with %s", ended)
	}
	f.handler = f.Server.handler()
	f.logIn(http.StatusUnauthorized, itsLink)
}

// The example of the Standard Webhooks libraries.
func TestSignaturesAreStandard(t *testing.T) {
	got := Webhook{Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if want := "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
