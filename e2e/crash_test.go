//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

var seeds = flag.Uint64("seeds", 3, "how many runs the crash test makes")

// member is an agent of the tree that is crashed, with all its children's tasks.
type member struct {
	name     string
	children []string
}

var crashTree = []member{
	{"LEAD", []string{"ALTO", "BASS", "CELLO"}},
	{"ALTO", []string{"DRUM", "FLUTE"}}, {"BASS", []string{"GONG"}}, {"GONG", []string{"HARP"}},
	{name: "CELLO"}, {name: "DRUM"}, {name: "FLUTE"}, {name: "HARP"},
}

// script waits for the first child by its call, and for the rest either with
// the jobs tool or by parking. Every effect leaves a line that must not repeat.
func (m member) script(rng *rand.Rand) standin.Conversation {
	command := func(name string) string {
		return fmt.Sprintf("echo %s >>%s.runs; sleep 0.0%d; echo %[1]s-of-%[2]s''-ended", name, m.name, rng.IntN(4))
	}
	first := []standin.Call{background(command("job"))}
	for i, child := range m.children {
		first = append(first, spawn(child, "wait", i == 0))
	}
	steps := []standin.Step{
		do(first...),
		do(read(m.name+".txt"), call("grep", "pattern", "END"), edit(m.name+".txt", "END", "edited\nEND"), bash(command("call"))),
	}
	if rng.IntN(2) == 0 {
		steps = append(steps, do(jobs("wait")))
	}
	steps = append(steps, say(m.name+" reports."))
	for i := range steps {
		steps[i].Thinking, steps[i].Chunks, steps[i].DelayMS = "Let me think.", 2, rng.IntN(5)
	}
	return agent(m.name, steps...)
}

func TestKillingTheBinaryAtRandomMomentsLosesAndRepeatsNothing(t *testing.T) {
	for seed := range *seeds {
		model := []string{claude, gpt, local}[seed%3]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, rng := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			w.configure("model: "+model, "jobs.wave: 5ms", fmt.Sprint("max_agents: ", 1+rng.IntN(4)))
			var script []standin.Conversation
			for _, m := range crashTree {
				w.write(m.name+".txt", "END\n")
				script = append(script, m.script(rng))
			}
			w.play(script...)

			p, kills := w.crashUntilDone(rng)
			t.Logf("%d kills", kills)
			if kills < 5 {
				t.Errorf("only %d kills, so little was tested", kills)
			}
			equal(t, "answer", p.result.Text, "LEAD reports.")
			log := w.log()
			for i, e := range log {
				equal(t, "number", e.Seq, int64(i+1))
			}
			equal(t, "agents", len(log.of("agent_started")), len(crashTree))
			equal(t, "jobs ended", len(log.of("job_ended")), len(log.of("job_started")))
			for _, m := range crashTree {
				m.check(w, log)
			}
		})
	}
}

// crashUntilDone kills each process a short time after its first few requests,
// or in its start-up, until one finishes first.
func (w *world) crashUntilDone(rng *rand.Rand) (_ *process, kills int) {
	requests := func(h *history) (n int) {
		for _, made := range h.asked {
			n += len(made)
		}
		return n
	}
	for stored := false; kills < 300; kills++ {
		more, delay := rng.IntN(4), time.Duration(rng.IntN(12_000))*time.Microsecond
		var target int
		w.note(func() { target = requests(&w.history) + more })
		arg := "LEAD"
		if stored = stored || len(w.sessions()) > 0; stored {
			arg = "--continue"
		}
		p := w.start(arg)
		go func() {
			if w.reach(w.t.Context(), func(h *history) bool { return requests(h) >= target }) {
				time.Sleep(delay)
				_ = p.cmd.Process.Signal(syscall.SIGKILL) // it may have finished
			}
		}()
		if p.wait().status != -1 {
			return p.exits(0), kills
		}
	}
	w.t.Fatal("the run makes no progress between kills")
	return nil, 0
}

func (m member) check(w *world, log events) {
	t, last := w.t, w.longest(m.name)
	w.checkExtends(m.name)
	told := heard(last)
	if m.name != "LEAD" {
		once(t, told, "<tutti-task>")
	}
	for _, child := range m.children {
		once(t, told, child+" reports.")
	}
	id := "lead"
	for _, e := range log.of("job_started") {
		if e.JobSpec.Title == m.name {
			id = e.JobSpec.Agent
		}
	}
	for _, e := range log.of("job_ended", id) {
		once(t, told, frame(e.Job, string(e.Outcome.Status)))
	}

	runs := w.read(m.name + ".runs")
	for _, name := range []string{"job", "call"} {
		atMost(t, m.name+"'s runs of its "+name, strings.Count(runs, name), 1)
		if !strings.Contains(told, name+"-of-"+m.name+"-ended") {
			has(t, told, "cut off")
		}
	}
	edited := results(last)[len(m.children)+3]
	if content := w.read(m.name + ".txt"); !strings.Contains(edited, "cut off") {
		equal(t, m.name+"'s file", content, "edited\nEND\n")
	} else if !slices.Contains([]string{"END\n", "edited\nEND\n"}, content) {
		t.Errorf("an edit that was cut off left %q", content)
	}
}
