package hub

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/api"
)

// site is the names by which the hub is known.
type site struct {
	tutti.HubAddress
	// private is a name under .localhost that only this run of the hub knows. A
	// browser sends a cookie to every port of its host, so one for localhost would
	// reach any server that an agent starts. It also trusts whoever has the port
	// while the hub is down, with the cookie and with a script that stays.
	private string
	// home is such a name that lasts.
	home  string
	names []string
}

// knows reports whether a Host header is the hub's. An address always is: only
// a name can be pointed here by someone else. So is the private name of an earlier
// run, whose tabs are then asked to log in.
func (s site) knows(host string) bool {
	name := hostname(host)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(s.names, name) || strings.HasPrefix(name, "tutti-") && isLocal(name)
}

// isLocal reports whether browsers send even a Secure cookie to a host's plain ports.
func isLocal(name string) bool {
	return api.IsLoopback(name) || strings.HasSuffix(name, ".localhost")
}

func privateName() string { return "tutti-" + strings.ToLower(rand.Text()[:12]) + ".localhost" }

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

func (s *Server) homeName() (string, error) {
	table := tutti.RecordsOf[string](s.hub.Runtime(), "hub.name")
	_, err := table.Add("", privateName())
	name, _, readErr := table.Get("")
	return name, errors.Join(err, readErr)
}

func (s *Server) listen() error {
	cfg := s.cfg.Hub
	home, err := s.homeName()
	if err != nil {
		return err
	}
	private := privateName()
	if cfg.KeepLogins {
		private = home
	}
	listener, err := net.Listen("tcp", cfg.Addr)
	if err != nil {
		return tutti.Usagef("cannot listen: %w; choose another address with --addr", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	s.listeners = []net.Listener{listener}
	s.site = site{private: private, home: home, names: []string{"localhost", hostname(cfg.Addr), hostname(strings.TrimPrefix(cfg.URL, "https://"))}}
	if bound.IP.IsLoopback() {
		err = s.onLoopback(bound)
	}
	if err == nil && (!bound.IP.IsLoopback() || cfg.Cert != "" || cfg.Key != "") {
		err = s.withTLS(bound)
	}
	if s.site.Public = cmp.Or(cfg.URL, s.site.Public); err != nil {
		for _, listener := range s.listeners {
			_ = listener.Close() // the first error says more
		}
	}
	return err
}

// onLoopback takes the port on both addresses that a browser tries for the
// private name, so that nobody else can receive its cookie.
func (s *Server) onLoopback(bound *net.TCPAddr) error {
	s.site.URL, s.site.Public = origin("http", bound.IP.String(), bound.Port), origin("http", s.site.private, bound.Port)
	for _, ip := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback} {
		if ip.Equal(bound.IP) {
			continue
		}
		twin, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip, Port: bound.Port})
		if err == nil {
			s.listeners = append(s.listeners, twin)
		} else if errors.Is(err, syscall.EADDRINUSE) { // any other error is a machine without IPv6
			return tutti.Usagef("cannot listen: %w; choose another port with --addr", err)
		}
	}
	return nil
}

func (s *Server) withTLS(bound *net.TCPAddr) error {
	local, public := bound.IP, bound.IP
	if machine, err := os.Hostname(); err == nil {
		s.site.names = append(s.site.names, hostname(machine), hostname(machine)+".local")
	}
	if bound.IP.IsUnspecified() {
		local = net.IPv4(127, 0, 0, 1)
		public = append(machineIPs(), local)[0]
	}
	certificate, err := s.certificate()
	if err != nil {
		return err
	}
	s.site.names = append(s.site.names, certificate.Leaf.DNSNames...)
	name := public.String()
	if given := certificate.Leaf.DNSNames; s.cfg.Hub.Cert != "" && len(given) > 0 && !strings.HasPrefix(given[0], "*") {
		name = given[0]
	}
	if isLocal(name) {
		name = s.site.private
	}
	s.site.HubAddress = tutti.HubAddress{
		URL: origin("https", local.String(), bound.Port), Public: origin("https", name, bound.Port), Certificate: certificate.Leaf.Raw,
		Pinned: s.cfg.Hub.URL == "" && bytes.Equal(certificate.Leaf.RawIssuer, certificate.Leaf.RawSubject),
	}
	for i, plain := range s.listeners {
		s.listeners[i] = tls.NewListener(plain, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	return nil
}

// machineIPs lists the IPv4 addresses by which other machines may reach this one.
func machineIPs() (ips []net.IP) {
	addresses, _ := net.InterfaceAddrs() // then there is only loopback
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			ips = append(ips, network.IP)
		}
	}
	return ips
}

func origin(scheme, host string, port int) string {
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(port))
}
