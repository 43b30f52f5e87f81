package cluster

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func (s *site) tunnelTo(listener net.Listener) (near, far net.Conn) {
	s.t.Helper()
	near, err := s.hub.Load().Dial(s.ctx, "w")
	check(s.t, err)
	far, err = listener.Accept()
	check(s.t, err)
	for _, end := range []net.Conn{near, far} {
		check(s.t, end.SetDeadline(time.Now().Add(patience)))
	}
	return near, far
}

func TestATunnelHoldsItsWriterBackAndLosesNothing(t *testing.T) {
	s := newSite(t, time.Minute)
	listener := s.worker("w", 1).Listen()
	defer func() { check(t, listener.Close()) }()
	sent := make([]byte, 3*tunnelWindow*tunnelPiece+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for _, upwards := range []bool{false, true} {
		from, to := s.tunnelTo(listener)
		if upwards {
			from, to = to, from
		}
		check(t, from.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		n, err := from.Write(sent)
		if !errors.Is(err, os.ErrDeadlineExceeded) || n > tunnelWindow*tunnelPiece {
			t.Fatalf("with nobody reading, %d bytes were taken: %v", n, err)
		}
		check(t, from.SetWriteDeadline(time.Time{}))
		go func() {
			_, _ = from.Write(sent[n:])
			_ = from.Close()
		}()
		if got, err := io.ReadAll(to); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%d bytes of %d came, or others: %v", len(got), len(sent), err)
		}
	}
}

func TestATunnelEndsWithItsLinkAndTheNextOneOpens(t *testing.T) {
	s := newSite(t, time.Minute)
	worker := s.worker("w", 1)
	listener := worker.Listen()
	defer func() { check(t, listener.Close()) }()
	near, far := s.tunnelTo(listener)
	worker.cut()
	for _, end := range []net.Conn{near, far} {
		if _, err := end.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("a read after the cut gave %v", err)
		}
	}
	if _, err := s.hub.Load().Dial(s.ctx, "w"); !errors.Is(err, ErrAway) {
		t.Errorf("a call to a worker that is away gave %v", err)
	}
	worker.off.Store(false)
	_, err := s.owner.Await(s.ctx, "w")
	check(t, err)
	near, _ = s.tunnelTo(listener)
	check(t, near.Close())
}
