package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// broker is the embedded NATS server. It has no port: each connection is made in this process.
type broker struct {
	server *server.Server
	// conn is the hub's own, and may use any subject.
	conn *nats.Conn
	// passes has a *server.User for each secret, until that is used.
	passes sync.Map
}

// startBroker runs JetStream too if it has a folder for that.
func startBroker(dir string) (*broker, error) {
	b := &broker{}
	var err error
	b.server, err = server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, CustomClientAuthentication: b, AuthTimeout: dialWithin.Seconds(),
		MaxPayload: maxWorkers*maxHello + piece, MaxSubs: 1 << 16, WriteDeadline: answerWithin,
		JetStream: dir != "", StoreDir: dir, SyncInterval: 5 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	var log lastWords
	b.server.SetLogger(&log, false, false)
	b.server.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !b.server.ReadyForConnections(startWithin) {
		err = errors.New("it is not ready")
	} else {
		b.conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.TokenHandler(func() string { return b.pass(nil) }),
			nats.Timeout(dialWithin), nats.MaxReconnects(-1),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // the default prints
	}
	if err != nil {
		b.close()
		return nil, fmt.Errorf("cannot start the embedded NATS server: %w", err)
	}
	return b, nil
}

func (b *broker) pass(permissions *server.Permissions) (secret string) {
	secret = rand.Text()
	b.passes.Store(secret, &server.User{Permissions: permissions})
	return secret
}

// open returns a connection, and the secret with which it may use the subjects of a peer and hear some others.
func (b *broker) open(peer string, hears ...string) (conn net.Conn, secret string, err error) {
	if conn, err = b.server.InProcessConn(); err != nil {
		return nil, "", err
	}
	return conn, b.pass(&server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{fromWorker(peer, ">")}},
		Subscribe: &server.SubjectPermission{Allow: append(hears, toWorker(peer, ">"))},
	}), nil
}

// Check is how the server authenticates a client.
func (b *broker) Check(client server.ClientAuthentication) bool {
	user, found := b.passes.LoadAndDelete(client.GetOpts().Token)
	if found {
		client.RegisterUser(user.(*server.User))
	}
	return found
}

func (b *broker) close() {
	b.conn.Close()
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// lastWords is a logger that keeps only why the server could not start.
type lastWords struct{ fatal atomic.Pointer[string] }

func (l *lastWords) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
}
func (*lastWords) Errorf(string, ...any)  {}
func (*lastWords) Warnf(string, ...any)   {}
func (*lastWords) Noticef(string, ...any) {}
func (*lastWords) Debugf(string, ...any)  {}
func (*lastWords) Tracef(string, ...any)  {}
