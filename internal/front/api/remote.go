package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/tutti/tutti"
)

// How long a call goes on trying while the hub is away. A person has a screen
// that must not freeze, and can press the key again.
const (
	runPatience    = time.Minute
	personPatience = 400 * time.Millisecond
)

// hooksWithin is how long a run waits for its prompt to pass the hooks. To send
// it again meanwhile would run them again.
const hooksWithin = time.Hour

// remote is a session on a hub.
type remote struct {
	home     *Home
	warn     func(string)
	patience time.Duration
	// owned says that it was opened for our one turn, and joined that it was open before.
	owned, joined bool
	// leaving ends at Close.
	leaving context.Context
	leave   context.CancelFunc
	// reviving is held while a session that the hub has lost is replaced.
	reviving sync.Mutex

	mu       sync.Mutex
	standing standing
	overview tutti.Overview
	// choices and standing.Seq == 0 are all that there is to a session before its first input.
	choices tutti.Choices
	// unsure is the last input, with its key, if the hub may or may not have it.
	unsure *input
	// warned is the time of the last warning that was passed on.
	warned time.Time
}

func (h *Home) attach(ctx context.Context, resume *tutti.Summary, choices tutti.Choices, warn func(string)) (Opened, error) {
	in := startIn{where: where{h.Dir}, Choices: choices}
	if resume != nil {
		in.Resume = resume.ID
	}
	out, err := ask[started](ctx, h, "sessions.start", in)
	if err != nil {
		return Opened{}, err
	}
	for _, warning := range out.Warnings {
		warn(warning)
	}
	r := &remote{
		home: h, warn: warn, patience: personPatience, owned: choices.OneTurn && !out.Joined, joined: out.Joined,
		standing: out.standing, overview: out.Overview, choices: choices, warned: out.Warned,
	}
	if r.leaving, r.leave = context.WithCancel(context.WithoutCancel(ctx)); choices.OneTurn {
		r.patience = runPatience
	}
	return Opened{r, out.Overview, out.Asks, out.Modes}, nil
}

// askOf calls an operation on the session, and again while the hub is away if
// that cannot do a thing twice.
func askOf[Out, In any](ctx context.Context, r *remote, name string, in func(which) In) (out Out, err error) {
	repeatable := operationNamed(name).changesNothing() || name == "session.send"
	again := func(err error) bool { return unsent(err) || repeatable && isLost(err) }
	err = persist(ctx, r.patience, again, func() error {
		return r.reviveFor(ctx, func(session which) (err error) {
			out, err = ask[Out](ctx, r.home, name, in(session))
			return err
		})
	})
	return out, err
}

// reviveFor replaces a session that had no input, and so was not stored, when the hub restarted.
func (r *remote) reviveFor(ctx context.Context, attempt func(which) error) error {
	id := r.ID()
	err := attempt(which{id})
	if !errors.Is(err, tutti.ErrNoSession) || r.Seq() > 0 {
		return err
	}
	if err := r.revive(ctx, id); err != nil {
		return err
	}
	return attempt(which{r.ID()})
}

func (r *remote) revive(ctx context.Context, lost string) error {
	r.reviving.Lock()
	defer r.reviving.Unlock()
	if r.ID() != lost {
		return nil
	}
	in := startIn{where: where{r.home.Dir}}
	r.locked(func() { in.Choices = r.choices })
	out, err := ask[started](ctx, r.home, "sessions.start", in)
	if err == nil {
		r.locked(func() { r.standing = out.standing })
	}
	return err
}

func (r *remote) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *remote) stands() standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standing
}

func (r *remote) reached(seq int64) { r.locked(func() { r.standing.Seq = max(r.standing.Seq, seq) }) }

func itself(session which) which { return session }

func tell[In any](r *remote, name string, in func(which) In) error {
	_, err := askOf[nothing](r.leaving, r, name, in)
	return err
}

func (r *remote) ID() string { return r.stands().Session }
func (r *remote) Seq() int64 { return r.stands().Seq }

// Usage is as of the opening, or after Close as of then.
func (r *remote) Usage() tutti.Usage { return r.stands().Usage }

// Overview gives the last one again if the hub is away.
func (r *remote) Overview() (overview tutti.Overview) {
	fresh, err := askOf[tutti.Overview](r.leaving, r, "session.overview", itself)
	r.locked(func() {
		if err == nil {
			r.overview = fresh
		}
		overview = r.overview
	})
	return overview
}

func (r *remote) Before(agent string, seq int64, limit int) ([]*tutti.Event, error) {
	return items(askOf[list[*tutti.Event]](r.leaving, r, "session.before", func(s which) beforeIn { return beforeIn{s, agent, seq, limit} }))
}

func (r *remote) Output(job string, limit int) (string, error) {
	out, err := ask[text](r.leaving, r.home, "session.output", outputIn{which{r.ID()}, job, limit})
	return out.Text, err
}

func (r *remote) Prompts() ([]tutti.Prompt, error) {
	return items(askOf[list[tutti.Prompt]](r.leaving, r, "session.prompts", itself))
}

// MCPServers gives none while the hub is away.
func (r *remote) MCPServers() []tutti.MCPServer {
	servers, _ := items(ask[list[tutti.MCPServer]](r.leaving, r.home, "session.mcp", which{r.ID()}))
	return servers
}

func (r *remote) Send(in tutti.Input) error { return r.send(r.leaving, in) }

// send gives the input a key. If the hub's answer is lost, the same input sent
// again has the same key, and is taken once.
func (r *remote) send(ctx context.Context, given tutti.Input) error {
	if tutti.IsFlowFile(given.Flow) {
		flow, err := r.home.Flow(ctx, given.Flow)
		if err != nil {
			return err
		}
		given.Flow, given.FlowSource = flow.Path, flow.Source
	}
	in, err := inputOf(given)
	if err != nil {
		return err
	}
	r.locked(func() {
		if r.unsure != nil {
			in.Key = cmp.Or(given.Key, r.unsure.Key)
		}
		if !reflect.DeepEqual(&in, r.unsure) {
			in.Key = cmp.Or(given.Key, rand.Text())
		}
		r.unsure = &in
	})
	posted, err := askOf[position](ctx, r, "session.send", func(s which) sendIn { return sendIn{s, in} })
	if r.reached(posted.Seq); !isLost(err) {
		r.locked(func() { r.unsure = nil })
	}
	return err
}

func (r *remote) Run(ctx context.Context, in tutti.Input) (result tutti.Result, err error) {
	resuming := resumes(in) && r.Seq() > 0
	wire, err := inputOf(in)
	switch {
	case err != nil:
	case resuming:
		err = r.Resume()
	default:
		sending, cancel := context.WithTimeout(ctx, hooksWithin)
		defer cancel()
		err = r.send(sending, in)
	}
	if err != nil && ctx.Err() == nil {
		return tutti.Result{Status: tutti.Failed, Session: r.ID()}, err
	}
	if result, err = r.Await(ctx); resuming && in.Schema != nil && result.Status == tutti.Done { // only the hub can check the answer
		return askOf[tutti.Result](ctx, r, "session.run", func(s which) sendIn { return sendIn{s, wire} })
	}
	return result, err
}

// Await leaves the time limit to the hub.
func (r *remote) Await(ctx context.Context) (tutti.Result, error) {
	result, err := r.wait(ctx)
	if err != nil && ctx.Err() != nil {
		if err = r.Interrupt(); err == nil || errors.Is(err, tutti.ErrClosed) {
			result, err = r.wait(r.leaving)
		}
	}
	if isLost(err) {
		err = fmt.Errorf("%w. The turn goes on when it does", err)
	}
	if result.Session = r.ID(); err != nil {
		result.Status = tutti.Failed
	}
	return result, err
}

// wait outlasts a restart, during which the turn is for a moment not running.
func (r *remote) wait(ctx context.Context) (result tutti.Result, err error) {
	again := func(err error) bool {
		return isLost(err) || errors.Is(err, tutti.ErrClosed) || errors.Is(err, tutti.ErrUnfinished)
	}
	err = persist(ctx, runPatience, again, func() (err error) {
		result, err = ask[tutti.Result](ctx, r.home, "session.wait", which{r.ID()})
		return err
	})
	return result, err
}

func (r *remote) Resume() error     { return tell(r, "session.resume", itself) }
func (r *remote) Recover() error    { return tell(r, "session.recover", itself) }
func (r *remote) Interrupt() error  { return tell(r, "session.interrupt", itself) }
func (r *remote) ResumeFlow() error { return tell(r, "session.resume_flow", itself) }
func (r *remote) PauseFlows() error { return tell(r, "session.pause_flows", itself) }

func (r *remote) Cancel(id string) error {
	return tell(r, "session.cancel", func(s which) cancelIn { return cancelIn{s, id} })
}

func (r *remote) Answer(agent, key string, answer tutti.Answer) error {
	if hub := r.home.Hub; hub.Worker != "" && answer == tutti.AllowAlways { // it would refuse, and the question has left the screen
		answer = tutti.AllowSession
		r.warn(hub.Peer() + " keeps no lasting approval from a hub, so this one holds for the session")
	}
	return tell(r, "session.answer", func(s which) answerIn { return answerIn{call{s, agent, key}, answer} })
}

func (r *remote) Respond(agent, key, text string) error {
	return tell(r, "session.respond", func(s which) respondIn { return respondIn{call{s, agent, key}, text} })
}

func (r *remote) TakeBack(agent string) error {
	return tell(r, "session.take_back", func(s which) takeBackIn { return takeBackIn{s, agent} })
}

func (r *remote) SetMode(mode string) error {
	return r.chose(&r.choices.Mode, mode, tell(r, "session.set_mode", func(s which) modeIn { return modeIn{s, mode} }))
}

func (r *remote) SetModel(ref string) error {
	return r.chose(&r.choices.Model, ref, tell(r, "session.set_model", func(s which) modelIn { return modelIn{s, ref} }))
}

func (r *remote) SetEffort(effort string) error {
	return r.chose(&r.choices.Effort, effort, tell(r, "session.set_effort", func(s which) effortIn { return effortIn{s, effort} }))
}

func (r *remote) chose(choice *string, value string, err error) error {
	if err == nil {
		r.locked(func() { *choice = value })
	}
	return err
}

func (r *remote) Compact(focus string) error {
	return tell(r, "session.compact", func(s which) compactIn { return compactIn{s, focus} })
}

func (r *remote) Aside(question string) error {
	return tell(r, "session.aside", func(s which) asideIn { return asideIn{s, question} })
}

func (r *remote) Shell(ctx context.Context, c tutti.ShellCommand) error {
	_, err := askOf[nothing](ctx, r, "session.shell", func(s which) shellIn { return shellIn{s, c.Text, c.Unlock, c.Approved} })
	return err
}

func (r *remote) Rewind(ctx context.Context, to tutti.Prompt, keepFiles bool) (tutti.Applied, error) {
	return askOf[tutti.Applied](ctx, r, "session.rewind", func(s which) rewindIn { return rewindIn{s, to.ID, keepFiles} })
}

// Close lets go of the session, and has Events end with what is stored by now.
// That the hub is away is no failure: the session is the hub's to look after.
func (r *remote) Close() error {
	defer r.leave()
	var (
		last standing
		err  error
	)
	if session := (which{r.ID()}); r.owned {
		last, err = ask[standing](r.leaving, r.home, "session.close", closeIn{session, true})
	} else {
		last, err = ask[standing](r.leaving, r.home, "session.standing", session)
	}
	switch {
	case err == nil:
		r.locked(func() { r.standing = last })
	case isLost(err), errors.Is(err, tutti.ErrNoSession):
		return nil
	}
	return err
}
