package hub

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// visitor is a device that has made a request since the hub started.
type visitor struct {
	Device
	requests *rate.Limiter
	// valid ends when the device is revoked, and its requests with it.
	valid  context.Context
	revoke context.CancelFunc
}

// present holds a *visitor for each, by the hash of its token.
type present struct{ sync.Map }

func (s *Server) newLimiter() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(s.cfg.Hub.Rate), s.cfg.Hub.Rate*burstSeconds)
}

func (s *Server) newVisitor(device Device) *visitor {
	v := &visitor{Device: device, requests: s.newLimiter()}
	v.valid, v.revoke = context.WithCancel(context.Background())
	return v
}

// visit asks the store each time, since another process may have revoked the device.
func (s *Server) visit(key string) (*visitor, error) {
	c, found, err := s.devices.paired.Get(key)
	if found && time.Since(c.Seen) > time.Minute {
		c.Seen = time.Now()
		found, err = s.devices.paired.Replace(key, c)
	}
	if !found || err != nil {
		return nil, err
	}
	v, _ := s.present.LoadOrStore(key, s.newVisitor(c.Device))
	return v.(*visitor), nil
}

// watchDevices ends the open streams of revoked devices within a second.
func (s *Server) watchDevices(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for key, v := range s.present.Range {
			if _, found, err := s.devices.paired.Get(key.(string)); !found && err == nil {
				s.present.Delete(key)
				v.(*visitor).revoke()
				s.roster.askAgain()
			}
		}
	}
}
