// Package cluster carries jobs from their owners to workers on other machines.
// It knows nothing of what a job says.
//
// Only the [Hub] speaks to JetStream, which holds the queue, times the leases and
// stores what is said. An [Owner] or a [Worker] asks the hub, over NATS, on subjects
// of its own. Each request can be repeated with no further effect, and is repeated
// until the hub answers or the caller's context ends. What a call has stored when
// it returns survives the death of any of the three.
package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// Protocol must be the same for a hub and all who join it. Raise it with any change
	// to the messages, or to the bodies that they carry, that an older side would misread.
	Protocol = "1"
	// Path is where on the hub's port the cluster is.
	Path = "/cluster"
	// MaxSlots is the most jobs that a worker may take at once.
	MaxSlots = 1024

	maxWorkers   = 1000
	maxNameBytes = 63
	maxKeyBytes  = 200
	maxHello     = 4 << 10
	// piece is the most of a body or a blob that goes in one message.
	piece   = 256 << 10
	maxBody = 256 << 20
	maxJob  = 4 << 30
	// strandedEvery is how often the hub looks for jobs that have no worker within reach.
	strandedEvery = 2 * time.Second
	// keep is how long a job that no owner asks about, or a worker that is away, is remembered.
	keep = 7 * 24 * time.Hour
)

var (
	// ErrEnded says that the owner has ended the job.
	ErrEnded = errors.New("the job has ended")
	// ErrSuperseded says that the hub has taken the job from this attempt.
	ErrSuperseded = errors.New("the job has gone to another worker")
	// ErrNoBlob says that nothing was put under a name.
	ErrNoBlob = errors.New("the job has no such file")
	// ErrAway says that a worker is not connected.
	ErrAway = errors.New("the worker is not connected; see 'tutti workers'")
	// ErrClosed says that this side has closed.
	ErrClosed = errors.New("the connection to the cluster is closed")
)

// Refusal is an error that trying again will not mend.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// WorkerInfo is what a worker announces, and what the hub knows of it.
type WorkerInfo struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels,omitempty"`
	// Dirs are the directories in which it offers sessions.
	Dirs      []string  `json:"dirs,omitempty"`
	Slots     int       `json:"slots"`
	Busy      int       `json:"busy"`
	OS        string    `json:"os"`
	Version   string    `json:"version"`
	Connected bool      `json:"connected"`
	Draining  bool      `json:"draining,omitempty"`
	Seen      time.Time `json:"seen,omitzero"`
}

// Has reports whether the worker takes jobs with a label. Its name is one.
func (w WorkerInfo) Has(label string) bool {
	return w.Name == label || slices.Contains(w.Labels, label)
}

// CheckName returns a worker's name or a label in lower case, if it is one.
func CheckName(name string) (string, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" || len(name) > maxNameBytes || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return "", refusef("%.80q cannot be a worker's name or label; use up to %d letters, digits, - and _", name, maxNameBytes)
	}
	return name, nil
}

// Check returns w with its name and labels in lower case, if it may be announced.
func (w WorkerInfo) Check() (_ WorkerInfo, err error) {
	if w.Name, err = CheckName(w.Name); err != nil {
		return w, err
	}
	w.Labels = slices.Clone(w.Labels)
	for i, label := range w.Labels {
		if w.Labels[i], err = CheckName(label); err != nil {
			return w, err
		}
	}
	slices.Sort(w.Labels)
	w.Labels = slices.Compact(w.Labels)
	if w.Slots < 0 || w.Slots > MaxSlots {
		return w, refusef("a worker cannot have %d slots; use 0 to %d", w.Slots, MaxSlots)
	}
	if len(pack(w, nil)) > maxHello {
		return w, refusef("a worker's labels and directories take over %d KiB; give fewer", maxHello>>10)
	}
	return w, nil
}

// Kind is what a report tells.
type Kind string

// Only Said and Live come from a worker, and have a body.
const (
	// Taken begins an attempt, and makes all earlier ones stale.
	Taken Kind = "taken"
	Said  Kind = "said"
	// Live is not stored, and may be lost.
	Live Kind = "live"
	// Released says that the job is back in the queue.
	Released Kind = "released"
	// Done says that no further attempt will be made.
	Done Kind = "done"
	// Stranded says that the attempt's worker is out of reach or, with no attempt, that no
	// worker could take the job. It is not stored, and is repeated while it holds.
	Stranded Kind = "stranded"
	// Reached follows the last Stranded, and may be lost.
	Reached Kind = "reached"
)

// Report is news of a job, for its owner.
type Report struct {
	// Seq grows, with gaps. It is 0 if the report is not stored.
	Seq     uint64
	Kind    Kind
	Worker  string
	Attempt int
	Body    []byte
}

// Order is what an owner tells whichever worker has its job.
type Order struct {
	Key  string
	Body []byte
}

// Takes reports whether a job with a label could go to the worker, now or when it has room.
func (w WorkerInfo) Takes(label string) bool {
	return w.Connected && !w.Draining && w.Slots > 0 && w.Has(label)
}

// State is where a job stands. Worker is empty unless one has it.
type State struct {
	Offered, Done bool
	Worker        string
	Attempt       int
}

// timing is the length of a lease, of which every other wait is a part.
type timing time.Duration

// beat is how often a worker speaks when it has nothing to say.
func (t timing) beat() time.Duration { return time.Duration(t) / 5 }

// tick is how late the hub may notice a lease that has run out, or a revoked token.
func (t timing) tick() time.Duration { return min(t.beat()/2, 500*time.Millisecond) }

// recent is the silence after which a worker gets no new job.
func (t timing) recent() time.Duration { return time.Duration(t) / 2 }

// rejoin is how long a healthy worker may take to come back when the hub does.
func (t timing) rejoin() time.Duration { return time.Duration(t) * 2 / 3 }
