package tutti

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/tutti/tutti/internal/cluster"
)

type (
	// WorkerInfo describes a machine that has joined a hub.
	WorkerInfo = cluster.WorkerInfo
	// JoinToken describes a token that lets workers join, and is good for nothing else.
	JoinToken = cluster.JoinToken
	// Endpoint is a way to a hub.
	Endpoint = cluster.Endpoint
)

// WorkersPath is where on a hub's port its workers connect.
const WorkersPath = cluster.Path

// ErrToken says that a hub does not take a worker's token.
const ErrToken = cluster.ErrToken

// refusal makes a UsageError of what the cluster will go on refusing.
func refusal(err error) error {
	if _, refused := errors.AsType[cluster.Refusal](err); refused {
		return usage(err)
	}
	return err
}

// ownerOnce is a connection that is made when first needed, and then shared.
type ownerOnce struct {
	mu    sync.Mutex
	owner *cluster.Owner
}

func (o *ownerOnce) get(connect func() (*cluster.Owner, error)) (_ *cluster.Owner, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.owner == nil || o.owner.Ended() {
		o.owner, err = connect()
	}
	return o.owner, refusal(err)
}

func (o *ownerOnce) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.owner != nil {
		o.owner.Close()
	}
}

// owner returns the side of the home's cluster that offers jobs. The hub must be
// running the first time; after that, calls wait for one that is away.
func (r *Runtime) owner(ctx context.Context) (*cluster.Owner, error) {
	if h := r.hub; h != nil && h.cluster != nil {
		return h.own.get(func() (*cluster.Owner, error) { return h.cluster.Owner(ctx) })
	}
	return r.dialled.get(func() (*cluster.Owner, error) { return cluster.Dial(ctx, r.ReachHub) })
}

// Workers lists by name the workers of the home's hub, those that are away too. The error may be ErrNoHub.
func (r *Runtime) Workers(ctx context.Context) ([]WorkerInfo, error) {
	if h := r.hub; h != nil && h.cluster != nil {
		return h.cluster.Workers()
	}
	if _, err := r.FindHub(); err != nil {
		return nil, err
	}
	owner, err := r.owner(ctx)
	if err != nil {
		return nil, err
	}
	return owner.Workers(ctx)
}

// NewJoinToken makes a token for any number of workers. Its secret cannot be read again.
func (r *Runtime) NewJoinToken(name string) (_ JoinToken, secret string, _ error) {
	made, secret, err := cluster.RosterOf(r.store).Invite(name)
	return made, secret, refusal(err)
}

// JoinTokens lists the home's join tokens, oldest first.
func (r *Runtime) JoinTokens() ([]JoinToken, error) { return cluster.RosterOf(r.store).Tokens() }

// RevokeJoinToken cuts a token's workers off within a second. Their jobs go to others.
func (r *Runtime) RevokeJoinToken(id string) error {
	return refusal(cluster.RosterOf(r.store).Revoke(id))
}

func (h *Hub) newCluster() *cluster.Hub {
	return cluster.NewHub(cluster.HubOptions{
		Store: h.runtime.store, Dir: filepath.Join(h.runtime.places.State, "cluster"), Lease: h.limits.Lease, Warn: h.defaults.Warn,
		URLs: h.limits.NATS.URLs, Credentials: h.limits.NATS.Credentials, Replicas: h.limits.NATS.Replicas,
	})
}

// AcceptWorker serves a request for WorkersPath to the home's hub, until its connection
// ends. It comes with the hub's own token, or else with a secret that must be a join
// token, or the error is ErrToken. If there is an error, nothing has been written.
func (h *Hub) AcceptWorker(w http.ResponseWriter, r *http.Request, hubToken bool, secret string) error {
	id, valid, err := cluster.RosterOf(h.runtime.store).Identify(secret)
	if err != nil {
		return err
	} else if !valid && !hubToken {
		return ErrToken
	}
	return refusal(h.cluster.Accept(w, r, id))
}

// JobsWaiting counts the jobs of the home's hub that wait for a worker.
func (h *Hub) JobsWaiting() int { return h.cluster.Waiting() }
