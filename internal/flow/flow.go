// Package flow runs a flow: its steps, their checks and repairs, and teams.
//
// The runner is ordinary sequential code and keeps nothing of its own. All that
// it does goes through a [tool.Stage] under a key, so after a crash it starts
// from the top and is given the stored results until it has caught up. It must
// therefore choose the same keys each time, from those results alone.
package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/excerpt"
	"github.com/tutti/tutti/internal/flow/spec"
	"github.com/tutti/tutti/internal/tool"
)

// causeBytes bounds each step's part of a flow's cause.
const causeBytes = 2000

// Host is what a flow needs besides its Stage: places to work in, and the cache.
type Host interface {
	// Place returns where a step of owner works. key is unique in the session.
	Place(owner chat.AgentSpec, dir string, isolate bool, key string) (chat.AgentSpec, error)
	// PlaceOn moves such a place to the workers with a label, by way of a worktree.
	PlaceOn(place chat.AgentSpec, label, key string) (chat.AgentSpec, error)
	// LandStep and Tidy are as for an isolated sub-agent; kept says that work is left
	// in the worktree. Both are safe to repeat.
	LandStep(ctx context.Context, agent string, place chat.AgentSpec) (report string, kept bool, err error)
	Tidy(ctx context.Context, place chat.AgentSpec) (note string)
	// Fingerprint hashes the files under root. It is empty if it cannot.
	Fingerprint(ctx context.Context, root string) string
	Cached(key string) (data []byte, found bool)
	Cache(key string, data []byte)
}

// Config is one run of a flow.
type Config struct {
	Flow  *chat.Flow
	Stage tool.Stage
	Host  Host
	// Agent is the flow's own id, and Spec where it was started.
	Agent string
	Spec  chat.AgentSpec
	// Parallel is how many items of a step run at once, unless it says.
	Parallel int
}

type run struct {
	Config
	inputs map[string]string
	steps  map[string]*step
	// closed is set once nothing new may start.
	closed atomic.Bool
}

// halt is the error of a step that has neither succeeded nor failed. A resume
// goes on with it where it stopped.
type halt struct {
	status chat.Status
	cause  string
	// failure is the request behind it, if there was one.
	failure *chat.Failure
	// final lets continue_on_error treat it as a failure.
	final bool
}

func (h *halt) Error() string { return h.cause }

var (
	// errNotStarted is the halt of a step that another one held up.
	errNotStarted = &halt{}
	errPaused     = &halt{status: chat.Interrupted, cause: "paused"}
)

// Run runs what is left of a flow. Once ctx has ended, the outcome means nothing.
func Run(ctx context.Context, cfg Config) chat.Outcome {
	file, err := spec.Parse(cfg.Flow.Name, cfg.Flow.Path, cfg.Flow.Source)
	r := &run{Config: cfg, inputs: maps.Clone(cfg.Flow.Inputs), steps: map[string]*step{}}
	if err == nil {
		err = r.askForInputs(ctx, file.Inputs)
	}
	if err != nil {
		return chat.Outcome{Status: chat.Failed, Cause: err.Error()}
	}
	ordered := make([]*step, len(file.Steps))
	for i, s := range file.Steps {
		ordered[i] = &step{run: r, Step: s, ended: make(chan struct{})}
		if r.steps[s.ID] = ordered[i]; s.FailFast && !s.ContinueOnError && r.Stage.Failing(s.ID) {
			r.closed.Store(true) // or else another step could start before this one is recalled
		}
	}
	var all sync.WaitGroup
	for _, s := range ordered {
		all.Go(func() { s.follow(ctx) })
	}
	all.Wait()
	return outcome(ordered)
}

func (r *run) askForInputs(ctx context.Context, inputs []spec.Input) error {
	given := func(answer string) bool { return strings.TrimSpace(answer) != "" }
	for _, in := range inputs {
		if !in.Required || given(r.inputs[in.Name]) {
			continue
		}
		text := strings.TrimSuffix(fmt.Sprintf("Give the input `%s`: %s", in.Name, in.Description), ": ")
		fits := func(answer string) bool {
			return given(answer) && (in.Options == nil || slices.Contains(in.Options, answer))
		}
		answer, err := r.Stage.Ask(ctx, "/input/"+in.Name, tool.Question{Question: chat.Question{Text: text, Options: in.Options}, Settled: fits})
		if err != nil || !fits(answer) {
			return fmt.Errorf("the input %s was not given", in.Name)
		}
		if r.inputs == nil {
			r.inputs = map[string]string{}
		}
		r.inputs[in.Name] = answer
	}
	return nil
}

// mayStart returns the halt, if any, of work that has not begun.
func (r *run) mayStart(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.Stage.Paused():
		return errPaused
	case r.closed.Load():
		return errNotStarted
	}
	return nil
}

// outcome is the last output that there is, and what went wrong.
func outcome(steps []*step) (out chat.Outcome) {
	var causes, left []string
	for _, s := range steps {
		if s.hasOutput() {
			out.Text, out.Value = s.result.String(), s.result.Value
		}
		switch stop, halted := errors.AsType[*halt](s.err); {
		case s.err == nil:
		case stop == errNotStarted:
			left = append(left, s.ID)
		default:
			status := chat.Failed
			if halted {
				status, out.Failure = stop.status, cmp.Or(out.Failure, stop.failure)
			}
			out.Status = cmp.Or(out.Status, status)
			causes = append(causes, "step "+s.ID+": "+excerpt.Ends(s.err.Error(), causeBytes))
		}
	}
	if left != nil {
		causes = append(causes, "not finished: "+excerpt.Line(strings.Join(left, ", "), causeBytes))
	}
	if causes == nil {
		out.Status = chat.Done
		return out
	}
	return chat.Outcome{Status: cmp.Or(out.Status, chat.Failed), Failure: out.Failure, Text: out.Text, Cause: excerpt.Ends(strings.Join(causes, "\n"), 4*causeBytes)}
}
