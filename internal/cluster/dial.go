package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/nats-io/nats.go"
)

const dialWithin = 10 * time.Second

// ErrToken is within the Refusal of a token.
const ErrToken = Refusal("the token is wrong or has been revoked")

// Endpoint is a way to a hub.
type Endpoint struct {
	// URL has no path.
	URL, Token string
	Client     *http.Client
}

// Finder is called before each attempt to connect, since a hub may have moved.
type Finder func() (Endpoint, error)

// dialer opens a stream of bytes to the hub's NATS server.
type dialer func(context.Context) (net.Conn, welcome, error)

func (find Finder) dialer(worker *hello) dialer {
	met := false
	return func(ctx context.Context) (net.Conn, welcome, error) {
		conn, w, err := find.dial(ctx, worker)
		if met && errors.Is(err, errNotAHub) { // a proxy answers so while the hub behind it is away
			err = errors.New(err.Error())
		}
		met = met || err == nil
		return conn, w, err
	}
}

func (find Finder) dial(ctx context.Context, worker *hello) (net.Conn, welcome, error) {
	var w welcome
	to, err := find()
	if err != nil {
		return nil, w, err
	}
	header := http.Header{"Authorization": {"Bearer " + to.Token}, protocolHeader: {Protocol}}
	if worker != nil {
		header.Set(helloHeader, toHeader(worker))
	}
	client := *to.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the token goes nowhere else
	ctx, cancel := context.WithTimeout(ctx, dialWithin)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, to.URL+Path, &websocket.DialOptions{HTTPClient: &client, HTTPHeader: header}) //nolint:bodyclose // Dial does
	if err != nil {
		return nil, w, explain(to.URL, response, err)
	}
	if fromHeader(response.Header.Get(welcomeHeader), &w) != nil || w.Lease <= 0 {
		return nil, w, errors.Join(notAHub(to.URL, response), socket.CloseNow())
	}
	return streamOf(socket), w, nil
}

// explain tells a refusal from a hub that is away.
func explain(hub string, response *http.Response, err error) error {
	if response == nil {
		if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return refusef("%s: %v; give --fingerprint the one that 'tutti serve' prints there", hub, untrusted.Err)
		}
		if errors.Is(err, http.ErrSchemeMismatch) {
			return refusef("%s does not speak TLS; check the URL", hub)
		}
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("cannot reach the hub at %s: %w", hub, err)
	}
	var said struct{ Error struct{ Message string } }
	_ = json.NewDecoder(response.Body).Decode(&said) // a proxy's page has none
	switch status, why := response.StatusCode, said.Error.Message; {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("the hub at %s refuses to be joined: %w; make another there with 'tutti workers token'", hub, ErrToken)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("the hub at %s is not ready: %s %s", hub, response.Status, why)
	case why == "" || status == http.StatusNotFound:
		return notAHub(hub, response)
	default:
		return refusef("the hub at %s refuses to be joined: %s", hub, why)
	}
}

const errNotAHub = Refusal("as no hub that takes workers would; check the URL, and that both run the same version of tutti")

func notAHub(hub string, response *http.Response) error {
	return fmt.Errorf("%s answered %s, %w", hub, response.Status, errNotAHub)
}

// stream closes without the handshake, for which a dead peer would make it wait.
type stream struct {
	net.Conn
	socket *websocket.Conn
}

func streamOf(socket *websocket.Conn) net.Conn {
	return stream{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket}
}

func (s stream) Close() error {
	err := s.socket.CloseNow()
	_ = s.Conn.Close() // for its timers; the socket has gone
	return err
}

// Conn is one connection to the hub's NATS server. It does not reconnect.
type Conn struct {
	*nats.Conn
	// Gone is closed when the connection ends.
	Gone <-chan struct{}

	welcome
	raw net.Conn
}

// opened gives NATS a connection that stands already.
type opened struct{ net.Conn }

func (o opened) InProcessConn() (net.Conn, error) { return o.Conn, nil }

func connect(ctx context.Context, dial dialer) (*Conn, error) {
	raw, w, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	gone := make(chan struct{})
	conn, err := nats.Connect("", nats.InProcessServer(opened{raw}), nats.Token(w.Secret), nats.CustomInboxPrefix(toWorker(w.Peer, "answer")),
		nats.NoReconnect(), nats.Timeout(dialWithin), nats.ClosedHandler(func(*nats.Conn) { close(gone) }),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // the default prints
	if err != nil {
		_ = raw.Close() // NATS may have
		return nil, fmt.Errorf("connect to the hub: %w", err)
	}
	return &Conn{Conn: conn, Gone: gone, welcome: w, raw: raw}, nil
}

// hangUp does not wait to flush, as Close would.
func (c *Conn) hangUp() {
	_ = c.raw.Close() // it may have broken
	c.Close()
}
