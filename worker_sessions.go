package tutti

import (
	"context"
	"net"

	"github.com/tutti/tutti/internal/cluster"
)

// ErrWorkerAway says that a worker is not connected, or serves no sessions.
var ErrWorkerAway = cluster.ErrAway

// IsWorkerName reports whether a worker could be listed under name.
func IsWorkerName(name string) bool {
	checked, err := cluster.CheckName(name)
	return err == nil && checked == name
}

// DialWorker connects the home's hub to the Tunnels of one of its workers. The error may be ErrWorkerAway.
func (h *Hub) DialWorker(ctx context.Context, name string) (net.Conn, error) {
	return h.cluster.Dial(ctx, name)
}

// Tunnels accepts connections from the worker's hub, and from nobody else. Call it once.
func (w *Worker) Tunnels() net.Listener { return w.link.Listen() }

// Hub returns one for the sessions in the worker's Dirs, of which it must have some. Claim it, as any other.
func (w *Worker) Hub(defaults SessionOptions) (*Hub, error) {
	first, err := w.runtime.In(w.opts.Dirs[0])
	if err != nil {
		return nil, err
	}
	return first.Hub(HubOptions{Session: defaults, Offer: &Offer{Worker: w.name, Dirs: w.opts.Dirs}}), nil
}
