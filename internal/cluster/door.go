package cluster

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// Accept serves a request for Path until its connection ends. The caller has checked
// its credential: joinToken is the ID of one, or empty for the hub's own token. If
// there is an error, nothing has been written.
func (h *Hub) Accept(w http.ResponseWriter, r *http.Request, joinToken string) error {
	if theirs := r.Header.Get(protocolHeader); theirs != Protocol {
		return refusef("the hub speaks version %s of the workers' protocol, and this tutti version %.20q; install the same release on both", Protocol, theirs)
	}
	x, err := h.start(r.Context())
	if err != nil {
		return err
	}
	var p *peer
	if header := r.Header.Get(helloHeader); header == "" && joinToken == "" {
		p, err = x.admit(nil)
	} else {
		var worker hello
		if fromHeader(header, &worker) != nil || worker.Process == "" || len(worker.Process) > maxNameBytes {
			return refusef("a join token is only for 'tutti worker'")
		}
		p, err = x.join(r.Context(), worker, joinToken)
	}
	if err != nil {
		return err
	}
	defer p.end()
	w.Header().Set(welcomeHeader, toHeader(p.welcome))
	if socket, err := websocket.Accept(w, r, nil); err == nil { // or it has answered
		splice(r.Context(), p, streamOf(socket))
	}
	return nil
}

func splice(ctx context.Context, p *peer, remote net.Conn) {
	defer context.AfterFunc(ctx, p.end)()
	context.AfterFunc(p.life, func() { _ = remote.Close() })
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		defer p.end()
		_, _ = io.Copy(remote, p) // either end may break, and that is all
	}()
	_, _ = io.Copy(p, remote)
	p.end()
	<-sent
}

// peer is the hub's end of one connection, an owner's or a worker's.
type peer struct {
	net.Conn
	welcome
	// member is nil for an owner.
	member *member
	life   context.Context
	end    context.CancelFunc
}

func (p *peer) Close() error {
	p.end()
	return p.Conn.Close()
}

// admit makes a connection for a worker, or with nil for an owner, and answers what is asked on it.
func (x *exchange) admit(m *member) (p *peer, err error) {
	p = &peer{member: m, welcome: welcome{Peer: "OWNER" + rand.Text(), Lease: x.timing}} // no worker's name has capitals
	hears := []string{"news.>"}
	if m != nil {
		p.Peer, hears = m.Name, nil
	}
	if p.Conn, p.Secret, err = x.broker.open(p.Peer, hears...); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(x.life)
	context.AfterFunc(p.life, func() {
		_ = p.Conn.Close() // a pipe
		x.broker.passes.Delete(p.Secret)
	})
	if err := x.listen(p); err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

// join admits a worker, in place of any earlier connection under its name.
func (x *exchange) join(ctx context.Context, worker hello, joinToken string) (_ *peer, err error) {
	if worker.WorkerInfo, err = worker.Check(); err != nil {
		return nil, err
	}
	m := &member{enrolment: enrolment{worker.WorkerInfo, joinToken}, process: worker.Process, beaten: newSignal()}
	if err := x.roster.allows(m.enrolment); err != nil {
		return nil, err
	}
	earlier := x.member(m.Name)
	if earlier != nil && earlier.process != m.process && x.answers(ctx, earlier) {
		return nil, refusef("a worker named %s is connected already; choose another name with --name", m.Name)
	}
	x.joining.Lock()
	defer x.joining.Unlock()
	if err := x.roster.allows(m.enrolment); err != nil { // again, now that nobody else can join
		return nil, err
	}
	if x.member(m.Name) != earlier || ctx.Err() != nil {
		return nil, ErrAway
	}
	if err := x.roster.enrol(m.enrolment); err != nil {
		return nil, err
	}
	if earlier != nil {
		earlier.peer.end()
	}
	if m.peer, err = x.admit(m); err != nil {
		return nil, err
	}
	x.mu.Lock()
	x.members[m.Name] = m
	x.mu.Unlock()
	x.spawn(func() { x.watch(m) })
	return m.peer, nil
}

// answers reports whether a worker is alive. One whose machine has lost power still seems connected.
func (x *exchange) answers(ctx context.Context, m *member) bool {
	select {
	case <-m.beaten:
	default:
	}
	x.wake(m.Name)
	select {
	case <-m.beaten:
		return true
	case <-m.peer.life.Done():
	case <-time.After(min(x.recent(), dialWithin/2)):
	case <-ctx.Done():
	}
	return false
}
