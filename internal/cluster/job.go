package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
)

// job is what the hub knows of one. It can all be read again from JetStream.
type job struct {
	id string
	// turn is held for each change, in JetStream and then here.
	turn  sync.Mutex
	ended bool
	size  int64

	// A change to these takes the exchange's mu as well.
	label string
	// queued is its Seq in the queue, while it is there.
	queued   uint64
	done     bool
	attempts []*attempt
	current  *attempt
	// recorded counts the reports of the hub itself.
	recorded int
	// asked is when an owner last did. Only mu guards it.
	asked time.Time
	// stranded says that its owner may have been told so. Only tend uses it.
	stranded bool
}

// attempt is stored in the report that begins it.
type attempt struct {
	Worker  string
	Number  int
	Process string `json:",omitempty"`
	Lease   string `json:",omitempty"`
	// Ack is the subject on which JetStream hears about this delivery.
	Ack string `json:",omitempty"`

	heard time.Time
}

func (a *attempt) by(m *member) bool { return a.Worker == m.Name && a.Process == m.process }

func (a *attempt) signature() *attempt { return &attempt{Worker: a.Worker, Number: a.Number} }

func (j *job) grant(a *attempt) grant { return grant{j.id, a.Lease, a.Number} }

// attempt returns nil unless the lease is or was the worker's.
func (j *job) attempt(m *member, lease string) *attempt {
	for _, a := range j.attempts {
		if a.Lease == lease && a.by(m) {
			return a
		}
	}
	return nil
}

// apply takes in one of the hub's own reports.
func (j *job) apply(e entry) {
	j.recorded++
	j.current, j.done = nil, e.Kind == Done
	if e.Kind == Taken {
		j.attempts, j.current = append(j.attempts, e.By), e.By
	}
}

// begun is the lane of the one entry that each stored job has, by which load finds it.
const begun = "begun"

func (x *exchange) load(ctx context.Context) error {
	s := x.storage
	for m, err := range scan(ctx, s.log, s.subject("log", "*", begun, ">")) {
		if err != nil {
			return err
		}
		id, _ := jobOf(m.Subject)
		x.jobs[id] = &job{id: id, size: 1, asked: m.Time, stranded: true}
		if last, err := s.log.GetLastMsgForSubject(ctx, s.subject("log", token(id), ">")); err == nil {
			x.jobs[id].asked = last.Time
		}
	}
	for m, err := range scan(ctx, s.queue, s.subject("queue", ">")) {
		if err != nil {
			return err
		}
		if id, label := jobOf(m.Subject); x.jobs[id] != nil {
			x.jobs[id].label, x.jobs[id].queued = label, m.Sequence
		}
	}
	for m, err := range scan(ctx, s.log, s.subject("log", "*", reports, "0", "*")) {
		e, err := entryOf(m, err)
		if err != nil {
			return err
		}
		if id, _ := jobOf(m.Subject); x.jobs[id] != nil {
			x.jobs[id].apply(e)
		}
	}
	return nil
}

// hold returns a job with its turn held. If there is none it makes one, or else returns nil.
func (x *exchange) hold(id string, create bool) *job {
	for {
		x.mu.Lock()
		j := x.jobs[id]
		if j == nil && create {
			j = &job{id: id, asked: time.Now()}
			x.jobs[id] = j
		}
		x.mu.Unlock()
		if j == nil {
			return nil
		}
		if j.turn.Lock(); !j.ended {
			return j
		}
		j.turn.Unlock()
	}
}

// charge counts bytes that are about to be stored. Before a job's first, it sees to it that a restart finds the job.
func (x *exchange) charge(ctx context.Context, j *job, bytes int) error {
	const overhead = 512
	if j.size+int64(bytes) > maxJob {
		return refusef("the job has sent over %d GiB, which is the limit; keep large files out of it", maxJob>>30)
	}
	if j.size == 0 {
		if _, err := x.notes.Add(jobsNote, ""); err != nil {
			return err
		}
		if _, err := x.storage.add(ctx, place{job: j.id, lane: begun}, entry{}); err != nil {
			return err
		}
	}
	j.size += int64(bytes) + overhead
	return nil
}

func (x *exchange) offer(ctx context.Context, j *job, label string) error {
	label, err := CheckName(label)
	if err != nil || j.queued > 0 || j.done {
		return err
	}
	if err := x.charge(ctx, j, 0); err != nil {
		return err
	}
	seq, err := x.storage.enqueue(ctx, j.id, label)
	x.mu.Lock()
	defer x.mu.Unlock()
	j.label, j.queued = label, seq
	x.changed.raise()
	return err
}

// record stores one of the hub's own reports, under the number of such reports
// before it. If an earlier try was stored unanswered, that one holds.
func (x *exchange) record(ctx context.Context, j *job, e entry) error {
	at := place{job: j.id, lane: reports, key: strconv.Itoa(j.recorded)}
	if _, err := x.storage.add(ctx, at, e); err != nil {
		return err
	}
	e, err := x.storage.read(ctx, at)
	if err != nil || e.Seq == 0 {
		return cmp.Or(err, errors.New("JetStream does not yet show what it has stored"))
	}
	x.mu.Lock()
	earlier := j.current
	if j.apply(e); j.current != nil {
		j.current.heard = time.Now()
	}
	x.mu.Unlock()
	x.announce(newsOf(j.id), entry{Seq: e.Seq})
	for _, a := range []*attempt{earlier, j.current} {
		if a != nil {
			x.wake(a.Worker)
		}
	}
	return nil
}

func (x *exchange) announce(subject string, e entry) {
	_ = x.broker.conn.Publish(subject, pack(e, e.body)) // readers catch up on what is stored
}

// settle ends an attempt as Done or Released. It may be repeated.
func (x *exchange) settle(ctx context.Context, j *job, a *attempt, how Kind, delay time.Duration) error {
	if j.current == a {
		if err := x.record(ctx, j, entry{Kind: how, By: a.signature()}); err != nil {
			return err
		}
	}
	defer x.changed.raise()
	switch {
	case j.done:
		return x.dequeue(ctx, j)
	case j.current != nil:
		return ErrSuperseded
	}
	x.storage.requeue(ctx, a.Ack, delay)
	return nil
}

func (x *exchange) dequeue(ctx context.Context, j *job) error {
	if err := x.storage.dequeue(ctx, j.id); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	j.queued = 0
	return nil
}

func (x *exchange) allJobs() []*job {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Values(x.jobs))
}

// releaseAll does not wait for the leases of some attempts to run out.
func (x *exchange) releaseAll(chosen func(*attempt) bool) {
	for _, j := range x.allJobs() {
		j.turn.Lock()
		if !j.ended && j.current != nil && chosen(j.current) {
			ctx, cancel := x.step()
			x.complain("taking a job back", x.settle(ctx, j, j.current, Released, 0))
			cancel()
		}
		j.turn.Unlock()
	}
}

func (x *exchange) remove(ctx context.Context, j *job) error {
	if err := x.dequeue(ctx, j); err != nil {
		return err
	}
	if err := x.storage.purge(ctx, j.id); err != nil {
		return err
	}
	if j.ended = true; j.current != nil {
		defer x.wake(j.current.Worker)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.jobs, j.id)
	x.changed.raise()
	if len(x.jobs) > 0 {
		return nil
	}
	_, err := x.notes.Delete(jobsNote) // under mu, so that it is not a new job's
	return err
}

// sweep ends the jobs that their owners have forgotten, and keeps the roster from forgetting who is here.
func (x *exchange) sweep() {
	for _, j := range x.allJobs() {
		j.turn.Lock()
		x.mu.Lock()
		old := time.Since(j.asked) > cmp.Or(x.opts.Keep, keep)
		x.mu.Unlock()
		if old && !j.ended {
			ctx, cancel := x.step()
			x.complain("deleting an old job", x.remove(ctx, j))
			cancel()
		}
		j.turn.Unlock()
	}
	x.joining.Lock()
	defer x.joining.Unlock()
	x.mu.Lock()
	members := slices.Collect(maps.Values(x.members))
	x.mu.Unlock()
	for _, m := range members {
		if m.connected() {
			x.complain("noting that a worker is here", x.roster.enrol(m.enrolment))
		}
	}
}
