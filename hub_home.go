package tutti

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tutti/tutti/internal/config/userfile"
)

const (
	tokenVariable = "TUTTI_TOKEN"
	tokenFile     = "hub.token"
	claimFile     = "hub.lock"
	listeningFile = "hub.listening"
)

// ErrNoHub says that 'tutti serve' is not running in this home.
var ErrNoHub = errors.New("no hub is running; start one with 'tutti serve'")

// HubAddress is where the home's hub listens.
type HubAddress struct {
	// URL is for programs on this machine, and Public for browsers.
	URL    string `json:"url"`
	Public string `json:"public"`
	// Certificate is the hub's own, in DER, if it speaks TLS.
	Certificate []byte `json:"certificate,omitempty"`
	// Pinned says that Public shows that certificate, and that nobody else has signed it.
	Pinned bool `json:"pinned,omitempty"`
}

// Client returns a client for URL. It uses no proxy, and trusts only the hub's certificate.
func (a HubAddress) Client() *http.Client {
	pinned := &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !slices.Equal(state.PeerCertificates[0].Raw, a.Certificate) {
			return fmt.Errorf("%s shows a certificate that is not this home's hub's", a.URL)
		}
		return nil
	}}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: pinned}}
}

// LoopbackOnly reports whether only this machine can reach the hub.
func (a HubAddress) LoopbackOnly() bool { return strings.Contains(a.Public, ".localhost:") }

// JoinCommand is the command that makes a machine a worker of the hub.
func (a HubAddress) JoinCommand() string {
	command := "tutti worker --hub " + a.Public
	if a.LoopbackOnly() {
		command = "tutti worker --hub " + a.URL
	}
	if a.Pinned {
		command += fmt.Sprintf(" --fingerprint %x", sha256.Sum256(a.Certificate))
	}
	return command
}

// ReachHub returns a way to the hub that is running in this home, or ErrNoHub. Its client
// looks for the hub once each connection stands, so that the token goes to nobody who
// has taken the port of one that has stopped.
func (r *Runtime) ReachHub() (Endpoint, error) {
	address, err := r.FindHub()
	if err != nil {
		return Endpoint{}, err
	}
	client := address.Client()
	client.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, host string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, host)
		if err != nil {
			return nil, err
		}
		if now, err := r.FindHub(); err != nil || now.URL != address.URL {
			return nil, &net.OpError{Op: "dial", Net: network, Err: errors.Join(errors.New("it has stopped"), conn.Close())}
		}
		return conn, nil
	}
	token, err := r.HubToken()
	return Endpoint{URL: address.URL, Token: token, Client: client}, err
}

func (r *Runtime) hubAddress() Records[HubAddress] { return RecordsOf[HubAddress](r, "hub.address") }
func (r *Runtime) hubLock(name string, options ...flock.Option) *flock.Flock {
	return flock.New(filepath.Join(r.places.State, name), options...)
}

// FindHub returns the address of the hub that is running in this home, or ErrNoHub.
func (r *Runtime) FindHub() (HubAddress, error) {
	lock := r.hubLock(listeningFile, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	if free, err := lock.TryRLock(); free || errors.Is(err, fs.ErrNotExist) {
		return HubAddress{}, usage(ErrNoHub)
	} else if err != nil {
		return HubAddress{}, usage(err)
	}
	address, _, err := r.hubAddress().Get("")
	return address, err
}

// HubToken returns TUTTI_TOKEN, or else the home's own token, which it makes once.
func (r *Runtime) HubToken() (token string, err error) {
	if token = strings.TrimSpace(r.getenv(tokenVariable)); token != "" {
		return token, nil
	}
	path := filepath.Join(r.places.State, tokenFile)
	err = userfile.Locked(r.places.State, func() error {
		stored, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if token = strings.Trim(string(stored), "\ufeff \t\r\n"); token != "" {
			return nil
		}
		token = "tutti_" + rand.Text()
		return userfile.Write(path, token+"\n", true)
	})
	return token, err
}

// Claim makes h the home's one hub, or its worker's, until it closes. Call it first. From then on
// it keeps to the daily cost cap, and notes its work for Recover after a restart.
func (h *Hub) Claim() error {
	lock := h.runtime.hubLock(h.offer.own(claimFile))
	if got, err := lock.TryLock(); err != nil {
		return err
	} else if !got && h.offer != nil {
		return Usagef("this home has a worker called %s already; stop it first, or give this one another --name", h.offer.Worker)
	} else if !got {
		address, _ := h.runtime.FindHub()
		return usage(fmt.Errorf("this home has a hub already, at %s; log in to it with 'tutti serve link', or stop it first",
			cmp.Or(address.URL, "an address not yet known")))
	}
	h.claim, h.listening = lock, h.runtime.hubLock(listeningFile)
	if h.offer == nil {
		h.cluster = h.newCluster()
	}
	return h.keepLedger()
}

// Announce has FindHub return the address at which a claimed hub listens.
func (h *Hub) Announce(address HubAddress) error {
	if err := h.runtime.hubAddress().Put("", address); err != nil {
		return err
	}
	h.running.Go(func() { h.complain("resuming the workers' jobs", h.cluster.Recover(h.life)) })
	return h.listening.Lock()
}

// Withdraw undoes Announce. Call it before the port closes: clients would send
// the token to whoever took it next.
func (h *Hub) Withdraw() error { return h.listening.Unlock() }

// Home returns the folder of the user's own configuration.
func (r *Runtime) Home() string { return r.places.Home }
