// Package engine runs a session: it feeds the state machine, stores what that
// decides, and only then acts on it.
//
// Any goroutine may step the machine. One writer stores the steps that have
// gathered in a single transaction, so busy agents share commits. If the store
// fails, the engine stops as if it had crashed.
package engine

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/chat"
	"github.com/tutti/tutti/internal/model"
	"github.com/tutti/tutti/internal/store"
	"github.com/tutti/tutti/internal/tool"
	"github.com/tutti/tutti/internal/turn"
)

const (
	// snapshotAfter is how many events make a snapshot cheaper than a replay.
	snapshotAfter = 1000
	// salvageBytes bounds the output shown of a command that was cut off.
	salvageBytes = 16 << 10
)

// Host supplies what the engine does not know: models, tools and prompts.
type Host interface {
	Model(ref, effort string) (model.Model, error)
	// SubAgent says how a sub-agent of owner starts, or why it cannot. key
	// is unique in the session, and the same if the call is made again.
	SubAgent(owner turn.Start, task tool.Task, key string) (turn.Start, error)
	// Flow reads and checks the flow that owner asks for, and Conduct runs it.
	Flow(owner chat.AgentSpec, request tool.FlowRequest) (chat.Flow, error)
	Conduct(ctx context.Context, agent string, spec chat.AgentSpec, flow *chat.Flow, stage tool.Stage) chat.Outcome
	// Call takes one tool call through the gate and runs it.
	Call(ctx context.Context, env *tool.Env, call Call) (tool.Result, error)
	// Delegate has a worker do a remote agent's turn, and ends it with errand.Return.
	Delegate(ctx context.Context, brief Brief, errand Errand)
	// DelegateCommand does the same for a flow's command, whose output it keeps in log.
	DelegateCommand(ctx context.Context, command tool.Command, log string, errand Errand)
	// Prepare makes an isolated agent's worktree, or finds it made.
	Prepare(ctx context.Context, env *tool.Env, spec chat.AgentSpec) error
	// Land brings an isolated agent's changes to its owner, or with asked unset,
	// does what the settings say. The report, or the error, is for the owner.
	Land(ctx context.Context, agent string, spec chat.AgentSpec, asked bool) (report string, err error)
	// Tidy removes an isolated agent's worktree unless it holds unmerged work,
	// and says what it kept.
	Tidy(ctx context.Context, spec chat.AgentSpec) (note string)
	// TurnBegan is told when a person's prompt opens the lead's turn, and
	// TurnEnded when any turn of the lead's ends. They must not block.
	TurnBegan(letter int64)
	TurnEnded()
	// Review and Compacting return the hooks' objection, if any, to a final answer
	// and to a compaction. Compacted returns what they add to a summary.
	Review(ctx context.Context, review turn.Review) (objection string)
	Compacting(ctx context.Context, action turn.Compact) (objection string)
	Compacted(ctx context.Context, agent string) (notice string)
	// Output returns the head and tail of a command's log.
	Output(log string, limit int) string
}

// Call is a tool call and who makes it.
type Call struct {
	Name, Args string
	Spec       chat.AgentSpec
	// Approved says that a person allowed this call, and Grants which rules they allowed.
	Approved bool
	Grants   []string
	// ByPerson marks a command that a person typed.
	ByPerson bool
}

// Config is what an engine runs with.
type Config struct {
	Log  *store.Log
	Host Host
	// Begin gives the settings and the lead, given how the session last ran.
	// In a new session its arguments are empty.
	Begin func(chat.AgentSpec, chat.Bounds) (turn.Open, error)
	// FirstInput, if set, is told before anything runs or is stored. Its error refuses the input.
	FirstInput func() error
	// The deadlines of jobs that name none.
	Deadline, DetachedDeadline time.Duration
	// Learn is told when a lesson has been stored. It must not block.
	Learn func()
	// Warn is told of each damaged event that the engine passes over.
	Warn func(string)
}

// Engine is an open session. It is safe for concurrent use.
type Engine struct {
	cfg       Config
	ctx       context.Context // ends if the store fails
	stop      context.CancelFunc
	workers   sync.WaitGroup // requests, calls and jobs
	writer    *writer
	feed      feed
	jobs      runningJobs
	loaded    int64 // the events that the snapshot covered
	warned    sync.Map
	commands  sync.Map // of *tool.Job by key: those that no model called, until they start
	expecting sync.Map // of chan *chat.Event by turn.Caller: what flows wait for
	funding   sync.Map // of chan turn.Funded by turn.Caller: what workers wait for

	mu      sync.Mutex
	state   *turn.State
	opening []turn.Input // until the first step
	pending *batch
	stored  Standing
	changed chan struct{} // closed and replaced when stored or err changes
	err     error
}

// Standing is how a session stands, as far as is stored.
type Standing struct {
	// Working says that the lead's turn is open; otherwise Last is how the
	// latest ended, or nil if there has been none since the start or a rewind.
	Working bool
	Last    *chat.Outcome
	Usage   chat.Usage
	Refused []string
	Seq     int64
	closed  bool
}

// Open loads a session. Nothing runs, and nothing is stored, until the first input.
func Open(cfg Config) (*Engine, error) {
	e := &Engine{cfg: cfg, pending: newBatch(), changed: make(chan struct{})}
	if err := e.load(); err != nil {
		return nil, err
	}
	open, err := cfg.Begin(e.state.Lead().Spec, e.state.Bounds)
	if err != nil {
		return nil, err
	}
	open.Salvage = map[string]string{}
	calls, jobs := e.state.CutOff()
	for _, key := range calls {
		open.Salvage[key] = cfg.Host.Output(e.logPath(key), salvageBytes)
	}
	for _, j := range jobs {
		open.Salvage[j.ID] = cfg.Host.Output(j.Log, salvageBytes)
	}
	e.opening, e.stored, e.feed.seq = []turn.Input{open}, e.standing(), e.state.Seq
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.writer = startWriter(e)
	return e, nil
}

func (e *Engine) load() error {
	if e.cfg.Log.New() {
		e.state = turn.New()
		return nil
	}
	snapshot, err := e.cfg.Log.Snapshot()
	if err != nil {
		return err
	}
	e.state, err = turn.Load(snapshot, func(after int64) iter.Seq2[*chat.Event, error] {
		e.loaded = after
		return e.read("", after)
	})
	return err
}

// read is the log's Events, with a warning for each that is damaged.
func (e *Engine) read(agent string, after int64) iter.Seq2[*chat.Event, error] {
	return func(yield func(*chat.Event, error) bool) {
		for event, err := range e.cfg.Log.Events(agent, after) {
			if err == nil && event.Type == chat.Damaged {
				if _, again := e.warned.LoadOrStore(event.Seq, true); !again {
					e.cfg.Warn(event.Text)
				}
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// event returns an event that the state has, once it is stored.
func (e *Engine) event(seq int64) (*chat.Event, error) {
	if seq > e.Standing().Seq {
		if err := e.Do(); err != nil {
			return &chat.Event{}, err
		}
	}
	return e.cfg.Log.Event(seq)
}

func (e *Engine) logPath(call string) string { return filepath.Join(e.cfg.Log.Folder(), call+".log") }

func (e *Engine) standing() Standing {
	s := e.state
	return Standing{Working: s.Lead().Open, Last: s.Last, Usage: s.Usage, Refused: s.Refused, Seq: s.Seq, closed: s.Closed()}
}

// step feeds the machine and returns the batch that will store the result.
func (e *Engine) step(inputs ...turn.Input) (*batch, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err != nil {
		return nil, e.err
	}
	if e.opening != nil && len(inputs) > 0 {
		if e.cfg.FirstInput != nil {
			if err := e.cfg.FirstInput(); err != nil {
				return nil, err
			}
		}
		inputs, e.opening = append(e.opening, inputs...), nil
	}
	out := e.state.Step(time.Now(), inputs...)
	e.pending.steps = append(e.pending.steps, out)
	e.writer.wake()
	return e.pending, out.Err
}

// report feeds the machine a worker's result. If the engine has failed there
// is nobody to tell: Wait and Close return that error.
func (e *Engine) report(input turn.Input) { _, _ = e.step(input) }

// Do applies inputs, and returns once they and all before them are stored.
func (e *Engine) Do(inputs ...turn.Input) error {
	b, err := e.step(inputs...)
	if err != nil {
		return err
	}
	<-b.done
	return b.err
}

// Choose is Do, for an input that is no reason to store a new session. Until
// there is one, it only refuses the input or keeps it for then.
func (e *Engine) Choose(input turn.Input) error {
	e.mu.Lock()
	if !e.unborn() || e.err != nil {
		e.mu.Unlock()
		return e.Do(input)
	}
	defer e.mu.Unlock()
	opening := append(slices.Clip(e.opening), input)
	err := turn.New().Step(time.Now(), opening...).Err
	if err == nil {
		e.opening = opening
	}
	return err
}

func (e *Engine) unborn() bool { return e.opening != nil && e.state.Seq == 0 }

// Overview says how the session stands or, if it is new, how it would begin.
func (e *Engine) Overview() chat.Overview {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.unborn() {
		return e.state.Overview()
	}
	rehearsal := turn.New()
	rehearsal.Step(time.Now(), e.opening...)
	overview := rehearsal.Overview()
	overview.Seq, overview.Lead.Inbox = 0, nil
	return overview
}

// Inspect lets f read the state, which may be ahead of the store. f must be quick.
func (e *Engine) Inspect(f func(*turn.State)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f(e.state)
}

// Standing returns how the session stands.
func (e *Engine) Standing() Standing {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stored
}

// Wait returns once the lead has no open turn.
func (e *Engine) Wait(ctx context.Context) (Standing, error) {
	for {
		e.mu.Lock()
		standing, changed, err := e.stored, e.changed, e.err
		e.mu.Unlock()
		switch {
		case !standing.Working && (err == nil || errors.Is(err, turn.ErrClosed)):
			return standing, nil
		case err != nil:
			return standing, err
		case standing.closed:
			return standing, turn.ErrClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return standing, context.Cause(ctx)
		}
	}
}

// fail stops the engine for good. Steps that are not stored never happened.
func (e *Engine) fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil {
		e.err = err
		e.stop()
		if e.announce(); !errors.Is(err, turn.ErrClosed) { // Close ends the feed, after the last commit
			e.feed.end(err)
		}
	}
}

func (e *Engine) announce() {
	close(e.changed)
	e.changed = make(chan struct{})
}

// Close stops all work, stores how it ended and waits for every goroutine.
// Unfinished work goes on when the session is next opened. Call it once.
func (e *Engine) Close() error {
	e.mu.Lock()
	untouched := e.opening != nil
	if untouched {
		e.err = turn.ErrClosed
	}
	e.mu.Unlock()
	var err error
	if !untouched {
		if err = e.Do(turn.Close{}); err == nil {
			e.workers.Wait()
			err = e.Do()
		}
	}
	e.fail(turn.ErrClosed)
	err = errors.Join(err, e.writer.stop())
	e.workers.Wait()
	if err == nil && !untouched {
		e.tidy()
	}
	if err == nil && e.state.Seq-e.loaded >= snapshotAfter {
		err = e.saveSnapshot()
	}
	e.feed.end(err)
	return err
}

func (e *Engine) saveSnapshot() error {
	snapshot, err := e.state.Snapshot()
	if err != nil {
		return err
	}
	_ = e.cfg.Log.SaveSnapshot(snapshot) // only a cache: a full disk now must not fail a finished run
	return nil
}
