//go:build linux

package bench

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/tutti/tutti/rig/standin"
)

const (
	mainMarker = "RIG-MAIN"
	loopSteps  = 200
	shellSteps = 50
)

// The names of metrics that several scenarios have.
const overhead, memory = "wall - ideal ms", "peak RSS MB"

// scenario is a script and the figures to take from a run of it.
type scenario struct {
	name   string
	agents int  // sub-agents spawned
	own    bool // only tutti can run it
	cold   bool // skip the warm-up launch
	once   bool // its figures do not vary
	brief  bool // it takes milliseconds, so it needs more runs and can have them
	events bool // have the CLI print its events
	resume bool // go on with the latest session
	tls    bool // serve the model over TLS
	script func(*driver, scratch) standin.Script
	// judge, if set, takes the figures from the finished run.
	judge func(*trial) ([]Metric, error)

	// use sits at the CLI's terminal UI.
	use func(*console) ([]Metric, error)
	// clients use a hub that is started in place of a run.
	clients func(ctx context.Context, url string) ([]Metric, error)
	// beside is clients for those that start processes beside the hub.
	beside func(ctx context.Context, t *trial, hub *exec.Cmd, url string) ([]Metric, error)
	// flow is a flow file, to run in place of a prompt.
	flow string
	// fixture is where it runs, if not in a new scratch directory.
	fixture *fixture
}

// family is the scenarios called NAME-N.
type family struct {
	of          func(n int) scenario
	least, most int
}

func findScenarios(names []string) (found []scenario, err error) {
	cold, secure := start("cold"), start("start-tls")
	cold.cold, secure.tls = true, true
	known := map[string][]scenario{
		"start": {start("start")}, "cold": {cold}, "start-tls": {secure}, "loop": {loop()}, "shell": {shell()},
		"fanout": {fanout(8), fanout(64), fanout(512)}, "prompt": {prompt()}, "hub": {hub(200)}, "search": {search()}, "gigabyte": {gigabyte()},
		"first-frame": {firstFrame()}, "idle": {idle()}, "keys-idle": {keysIdle()}, "resume": {resume(1000), resume(100_000)},
		"terminal": {firstFrame(), idle(), keysIdle(), keysBusy(200)},
	}
	families := map[string]family{
		"fanout": {fanout, 1, 4096}, "flow": {flowOfSteps, 1, 4096}, "each": {flowOfItems, 1, 4096}, "keys": {keysBusy, 1, 1024}, "hub": {hub, 1, 1000},
		"resume": {resume, 1, 1e6}, "commands": {commandViews, 1, 1e6}, "web": {webViews, 1, 1e6},
		"workers": {workers, 1, 64}, "remote": {remoteAgents, 1, 600}, "jobs": {remoteJobs, 1, 1000},
		"repository": {repository, 0, 1e6}, "sessions": {stored, 0, 1e5}, "recall": {recall, sessionMessages, 1e7},
	}
	for _, name := range names {
		prefix, count, _ := strings.Cut(name, "-")
		n, err := strconv.Atoi(count)
		if f := families[prefix]; err == nil && f.of != nil && f.least <= n && n <= f.most {
			known[name] = []scenario{f.of(n)}
		}
		if known[name] == nil {
			return nil, fmt.Errorf("unknown scenario %q; rig/README.md lists them", name)
		}
		found = append(found, known[name]...)
	}
	return found, nil
}

func start(name string) scenario {
	return scenario{
		name: name, brief: true,
		script: func(*driver, scratch) standin.Script { return standin.Script{{Marker: mainMarker}} },
		judge: func(t *trial) ([]Metric, error) {
			entries, err := t.verified(mainMarker)
			if err != nil {
				return nil, err
			}
			return append([]Metric{
				lower("first request ms", ms(entries[0].ArrivalNS-t.startNS)),
				lower("wall ms", ms(t.endNS-t.startNS)),
			}, t.resources()...), nil
		},
	}
}

func loop() scenario {
	read := func(d *driver, place scratch, i int) standin.Call { return d.read(place.file(i)) }
	return sequence("loop", loopSteps, read, fileText, func(t *trial, entries []standin.Entry) ([]Metric, error) {
		g := gaps(entries)
		return append([]Metric{
			lower("gap ms, all", median(g)),
			lower("gap ms, first 20", median(g[:20])),
			lower("gap ms, last 20", median(g[len(g)-20:])),
		}, t.resources()...), nil
	})
}

func shell() scenario {
	// The doubled space tells the command's output from a quote of the command.
	echo := func(d *driver, _ scratch, i int) standin.Call { return d.shell(fmt.Sprintf("echo step  %03d", i)) }
	output := func(i int) string { return fmt.Sprintf("step %03d", i) }
	s := sequence("shell", shellSteps, echo, output, func(_ *trial, entries []standin.Entry) ([]Metric, error) {
		return []Metric{lower("gap ms", median(gaps(entries)))}, nil
	})
	s.brief = true
	return s
}

func prompt() scenario {
	read := func(d *driver, place scratch, i int) standin.Call { return d.read(place.file(i)) }
	s := sequence("prompt", loopSteps, read, fileText, func(t *trial, entries []standin.Entry) ([]Metric, error) {
		first, _ := entries[0].Request() // the server has parsed them all before
		prev, changed := first, 0
		for _, e := range entries[1:] {
			next, _ := e.Request()
			if !next.Extends(prev) {
				changed++
			}
			prev = next
		}
		return []Metric{
			lower("system+tools bytes", float64(first.PromptBytes())),
			lower("first body bytes", float64(entries[0].Bytes)),
			lower("changed prefixes", float64(changed)),
			lower("other requests", float64(len(t.entries)-len(entries))),
		}, nil
	})
	s.once = true
	return s
}

// sequence is a scenario of n steps of one tool call each, then an answer.
func sequence(name string, n int, call func(*driver, scratch, int) standin.Call, output func(int) string,
	figures func(*trial, []standin.Entry) ([]Metric, error)) scenario {
	return scenario{
		name: name,
		script: func(d *driver, place scratch) standin.Script {
			steps := make([]standin.Step, n)
			for i := range steps {
				steps[i].Calls = []standin.Call{call(d, place, i)}
			}
			return standin.Script{{Marker: mainMarker, Steps: steps}}
		},
		judge: func(t *trial) ([]Metric, error) {
			outputs := make([]string, n)
			for i := range outputs {
				outputs[i] = output(i)
			}
			entries, err := t.verified(mainMarker, outputs...)
			if err != nil {
				return nil, err
			}
			return figures(t, entries)
		},
	}
}

// gaps lists the times from the end of each reply to the next request.
func gaps(entries []standin.Entry) (g []float64) {
	for i := 1; i < len(entries); i++ {
		g = append(g, ms(entries[i].ArrivalNS-entries[i-1].EndNS))
	}
	return g
}

func (c cost) resources() []Metric {
	return []Metric{lower("CPU ms", ms(int64(c.cpu))), peakMemory(c.peak), lower("private MB", float64(c.peak.privateKB)/1024)}
}

func peakMemory(r resident) Metric { return lower(memory, float64(r.kb)/1024) }

func ms(ns int64) float64 { return float64(ns) / 1e6 }
