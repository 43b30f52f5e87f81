//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

// process is one run of the binary. Its output is set once it has exited.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}

	stdout, stderr string
	status         int // -1 if a signal killed it
	// With --json: every line but the last, and the last.
	events events
	result tutti.Result
}

// run is 'tutti run --json', to its end, which must be a success.
func (w *world) run(args ...string) *process {
	w.t.Helper()
	return w.start(args...).exits(0)
}

// start is 'tutti run --json', left running.
func (w *world) start(args ...string) *process {
	return w.tutti(append([]string{"run", "--json"}, args...)...)
}

// tutti starts any command line.
func (w *world) tutti(args ...string) *process { return w.launch(w.command(binaryPath, args...)) }

// launch starts a command that the test has adjusted.
func (w *world) launch(cmd *exec.Cmd) *process {
	p := &process{t: w.t, cmd: cmd, exited: make(chan struct{})}
	if slices.Contains(cmd.Args, "run") {
		w.latest = p
	}
	var stdout, stderr strings.Builder
	cmd.Stderr = io.MultiWriter(&stderr, &w.history)
	pipe, err := cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, cmd.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewReader(pipe); ; {
			line, err := lines.ReadBytes('\n')
			if stdout.Write(line); err != nil {
				break
			}
			if e := p.parse(line); e != nil {
				w.note(func() { w.events = append(w.events, e) })
			}
		}
		_ = cmd.Wait() // the status says it
		p.stdout, p.stderr, p.status = stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
	}()
	w.t.Cleanup(func() { // the test's context has ended, which kills it
		if <-p.exited; w.t.Failed() && p == w.latest {
			w.t.Logf("%q exited with %d:\n%s%s", cmd.Args[1:], p.status, brief(p.stderr), p.events)
		}
	})
	return p
}

func (p *process) parse(line []byte) *event {
	e := new(event)
	if json.Unmarshal(line, e) != nil || e.Type == "" {
		return nil
	}
	if e.Type == "result" {
		_ = json.Unmarshal(line, &p.result) // TestJSONLinesKeepTheirContract checks the form
		return nil
	}
	p.events = append(p.events, e)
	return e
}

func (p *process) wait() *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // for the stacks
		p.t.Fatalf("tutti has not exited after %v", patience)
	}
	return p
}

// exits waits for the end, and stops the test unless it has this status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	if p.wait(); p.status != status {
		p.t.Fatalf("exit status %d, want %d:\n%s", p.status, status, brief(p.stderr))
	}
	return p
}

// complains checks that tutti exits with a status and one message that has all the parts.
func (p *process) complains(status int, parts ...string) *process {
	p.t.Helper()
	once(p.t, p.exits(status).stderr, "tutti: ")
	has(p.t, p.stderr, parts...)
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	return p
}

// crash is kill -9.
func (p *process) crash() {
	p.t.Helper()
	p.signal(syscall.SIGKILL).exits(-1)
}

// log returns the stored events of the latest session.
func (w *world) log() events {
	w.t.Helper()
	return w.tutti("show", "--json").exits(0).events
}

func (w *world) sessions(flags ...string) (found []tutti.Summary) {
	w.t.Helper()
	for line := range strings.Lines(w.tutti(append([]string{"sessions", "--json"}, flags...)...).exits(0).stdout) {
		var s tutti.Summary
		must(w.t, json.Unmarshal([]byte(line), &s))
		found = append(found, s)
	}
	return found
}

type (
	event  = tutti.Event
	events []*event
)

// of returns the events of a type that concern all the given agents and jobs.
func (all events) of(kind tutti.EventType, about ...string) events {
	return slices.DeleteFunc(slices.Clone(all), func(e *event) bool {
		return e.Type != kind || slices.ContainsFunc(about, func(id string) bool { return id != e.Agent && id != e.Job })
	})
}

// stored leaves out the live events.
func (all events) stored() events {
	return slices.DeleteFunc(slices.Clone(all), func(e *event) bool { return e.Seq == 0 })
}

func (all events) last() *event { return all[len(all)-1] }

// only is of, for an event that must have happened exactly once.
func (p *process) only(kind tutti.EventType, about ...string) *event {
	p.t.Helper()
	found := p.events.of(kind, about...)
	if len(found) != 1 {
		p.t.Fatalf("%d %s events %v, want 1", len(found), kind, about)
	}
	return found[0]
}

func (all events) String() string {
	var words []string
	for _, e := range all.stored() {
		words = append(words, strings.TrimSuffix(e.Agent+":"+string(e.Type)+":"+e.Job, ":"))
	}
	return brief(strings.Join(words, " "))
}
