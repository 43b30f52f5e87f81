package cli

import (
	"context"
	"errors"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/hub"
	"github.com/tutti/tutti/internal/view"
)

// serveOffer serves the sessions in a worker's directories until they have drained, which
// begins when draining is closed, or until ctx ends. What is unfinished goes on at the next start.
func serveOffer(ctx context.Context, w *tutti.Worker, opts tutti.SessionOptions, draining <-chan struct{}) (err error) {
	tunnels := w.Tunnels()
	defer func() { _ = tunnels.Close() }() // it cannot fail
	opts.Attended, opts.Questions = true, true
	h, err := w.Hub(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	cfg, err := h.Config()
	if err != nil {
		return err
	}
	if err := h.Claim(); err != nil {
		return err
	}
	offered := hub.Offer(h)
	if resumed, err := h.Recover(); err != nil {
		return err
	} else if resumed > 0 {
		opts.Warn("resumed " + view.Count(resumed, "session"))
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		defer end()
		select {
		case <-draining:
			h.Drain(cfg.Hub.Drain)
		case <-ctx.Done():
		}
	}()
	offered.Serve(ctx, tunnels)
	return nil
}
