// Package hub is the HTTP server of 'tutti serve'. Every route stands behind
// one guard, which admits only a known host, a known origin and a credential.
package hub

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/front/api"
	"github.com/tutti/tutti/internal/front/web"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	minTokenLength = 16
)

// Server serves one hub.
type Server struct {
	hub     *tutti.Hub
	cfg     tutti.Config
	warn    func(string)
	devices Devices
	site    site
	owner   *visitor
	// strangers limits the requests that have no valid credential, all together.
	strangers *rate.Limiter
	token     string // the hash of the owner's

	// routes are those that take a token or a device's cookie.
	routes    []api.Route
	listeners []net.Listener
	present   present
	started   time.Time
	counts    counts
	following sync.WaitGroup

	ui *web.UI
	// tunnels reaches the workers.
	tunnels *http.Transport
	roster  roster

	webhooks  Webhooks
	hookRates sync.Map // of *rate.Limiter, by a webhook's name
	receiving singleflight.Group
	outbox    *outbox
}

// Listen opens the ports of a claimed hub, and announces its address.
func Listen(h *tutti.Hub, cfg tutti.Config, warn func(string)) (*Server, error) {
	token, err := h.Runtime().HubToken()
	if err != nil {
		return nil, err
	}
	if len(token) < minTokenLength {
		return nil, tutti.Usagef("the hub's token is short enough to guess; set TUTTI_TOKEN to %d characters or more, or unset it to have one made", minTokenLength)
	}
	s := &Server{hub: h, cfg: cfg, warn: warn, devices: DevicesOf(h.Runtime()), token: hash(token), webhooks: WebhooksOf(h.Runtime()), started: time.Now()}
	s.owner, s.strangers = s.newVisitor(Device{Name: "owner"}), s.newLimiter()
	if err := s.openOutbox(); err != nil {
		return nil, err
	}
	if err := s.listen(); err != nil {
		return nil, err
	}
	if err := s.devices.dropOutlived(s.site.private); err != nil {
		return nil, err
	}
	h.Watch(s.follow)
	s.ui, s.tunnels = web.New(h, web.Options{Devices: s.shownDevices, Roster: s.roster.list, Address: s.site.HubAddress}), toWorkers(h)
	s.routes = slices.Concat(api.Routes(h), s.ui.Routes(), s.deviceRoutes(), s.joinTokenRoutes(), s.passageRoutes(), s.openAIRoutes(), s.statusRoutes())
	if err := lastRunOf(h.Runtime()).Put("", lastRun{s.site.URL, s.token}); err != nil {
		return nil, err
	}
	return s, h.Announce(s.site.HubAddress)
}

func (s *Server) shownDevices() (shown []web.Device, err error) {
	devices, err := s.devices.List()
	for _, d := range devices {
		shown = append(shown, web.Device(d))
	}
	return shown, err
}

// follow passes a session's stored events to the metrics and the webhooks.
func (s *Server) follow(session *tutti.Session) {
	from := session.Seq()
	s.outbox.note(&tutti.Event{Session: session.ID(), Seq: from}) // now, since a crash may come before the first event is read
	events := session.Events(context.Background(), from)
	s.following.Go(func() {
		for e, err := range events {
			if err != nil {
				return
			}
			if e.Seq > 0 {
				s.counts.note(e)
			}
			if notable(e) || e.Type == chat.TurnStarted {
				s.outbox.note(e)
			}
		}
		s.outbox.forget(session.ID())
	})
}

// Wait returns once the last events of a hub that has closed are noted.
func (s *Server) Wait() { s.following.Wait() }

func (s *Server) complain(doing string, err error) {
	if err != nil {
		s.warn(doing + ": " + err.Error())
	}
}

// Address is where the server listens.
func (s *Server) Address() tutti.HubAddress { return s.site.HubAddress }

// Serve answers requests until ctx ends, which also ends those under way.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	server := &http.Server{
		Handler: s.handler(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(complaints(s.warn), "", 0),
	}
	var running sync.WaitGroup
	for _, listener := range s.listeners {
		running.Go(func() { stop(server.Serve(listener)) })
	}
	running.Go(func() { s.watchDevices(ctx) })
	running.Go(func() { s.outbox.run(ctx) })
	running.Go(func() { s.keepRoster(ctx) })
	<-ctx.Done()
	s.complain("giving up the address", s.hub.Withdraw())
	shutDown(ctx, server)
	running.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func shutDown(ctx context.Context, server *http.Server) {
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(last) != nil {
		_ = server.Close() // a client that does not read
	}
}

// doors take neither token nor cookie. The login page is the same for all, and the others check a credential of their own.
func (s *Server) doors() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /login": loginPage(http.StatusOK), "POST /login": s.login, "POST /hooks/{name}": s.receive, "GET " + tutti.WorkersPath: s.join,
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.routes {
		mux.Handle(route.Pattern, s.admit(route))
	}
	for pattern, door := range s.doors() {
		mux.Handle(pattern, door)
	}
	mux.Handle("/", s.admit(api.Route{ReadOnly: true, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "there is no route %s %s; /api/openapi.json lists them", r.Method, r.URL.EscapedPath())
	})}))
	return s.guard(mux)
}

// complaints passes on net/http's log, but for the handshakes that any browser
// breaks off at a self-signed certificate.
type complaints func(string)

func (warn complaints) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); !strings.Contains(text, "TLS handshake error") {
		warn(text)
	}
	return len(line), nil
}
