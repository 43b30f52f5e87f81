package cluster

import (
	"context"
	"io"
	"iter"

	"github.com/nats-io/nats.go"
)

// arrivals is where owners hear that a worker has joined.
const arrivals = "news.workers"

// Owner offers jobs. It is safe for concurrent use.
type Owner struct{ link *link }

// Dial connects to a hub in another process, with the hub's own token.
func Dial(ctx context.Context, find Finder) (*Owner, error) { return newOwner(ctx, find.dialer(nil)) }

func newOwner(ctx context.Context, dial dialer) (*Owner, error) {
	first, err := connect(ctx, dial)
	if err != nil {
		return nil, err
	}
	o := &Owner{newLink(maxRequests / 4)}
	o.link.keep(first, dial, func(conn *Conn) { <-conn.Gone }, func(error) {})
	return o, nil
}

// Close leaves the jobs as they are.
func (o *Owner) Close() { o.link.close() }

// Ended reports whether it has closed or been refused, so that every call fails.
func (o *Owner) Ended() bool { return o.link.life.Err() != nil }

// Workers lists the workers by name, those that are away too.
func (o *Owner) Workers(ctx context.Context) ([]WorkerInfo, error) {
	a, err := o.link.ask(ctx, request{Op: opWorkers})
	return a.Workers, err
}

// Await waits until a worker that takes jobs with a label is connected. It may be busy.
func (o *Owner) Await(ctx context.Context, label string) (found WorkerInfo, err error) {
	label, err = CheckName(label)
	for err == nil && found.Name == "" {
		found, err = o.look(ctx, label)
	}
	return found, err
}

// look returns a worker with the label, or none when it is time to look again.
func (o *Owner) look(ctx context.Context, label string) (WorkerInfo, error) {
	conn, err := o.link.Conn(ctx)
	if err != nil {
		return WorkerInfo{}, err
	}
	arrived := newSignal()
	if subscription, err := conn.Subscribe(arrivals, func(*nats.Msg) { arrived.raise() }); err == nil { // or it has gone
		defer func() { _ = subscription.Unsubscribe() }()
	}
	workers, err := o.Workers(ctx)
	if err != nil {
		return WorkerInfo{}, err
	}
	for _, w := range workers {
		if w.Takes(label) {
			return w, nil
		}
	}
	select {
	case <-arrived:
	case <-conn.Gone:
	case <-ctx.Done():
	}
	return WorkerInfo{}, context.Cause(ctx)
}

// Job is the owner's side of a job.
type Job struct{ talk }

// Job returns the job with an id, whether or not anything is stored of it.
func (o *Owner) Job(id string) *Job { return &Job{talk{o.link, grant{Job: id}}} }

// Offer queues the job for a worker with a label, unless it has been offered before.
func (j *Job) Offer(ctx context.Context, label string) error {
	_, err := j.ask(ctx, request{Op: opOffer, Label: label})
	return err
}

// State returns where the job stands.
func (j *Job) State(ctx context.Context) (State, error) {
	a, err := j.ask(ctx, request{Op: opState})
	return a.State, err
}

// Order adds to what each attempt is told, unless an order has that key.
func (j *Job) Order(ctx context.Context, key string, body []byte) error {
	if len(key) > maxKeyBytes {
		return errLongKey
	}
	return j.say(ctx, key, body)
}

// Reports yields the reports after a Seq, and then those that come, until ctx ends.
// An attempt that is stale can still report.
func (j *Job) Reports(ctx context.Context, after uint64) iter.Seq2[Report, error] {
	return func(yield func(Report, error) bool) {
		for e, err := range j.hear(ctx, newsOf(j.Job), after) {
			r := Report{Seq: e.Seq, Kind: e.Kind, Body: e.body}
			if e.By != nil {
				r.Worker, r.Attempt = e.By.Worker, e.By.Number
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// Get reads a blob that an attempt has put.
func (j *Job) Get(ctx context.Context, attempt int, name string) (io.ReadCloser, error) {
	return j.get(ctx, attempt, name)
}

// End withdraws the job, ends any lease on it, and deletes all that is stored of it.
func (j *Job) End(ctx context.Context) error {
	_, err := j.ask(ctx, request{Op: opEnd})
	return err
}
