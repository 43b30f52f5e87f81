package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// A tunnel is a stream of bytes between the hub and a worker. It lasts no longer
// than the worker's connection, on which messages arrive in order or not at all.
// Each direction has a subject for its pieces, the last of them empty, and one
// on which the other side reports each piece as read.
const (
	tunnelPiece = 32 << 10
	// tunnelWindow is how many pieces may be unread. Who sends more is cut off.
	tunnelWindow = 32
	acceptWithin = 5 * time.Second
	listenWithin = time.Second
)

// Dial opens a tunnel to a worker that listens. If that is away, the error is ErrAway.
func (h *Hub) Dial(ctx context.Context, worker string) (net.Conn, error) {
	conn, err := h.reach(worker)
	if err != nil {
		return nil, err
	}
	id := rand.Text()
	t, err := newTunnel(conn, fromWorker(worker, "tunnel."+id), toWorker(worker, "tunnel."+id))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, acceptWithin)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	// If nobody listens, the server says so on the reply subject. One that has just connected will soon.
	for began, pause := time.Now(), new(backoff); ; {
		if err = conn.PublishRequest(toWorker(worker, "tunnel.open"), t.pieces.Subject, []byte(id)); err == nil {
			_, err = t.pieces.NextMsgWithContext(ctx)
		}
		if !errors.Is(err, nats.ErrNoResponders) || time.Since(began) > listenWithin || pause.wait(ctx) != nil {
			break
		}
	}
	if t.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrAway, err), t.Close())
	}
	return t, nil
}

// Listen accepts the hub's tunnels, over any number of connections.
func (w *Worker) Listen() net.Listener {
	l := &listener{accepted: make(chan net.Conn)}
	l.life, l.end = context.WithCancel(context.Background())
	go func() {
		defer l.end()
		for {
			conn, err := w.Conn(l.life)
			if err != nil {
				return
			}
			l.serve(conn, w.name)
		}
	}()
	return l
}

type listener struct {
	accepted chan net.Conn
	life     context.Context
	end      context.CancelFunc
}

// serve returns when the connection or the listener has ended.
func (l *listener) serve(conn *Conn, name string) {
	openings, err := conn.Subscribe(toWorker(name, "tunnel.open"), func(m *nats.Msg) {
		id := "tunnel." + string(m.Data)
		t, err := newTunnel(conn, toWorker(name, id), fromWorker(name, id))
		if err != nil {
			return
		}
		_ = conn.Publish(t.out+".piece", nil) // it accepts; on a closed connection the tunnel ends
		t.start()
		select {
		case l.accepted <- t:
		case <-l.life.Done():
			_ = t.Close() // it cannot fail
		}
	})
	if err == nil {
		defer func() { _ = openings.Unsubscribe() }() // the connection may have closed
	}
	select {
	case <-conn.Gone:
	case <-l.life.Done():
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "tunnel", Name: "hub"} }

// tunnel is one end of a pipe, which gives it deadlines and a Write that waits.
// The pipe's other end is copied to and from NATS.
type tunnel struct {
	net.Conn
	inner         net.Conn
	link          *Conn
	out           string
	pieces, reads *nats.Subscription
	unread        chan struct{}
	life          context.Context
	end           context.CancelFunc
}

func newTunnel(link *Conn, in, out string) (t *tunnel, err error) {
	t = &tunnel{link: link, out: out, unread: make(chan struct{}, tunnelWindow)}
	if t.pieces, err = link.SubscribeSync(in + ".piece"); err != nil {
		return nil, err
	}
	t.reads, err = link.Subscribe(in+".read", func(*nats.Msg) {
		select {
		case <-t.unread:
		default:
		}
	})
	if err != nil {
		return nil, errors.Join(err, t.pieces.Unsubscribe())
	}
	_ = t.pieces.SetPendingLimits(tunnelWindow+2, tunnelWindow*tunnelPiece) // these fail only on a closed connection
	_ = t.reads.SetPendingLimits(2*tunnelWindow, tunnelPiece)
	t.Conn, t.inner = net.Pipe()
	t.life, t.end = context.WithCancel(context.Background())
	go func() {
		select {
		case <-link.Gone:
			t.end()
		case <-t.life.Done():
		}
		_, _, _ = t.inner.Close(), t.pieces.Unsubscribe(), t.reads.Unsubscribe() // the connection may have closed
	}()
	return t, nil
}

func (t *tunnel) start() {
	go t.send()
	go t.receive()
}

// send takes no piece before there is room for it, so what Write has accepted goes out.
func (t *tunnel) send() {
	defer t.end()
	defer func() { _ = t.link.Publish(t.out+".piece", nil) }() // the connection may have closed
	for piece := make([]byte, tunnelPiece); ; {
		select {
		case t.unread <- struct{}{}:
		case <-t.life.Done():
			return
		}
		n, err := io.ReadAtLeast(t.inner, piece, 1)
		if err != nil || t.link.Publish(t.out+".piece", piece[:n]) != nil {
			return
		}
	}
}

func (t *tunnel) receive() {
	defer t.end()
	for {
		piece, err := t.pieces.NextMsgWithContext(t.life)
		if err != nil || len(piece.Data) == 0 {
			return
		}
		if _, err := t.inner.Write(piece.Data); err != nil || t.link.Publish(t.out+".read", nil) != nil {
			return
		}
	}
}

func (t *tunnel) Close() error {
	defer t.end()
	return t.Conn.Close()
}
