package hub

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/front/api"
)

const cookieLife = 400 * 24 * time.Hour // the most that browsers allow

//go:embed login.js
var loginScript string

const (
	loginStyle = `:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}main{max-width:32rem;margin:20vh auto;padding:0 1.5rem}` +
		`h1{font-size:1.3rem}pre{padding:.8rem 1rem;border-radius:.5rem;background:#8882}`
	loginHTML = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Log in to tutti</title><link rel="icon" href="data:,"><style>%s</style>
<main><h1 aria-live="polite">Log in to tutti</h1><p>On the machine that runs the hub, enter this and open the link that it prints:</p>
<pre>tutti serve link</pre><p>A link works once, within %.0f minutes. On that machine itself, a login ends when the hub stops.</p></main><script>%s</script></html>`
)

// loginPage is whole in itself, so that no file has to be served to strangers.
func loginPage(status int) http.HandlerFunc {
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		script := strings.ReplaceAll(loginScript, "\r", "") // as a browser reads it
		w.Header().Set("Content-Security-Policy", closedPolicy+"; script-src "+digest(script)+"; style-src "+digest(loginStyle))
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, loginHTML, loginStyle, LinkLife.Minutes(), script)
	}
}

// cookie is named for the home, so that two hubs on one host keep theirs apart.
func (s *Server) cookie(token string, secure bool) *http.Cookie {
	name := "tutti-" + hash(s.site.home)[:8]
	if secure {
		name = "__Host-" + name
	}
	return &http.Cookie{Name: name, Value: token, Path: "/", MaxAge: int(cookieLife.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode}
}

func overTLS(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Origin"), "https://") }

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var in struct{ Code string }
	r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
	if api.ReadJSON(r.Body, &in) != nil || in.Code == "" {
		s.unauthorized(w, r, "This link has no code.")
		return
	}
	under := ""
	if name := hostname(r.Host); name == s.site.private {
		under = name
	} else if !overTLS(r) || isLocal(hostname(strings.TrimPrefix(r.Header.Get("Origin"), "https://"))) {
		refuse(w, http.StatusForbidden, "Open the link as it was printed: under this address, other programs could read the login.")
		return
	}
	switch token, err := s.devices.redeem(in.Code, browserName(r.UserAgent()), under); {
	case err != nil:
		fail(w, err)
	case token == "":
		s.unauthorized(w, r, "This link has been used, or is too old.")
	default:
		http.SetCookie(w, s.cookie(token, overTLS(r)))
		api.Reply(w, http.StatusOK, none{})
	}
}

func (s *Server) logout(w http.ResponseWriter, r *http.Request) {
	token, _ := s.credential(r)
	if _, err := s.devices.paired.Delete(hash(token)); err != nil {
		fail(w, err)
		return
	}
	gone := s.cookie("", overTLS(r))
	gone.MaxAge = -1
	http.SetCookie(w, gone)
	api.Reply(w, http.StatusOK, none{})
}

// browserName is enough for a person to tell their devices apart.
func browserName(agent string) string {
	first := func(otherwise string, names ...string) string {
		for _, name := range names {
			if strings.Contains(agent, name) {
				return name
			}
		}
		return otherwise
	}
	return first("Browser", "Firefox", "Chrome", "Safari") + " on " + first("an unknown system", "iPhone", "iPad", "Android", "Mac", "Windows", "Linux")
}
