//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

// crew is a hub's workers, and the remote agents that one session gives them.
// Each agent reads some files, writes one and answers.
type crew struct {
	workers, slots, agents, reads int
	// pace is how long the model takes for a reply.
	pace time.Duration
}

// workers gives each of n workers two agents in turn, so it takes as long for any n if they scale.
func workers(n int) scenario {
	return crew{workers: n, slots: 1, agents: 2 * n, reads: 1, pace: time.Second}.scenario(fmt.Sprint("workers-", n))
}

// remoteAgents has n at work at once, to find what they cost the hub.
func remoteAgents(n int) scenario {
	return crew{workers: 4, slots: (n + 3) / 4, agents: n, reads: 28, pace: time.Second}.scenario(fmt.Sprint("remote-", n))
}

// remoteJobs has n short ones, eight at a time, to find what a job costs beside its requests.
func remoteJobs(n int) scenario {
	return crew{workers: 4, slots: 2, agents: n}.scenario(fmt.Sprint("jobs-", n))
}

func (c crew) scenario(name string) scenario {
	return scenario{name: name, own: true, agents: c.workers * c.slots, script: c.script, beside: c.work, judge: c.judge}
}

const warmMarker, fetchMarker = "RIG-WARM", "RIG-FETCH"

func workerName(i int) string { return fmt.Sprint("w", i) }

func (c crew) script(d *driver, _ scratch) standin.Script {
	remote := *d
	remote.spawn = func(_, task string) standin.Call { return call("agent", object{"task": task, "on": "rig"}) }
	// Each worker first gets the repository, which would otherwise add the same to every figure.
	var first []standin.Call
	for i := range c.workers {
		first = append(first, call("agent", object{"task": fetchMarker, "on": workerName(i)}))
	}
	warmUp := standin.Script{{Marker: warmMarker, Steps: []standin.Step{{Calls: first}}}, {Marker: fetchMarker}}
	return append(warmUp, delegation(&remote, c.agents, func(agent int) (steps []standin.Step) {
		for i := range c.reads {
			steps = append(steps, standin.Step{Calls: []standin.Call{d.read(scratch("").file(i)[len("repo/"):])}})
		}
		steps = append(steps, standin.Step{Calls: []standin.Call{call("write", object{"path": childMarker(agent), "content": childAnswer(agent)})}}, standin.Step{Text: childAnswer(agent)})
		for i := range steps {
			steps[i].DelayMS = int(c.pace.Milliseconds())
		}
		return steps
	})...)
}

// work starts the workers, which end with the trial, and times the session.
func (c crew) work(ctx context.Context, t *trial, hub *exec.Cmd, url string) ([]Metric, error) {
	for i := range c.workers {
		name := workerName(i)
		worker := t.command("worker", "--hub", url, "--name", name, "--label", "rig", "--slots", strconv.Itoa(c.slots))
		worker.Dir, worker.Env = t.place.temp(), append(slices.Clip(hub.Env), "TUTTI_HOME="+filepath.Join(t.place.home(), name))
		if err := join(worker); err != nil {
			return nil, err
		}
	}
	if err := viewedSession(ctx, url, warmMarker); err != nil {
		return nil, err
	}
	ownBefore, gitBefore := processCPU(hub.Process.Pid)
	began := time.Now()
	err := viewedSession(ctx, url, mainMarker)
	wall := time.Since(began)
	own, git := processCPU(hub.Process.Pid)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", hub.Process.Pid))
	each := func(d time.Duration) float64 { return ms(int64(d)) / float64(c.agents) }
	return []Metric{
		lower("wall ms", ms(int64(wall))),
		lower("hub CPU ms an agent", each(own-ownBefore)), lower("its git, CPU ms an agent", each(git-gitBefore)),
		lower("hub peak RSS MB", float64(statusKB(status, "VmHWM:"))/1024),
	}, err
}

// join starts a worker, and returns once the hub has it.
func join(worker *exec.Cmd) error {
	stderr, err := worker.StderrPipe()
	if err != nil {
		return err
	}
	if err := worker.Start(); err != nil {
		return err
	}
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), "joined the hub") {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return nil
		}
	}
	return fmt.Errorf("a worker did not join: %q", said)
}

// processCPU is what a process has used, and what the children that it has reaped did.
func processCPU(pid int) (own, reaped time.Duration) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var times [4]time.Duration
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 15 {
		_, _ = fmt.Sscan(strings.Join(fields[11:15], " "), &times[0], &times[1], &times[2], &times[3])
	}
	return (times[0] + times[1]) * tick, (times[2] + times[3]) * tick
}

func (c crew) judge(t *trial) ([]Metric, error) {
	outputs := make([]string, c.reads+1)
	for i := range c.reads {
		outputs[i] = fileText(i)
	}
	var (
		all   []float64
		spans [][2]int64
	)
	for i := range c.agents {
		entries, err := t.verified(childMarker(i), outputs...)
		if err != nil {
			return nil, err
		}
		if merged, _ := os.ReadFile(filepath.Join(t.place.repo(), childMarker(i))); string(merged) != childAnswer(i) {
			return nil, fmt.Errorf("the file of %s was not merged", childMarker(i))
		}
		all, spans = append(all, gaps(entries)...), append(spans, [2]int64{entries[0].ArrivalNS, entries[len(entries)-1].EndNS})
	}
	return append(t.figures,
		lower("gap ms", median(all)), lower("gap ms, p95", p95(all)),
		lower("all CPU ms", ms(int64(t.cpu))), Metric{Name: "agents at once", Value: float64(mostAtOnce(spans))},
	), nil
}
