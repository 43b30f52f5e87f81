//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/cluster"
	"github.com/tutti/tutti/rig/standin"
)

// mishap is a job that has changed a file on the worker "first", and waits there for its last reply.
type mishap struct {
	*world
	hub   *served
	cable *cable
	first *machine
}

// answer lets the model reply to a worker.
func (m *mishap) answer(worker string) { m.mark("answer " + worker) }

func (m *mishap) second() { m.hub.worker("second", "--label", "linux") }

// takenOver starts a second worker, and returns once that has got as far as the first.
func (m *mishap) takenOver() {
	m.second()
	m.await(marked("changed by second"))
}

func (m *mishap) firstIsBackAndIdle() {
	m.hub.awaitWorker("first", func(info tutti.WorkerInfo) bool { return info.Connected && info.Busy == 0 })
}

type misfortune struct {
	name string
	// lease is long where the test must not wait for one to run out, or empty for the default.
	lease string
	// inHub says that the owner is the hub's session, and not a 'tutti run'.
	inHub bool
	// strike returns the worker whose result counts.
	strike func(*mishap) string
}

var misfortunes = []misfortune{
	{"a worker is killed", "3s", false, func(m *mishap) string {
		m.first.crash()
		m.takenOver()
		return "second"
	}},
	{"the hub is killed with the owner", "10m", true, func(m *mishap) string {
		m.second()
		m.hub.crash()
		m.answer("first")
		m.hub.restart()
		return "first"
	}},
	{"the link is cut and healed", "3s", false, func(m *mishap) string {
		m.cable.cut()
		m.answer("first")
		m.await(m.first.said("is lost", 1))
		m.cable.heal()
		return "first"
	}},
	{"a frozen worker comes back with a stale result", "3s", true, func(m *mishap) string {
		m.first.freeze()
		m.answer("first")
		m.takenOver()
		m.first.thaw()
		m.firstIsBackAndIdle()
		return "second"
	}},
}

func TestEachResultAndChangeArrivesOnce(t *testing.T) {
	t.Parallel()
	for _, tc := range append([]misfortune{
		{"the hub is killed without the owner", "10m", false, misfortunes[1].strike},
		{"a worker that was cut off comes back with a stale result", "3s", false, func(m *mishap) string {
			m.cable.cut()
			m.answer("first")
			m.takenOver()
			m.cable.heal()
			m.firstIsBackAndIdle()
			return "second"
		}},
		{"a worker is killed under the default lease", "", false, func(m *mishap) string {
			m.first.crash()
			killed := time.Now()
			m.takenOver()
			atMost(m.t, "seconds until another has the job", int(time.Since(killed).Seconds()), 29)
			return "second"
		}},
		{"a worker drains", "10m", false, func(m *mishap) string {
			m.first.signal(syscall.SIGTERM)
			m.hub.awaitWorker("first", func(info tutti.WorkerInfo) bool { return info.Draining })
			m.answer("first")
			m.first.exits(0)
			return "first"
		}},
		{"a worker gets two signals", "10m", false, func(m *mishap) string {
			m.first.signal(syscall.SIGTERM)
			m.await(m.first.said("a second signal", 1))
			m.first.signal(syscall.SIGTERM).exits(0)
			m.takenOver()
			return "second"
		}},
	}, misfortunes...) {
		t.Run(tc.name, func(t *testing.T) { tc.befalls(newWorld(t), nil) })
	}
}

func TestEachResultAndChangeArrivesOnceThoughANATSServerIsLost(t *testing.T) {
	t.Parallel()
	for _, tc := range misfortunes {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			tc.befalls(w, w.natsCluster())
		})
	}
}

func (tc misfortune) befalls(w *world, outside *natsCluster) {
	t := w.t
	var settings []string
	if tc.lease != "" {
		settings = append(settings, "hub.lease: "+tc.lease)
	}
	if outside != nil {
		settings = append(settings, "hub.nats: "+outside.setting())
	}
	w.configure(settings...)
	w.play(
		agent("LEAD", do(spawn("WORK", "on", "linux")), say("waiting"), say("all done")),
		improvised("WORK", func(req *standin.Request) standin.Step {
			if len(results(req)) == 0 {
				return do(bash(`echo "$MACHINE" | tee -a notes.txt`))
			}
			worker := strings.Fields(results(req)[0])[0]
			w.mark("changed by " + worker)
			return w.after(marked("answer "+worker), say("the result of "+worker))
		}),
	)
	m := &mishap{world: w, hub: w.serve()}
	m.cable, m.first = m.hub.cable(), m.hub.machine("first", "--label", "linux")
	m.first.url = m.cable.url
	m.first.join()
	var finish func()
	if tc.inHub {
		id := m.hub.begin("LEAD")
		finish = func() { equal(t, "the turn", m.hub.next(id, 0, chat.TurnEnded).Outcome.Status, tutti.Done) }
	} else {
		run := w.start("LEAD")
		finish = func() { run.exits(0) }
	}
	w.await(marked("changed by first"))
	if outside != nil {
		outside.leader("log").crash()
	}

	winner := tc.strike(m)
	m.answer(winner)
	finish()
	once(t, heard(w.last("LEAD")), "the result of ", "the result of "+winner)
	equal(t, "the file", w.read("notes.txt"), "the notes\n"+winner+"\n")
	if winner == "first" {
		equal(t, "requests of the agent", len(w.requests("WORK")), 2)
	}
	m.hub.measures("tutti_worker_jobs_running 0")
}

// A real worker that comes back mostly learns that it is stale before it has sent its result.
func TestAStaleResultThatArrivesFirstIsIgnored(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(spawn("WORK", "on", "linux", "wait", true)), say("all done")))
	hub := w.serve()
	run := w.start("LEAD")
	take := func(name string) (*cluster.Worker, *cluster.Lease) {
		worker := cluster.Join(func() (cluster.Endpoint, error) {
			return cluster.Endpoint{URL: hub.url, Token: hub.token, Client: hub.client}, nil
		}, cluster.WorkerInfo{Name: name, Labels: []string{"linux"}, Slots: 1}, func(error) {})
		t.Cleanup(worker.Close)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		lease, err := worker.Take(ctx)
		must(t, err)
		return worker, lease
	}
	first, stale := take("first")
	first.Drain()
	must(t, stale.Release(t.Context()))
	_, current := take("second")
	for _, lease := range []*cluster.Lease{stale, current} {
		must(t, lease.Report(t.Context(), fmt.Appendf(nil, `{"Result":{"Outcome":{"status":"done","text":"the result of attempt %d"}}}`, lease.Attempt)))
	}
	run.exits(0)
	once(t, heard(w.last("LEAD")), "the result of ", "the result of attempt 2")
}

func TestFilesPastAMessagesSizeTravelAndTheTokenDoesNot(t *testing.T) {
	w := newWorld(t)
	w.configure("hub.nats: " + w.natsCluster().setting()) // whose limit is 1 MiB; the embedded server's is higher
	big := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(big)
	w.write("big.bin", string(big))
	w.play(
		agent("LEAD", do(spawn("WORK", "on", "far", "wait", true)), say("all done")),
		agent("WORK", do(bash(`tr '\000-\377' '\001-\377\000' <big.bin >next.bin; env; cat /proc/$PPID/environ`)), say("shifted")),
	)
	w.env["LC_ALL"] = "C"
	hub := w.serve()
	m := hub.machine("far")
	m.token, _, _ = w.joinToken()
	m.join()
	w.run("LEAD")
	for i := range big {
		big[i]++
	}
	equal(t, "the file is whole", w.read("next.bin") == string(big), true)
	has(t, heard(w.last("WORK")), "MACHINE=far")
	lacks(t, heard(w.last("WORK")), m.token, "TUTTI_TOKEN")
}
