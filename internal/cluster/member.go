package cluster

import (
	"slices"
	"time"
)

// member is a worker, as of its latest connection.
type member struct {
	enrolment
	process string
	peer    *peer
	beaten  signal

	// The exchange's mu guards these.
	held     []grant
	resting  int
	draining bool
	// heard is its last beat, and steady the first since a gap.
	heard, steady time.Time
}

func (m *member) connected() bool { return m.peer.life.Err() == nil }

func (x *exchange) member(name string) *member {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.members[name]
}

// wake has a worker beat now. If that is lost, it will soon anyway.
func (x *exchange) wake(name string) { _ = x.broker.conn.Publish(toWorker(name, "wake"), nil) }

// inTouch and busy need mu.
func (x *exchange) inTouch(m *member) bool { return m.connected() && time.Since(m.heard) < x.recent() }

// busy counts by worker the leases that it has, or has not yet let go of, less those that rest.
func (x *exchange) busy() map[string]int {
	busy := map[string]int{}
	for name, m := range x.members {
		if m.connected() {
			busy[name] = max(len(m.held)-m.resting, 0)
		}
	}
	for _, j := range x.jobs {
		if a := j.current; a != nil {
			if m := x.members[a.Worker]; m == nil || !m.connected() || !slices.Contains(m.held, j.grant(a)) {
				busy[a.Worker]++
			}
		}
	}
	return busy
}

// describe adds to what the roster says of workers.
func (x *exchange) describe(workers []WorkerInfo) {
	x.mu.Lock()
	defer x.mu.Unlock()
	busy := x.busy()
	for i := range workers {
		w := &workers[i]
		w.Busy = busy[w.Name]
		if m := x.members[w.Name]; m != nil && !m.heard.IsZero() {
			w.Connected, w.Seen = x.inTouch(m), m.heard
			w.Draining = w.Connected && m.draining
		}
	}
}

// onBeat extends a worker's leases, and tells it which they are.
func (x *exchange) onBeat(m *member, r request) (a answer) {
	x.mu.Lock()
	now, back := time.Now(), !x.inTouch(m)
	if back {
		m.steady = now
	}
	if back || !slices.Equal(r.Held, m.held) || r.Resting != m.resting {
		x.changed.raise()
	}
	m.heard, m.held, m.resting, m.draining = now, r.Held[:min(len(r.Held), 2*MaxSlots)], min(max(r.Resting, 0), MaxSlots), m.draining || r.Draining
	var acks []string
	for _, j := range x.jobs {
		if held := j.current; held != nil && held.by(m) {
			held.heard, acks, a.Granted = now, append(acks, held.Ack), append(a.Granted, j.grant(held))
		}
	}
	for _, g := range m.held {
		if j := x.jobs[g.Job]; j == nil || j.attempt(m, g.Lease) == nil {
			a.Ended = append(a.Ended, g.Lease)
		}
	}
	x.mu.Unlock()
	m.beaten.raise()
	x.spawn(func() { // a NATS cluster that is slow must not delay the answer
		for _, ack := range acks {
			x.storage.extend(ack)
		}
	})
	if back {
		_ = x.broker.conn.Publish(arrivals, nil) // the hub is closing
	}
	return a
}

// watch frees the jobs that an earlier process of a worker had, and notes when it goes.
func (x *exchange) watch(m *member) {
	x.releaseAll(func(a *attempt) bool { return a.Worker == m.Name && !a.by(m) })
	<-m.peer.life.Done()
	x.joining.Lock()
	defer x.joining.Unlock()
	if x.member(m.Name) == m {
		x.complain("noting that a worker has gone", x.roster.enrol(m.enrolment))
	}
}

// tend cuts off revoked workers, tells of stranded jobs, and clears away what is old.
func (x *exchange) tend() {
	x.sweep()
	for often, regularly, seldom := time.Tick(x.tick()), time.Tick(strandedEvery), time.Tick(time.Hour); ; {
		select {
		case <-x.life.Done():
			return
		case <-often:
			x.expel()
		case <-regularly:
			for id, e := range x.strandings() {
				x.announce(newsOf(id), e)
			}
		case <-seldom:
			x.sweep()
		}
	}
}

// strandings returns, by job, what to tell the owners, so that none has to ask.
func (x *exchange) strandings() map[string]entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	taken := map[string]bool{}
	for name, m := range x.members {
		if x.inTouch(m) && !m.draining && m.Slots > 0 {
			for _, label := range append([]string{name}, m.Labels...) {
				taken[label] = true
			}
		}
	}
	news := map[string]entry{}
	for id, j := range x.jobs {
		e, stranded := entry{Kind: Reached}, j.queued > 0 && !j.done && !taken[j.label]
		if j.current != nil {
			m := x.members[j.current.Worker]
			e.By, stranded = j.current.signature(), m == nil || !x.inTouch(m)
		}
		if stranded {
			e.Kind = Stranded
		}
		if stranded || j.stranded {
			news[id], j.stranded = e, stranded
		}
	}
	return news
}

func (x *exchange) expel() {
	x.joining.Lock() // or a worker could join with a token that is newer than the list
	valid, err := x.roster.valid()
	if x.complain("reading the join tokens", err); err != nil {
		x.joining.Unlock()
		return
	}
	x.mu.Lock()
	expelled := map[string]bool{}
	for name, m := range x.members {
		if !valid(m.Token) {
			m.peer.end()
			expelled[m.process] = true
			delete(x.members, name)
		}
	}
	x.mu.Unlock()
	x.joining.Unlock()
	if len(expelled) > 0 {
		x.spawn(func() { x.releaseAll(func(a *attempt) bool { return expelled[a.Process] }) })
	}
}
