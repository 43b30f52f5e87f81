package api

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"

	"github.com/tutti/tutti"
)

// Session is what a front end needs of a session. A *tutti.Session is one. On a
// hub, Close leaves the session running.
type Session interface {
	ID() string
	Seq() int64
	Usage() tutti.Usage
	Overview() tutti.Overview
	Events(ctx context.Context, after int64) iter.Seq2[*tutti.Event, error]
	Before(agent string, seq int64, limit int) ([]*tutti.Event, error)
	Output(job string, limit int) (string, error)
	Prompts() ([]tutti.Prompt, error)
	MCPServers() []tutti.MCPServer

	Send(tutti.Input) error
	Run(context.Context, tutti.Input) (tutti.Result, error)
	Await(context.Context) (tutti.Result, error)
	Resume() error
	Recover() error
	Interrupt() error
	Cancel(id string) error
	Answer(agent, call string, answer tutti.Answer) error
	Respond(agent, call, text string) error
	TakeBack(agent string) error
	SetMode(string) error
	SetModel(string) error
	SetEffort(string) error
	Compact(focus string) error
	Aside(question string) error
	Shell(context.Context, tutti.ShellCommand) error
	Rewind(ctx context.Context, to tutti.Prompt, keepFiles bool) (tutti.Applied, error)
	ResumeFlow() error
	PauseFlows() error
	Close() error
}

// Opened is a session as it stood when it was opened. A view goes on with the
// events after the Overview's Seq.
type Opened struct {
	Session
	From tutti.Overview
	// Asks are the approvals and questions that were waiting then.
	Asks []*tutti.Event
	// modes is set if a hub has said which it allows.
	modes []string
}

// Modes lists those that the session may change to.
func (o Opened) Modes() []string {
	if o.modes == nil {
		return tutti.Modes
	}
	return o.modes
}

// Home is a directory's sessions, flows and the like, in this process or on a hub.
type Home struct {
	// Dir is the working directory.
	Dir string
	// Hub is nil in this process.
	Hub *Client

	local *service
	base  tutti.SessionOptions
}

// Local is the home of runtime. Its sessions start from base.
func Local(runtime *tutti.Runtime, base tutti.SessionOptions) *Home {
	return &Home{Dir: runtime.Dir(), local: &service{runtime: runtime}, base: base}
}

// Home is a directory of the hub's machine. A flow file is read through here.
func (c *Client) Home(ctx context.Context, here *tutti.Runtime, dir string) (*Home, error) {
	h := &Home{Hub: c, local: &service{runtime: here}}
	located, err := ask[where](ctx, h, "project.locate", where{dir})
	h.Dir = located.Dir
	return h, err
}

// ask calls an operation, with no JSON in between if the home is local.
func ask[Out, In any](ctx context.Context, h *Home, name string, in In) (out Out, err error) {
	o := operationNamed(name)
	if o == nil || o.in != reflect.TypeFor[In]() || o.out != reflect.TypeFor[Out]() {
		panic("the table has no " + name + " of these types")
	}
	if h.Hub != nil {
		err = h.Hub.call(ctx, o, in, &out)
		return out, err
	}
	result, err := o.run(WithCaller(ctx, Caller{}), h.local, &in)
	return result.(Out), err
}

func items[T any](l list[T], err error) ([]T, error) { return l.Items, err }

// itemsAndProblems is for a list that is of use even if some files are not.
func itemsAndProblems[T any](l list[T], err error) ([]T, error) {
	return l.Items, errors.Join(append(each(l.Warnings, errors.New), err)...)
}

// Start opens a new session, or with resume a stored one. On a hub, that may be at work.
func (h *Home) Start(ctx context.Context, resume *tutti.Summary, choices tutti.Choices, warn func(string)) (Opened, error) {
	if h.Hub != nil {
		return h.attach(ctx, resume, choices, warn)
	}
	opts := choices.Over(h.base)
	opts.Resume, opts.Warn = resume, warn
	session, err := h.local.runtime.Start(opts)
	if err != nil {
		return Opened{}, err
	}
	return Opened{Session: session, From: session.Overview()}, nil
}

// Holds reports whether a hub has a session open.
func (h *Home) Holds(ctx context.Context, session string) bool {
	open, _ := items(ask[list[standing]](ctx, h, "sessions.open", nothing{})) // one that does not answer is of no use
	return slices.ContainsFunc(open, func(s standing) bool { return s.Session == session })
}

// Find is Runtime.Find.
func (h *Home) Find(ctx context.Context, id string) (tutti.Summary, error) {
	if id == "" {
		return ask[tutti.Summary](ctx, h, "sessions.latest", where{h.Dir})
	}
	return ask[tutti.Summary](ctx, h, "session.find", which{id})
}

// Sessions is Runtime.Sessions.
func (h *Home) Sessions(ctx context.Context, everywhere bool, limit int) ([]tutti.Summary, error) {
	if h.Hub == nil { // which has no bound on a page
		return h.local.runtime.Sessions(everywhere, limit)
	}
	return items(ask[list[tutti.Summary]](ctx, h, "sessions.list", listIn{where{h.Dir}, everywhere, limit}))
}

// Search is Runtime.Search in this directory.
func (h *Home) Search(ctx context.Context, query string, limit int) ([]tutti.Found, error) {
	return items(ask[list[tutti.Found]](ctx, h, "sessions.search", searchIn{listIn{where: where{h.Dir}, Limit: limit}, query}))
}

// Fork is Runtime.Fork.
func (h *Home) Fork(ctx context.Context, session string) (tutti.Summary, error) {
	return ask[tutti.Summary](ctx, h, "session.fork", which{session})
}

// Diff is Runtime.Diff.
func (h *Home) Diff(ctx context.Context, session string) ([]tutti.Changes, error) {
	return items(ask[list[tutti.Changes]](ctx, h, "session.diff", which{session}))
}

// Log is Runtime.Log.
func (h *Home) Log(ctx context.Context, session string) iter.Seq2[*tutti.Event, error] {
	return func(yield func(*tutti.Event, error) bool) {
		for in := (logIn{which: which{session}}); ; {
			page, err := items(ask[list[*tutti.Event]](ctx, h, "session.log", in))
			if err != nil {
				yield(nil, err)
			}
			if len(page) == 0 {
				return
			}
			for _, e := range page {
				if in.After = e.Seq; !yield(e, nil) {
					return
				}
			}
		}
	}
}

// Files is Runtime.Files.
func (h *Home) Files(ctx context.Context) ([]string, error) {
	return items(ask[list[string]](ctx, h, "project.files", where{h.Dir}))
}

// Commands is Runtime.Commands.
func (h *Home) Commands(ctx context.Context) (commands []Command, warnings []string) {
	l, err := ask[list[Command]](ctx, h, "commands.list", where{h.Dir})
	if err != nil {
		return nil, []string{err.Error()}
	}
	return l.Items, l.Warnings
}

// Expand gives the text that one of the Commands sends.
func (h *Home) Expand(ctx context.Context, name, arguments string) (string, error) {
	out, err := ask[text](ctx, h, "commands.expand", expandIn{where{h.Dir}, name, arguments})
	return out.Text, err
}

// Flows lists the flows that can be run, and its error says what is wrong with the others.
func (h *Home) Flows(ctx context.Context) ([]Flow, error) {
	return itemsAndProblems(ask[list[Flow]](ctx, h, "flows.list", where{h.Dir}))
}

// Flow is Runtime.Flow. A file is on this machine, wherever the home is.
func (h *Home) Flow(ctx context.Context, nameOrFile string) (Flow, error) {
	if tutti.IsFlowFile(nameOrFile) {
		h = Local(h.local.runtime, h.base)
	}
	return ask[Flow](ctx, h, "flows.get", flowIn{where{h.Dir}, nameOrFile})
}

// FlowRuns is Runtime.FlowRuns in this directory.
func (h *Home) FlowRuns(ctx context.Context, limit int) ([]tutti.FlowRun, error) {
	return items(ask[list[tutti.FlowRun]](ctx, h, "flows.runs", runsIn{listIn: listIn{where: where{h.Dir}, Limit: limit}}))
}

// Teams is Flows for teams.
func (h *Home) Teams(ctx context.Context) ([]Team, error) {
	return itemsAndProblems(ask[list[Team]](ctx, h, "teams.list", where{h.Dir}))
}

// Models is Runtime.Models.
func (h *Home) Models(ctx context.Context) ([]Model, error) {
	return items(ask[list[Model]](ctx, h, "models.list", where{h.Dir}))
}
